"""The wrapper that `region` puts round a function stands aside as far as it can."""

import inspect
import pickle
import warnings

import numpy as np
import pytest

from scopeguard import region, region_stats
from tests.regions.support import N, sample


@pytest.mark.parametrize("threads", [None, 2])
def test_a_region_round_a_library_function_is_pickled_as_one(threads):
    full = pickle.loads(pickle.dumps(region(np.full, threads=threads)))
    before = region_stats().allocations
    assert full(N, 2).sum() == 2 * N
    assert region_stats().allocations == before + 1
    assert full.__name__ == "full"
    assert inspect.signature(full) == inspect.signature(np.full)


def test_a_region_round_a_bound_method_is_pickled():
    assert pickle.loads(pickle.dumps(region(np.poly1d([2, 1]).deriv)))() == np.poly1d([2])


def test_a_function_that_is_replaced_by_its_region_is_pickled_by_name():
    module = sample("def work(): return in_region()\nwork = region(work)", "plain")
    assert pickle.loads(pickle.dumps(module.work)) is module.work
    assert module.work()


@pytest.mark.slow
def test_a_pool_runs_a_library_function_in_a_region(program):
    library = """
        import numpy as np
        from scopeguard import region_stats

        def allocations(size):
            before = region_stats().allocations
            np.empty(size)
            return region_stats().allocations - before
    """
    text = """
        import multiprocessing
        import library
        from scopeguard import region

        with multiprocessing.get_context("spawn").Pool(1) as pool:
            for function in (library.allocations, region(library.allocations)):
                print(pool.apply(function, (1000,)))
    """
    result = program(text, files={"library.py": library})
    assert result.stdout == "0\n1\n", result.stderr


@pytest.mark.parametrize("others", range(4))
def test_a_function_can_free_and_resize_its_argument(mode, others):
    text = """
        import weakref

        @region
        def frees(a, *others):
            seen = weakref.ref(a)
            del a
            return seen() is None

        @region
        def grows(a, *others):
            a.resize(2 * N)
            return a.size

        def call():
            return frees(np.ones(N){others}), grows(np.ones(N){others})
    """
    assert sample(text.format(others=", 0" * others), mode).call() == (True, 2 * N)


def test_stacklevel_names_the_caller(mode):
    text = """
        import warnings

        @region
        def old():
            warnings.warn("old", stacklevel=2)
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        sample(text, mode).old()
    assert [warning.filename for warning in caught] == [__file__]
