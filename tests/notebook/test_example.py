"""Runs the example notebook in a real kernel."""

import json
from pathlib import Path

import pytest

from tests.notebook.kernel import kernel

EXAMPLE = Path(__file__).parents[2] / "examples/faster_library.ipynb"


@pytest.mark.slow
def test_the_library_function_is_fused_and_the_bits_agree(tmp_path):
    cells = json.loads(EXAMPLE.read_bytes())["cells"]
    with kernel(tmp_path) as run:
        outputs = [run("".join(cell["source"])) for cell in cells if cell["cell_type"] == "code"]
        assert [output.traceback for output in outputs if output.error] == []
        counts = run("comparison.same_bits, comparison.off.fused, comparison.on.fused > 0")
    assert counts.value == "(True, 0, True)"
    assert outputs[0].printed == outputs[1].printed == ""
    assert "fusion: one pass over memory" in outputs[-1].printed
