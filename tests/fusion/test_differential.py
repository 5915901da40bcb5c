"""A short run of what `make fusion-differential` does at length."""

import pytest

from tests.fusion.differential import compare_random_functions


@pytest.mark.parametrize("jit", [False, True], ids=["evaluator", "jit"])
@pytest.mark.parametrize(
    ("seed", "functions"), [(1, 10), pytest.param(2, 60, marks=pytest.mark.slow)]
)
def test_random_functions_behave_as_written(seed, functions, jit):
    tally = compare_random_functions(seed + 10 * jit, functions=functions, calls_each=8, jit=jit)
    assert not tally.differences
    assert tally.fused > tally.calls / 4
