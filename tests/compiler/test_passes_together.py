"""No pass sees another's output, so each must be right beside the others."""

import pytest

from scopeguard import region_stats
from tests.modes import load, lower, python

HEAD = """
    from dataclasses import dataclass
    import numpy as np
    from scopeguard import LockedList, affine, own, region, scoped, soa

    @dataclass
    class Point:
        x: float

    @affine
    def scratch():
        yield np.ones(50_000)

    @affine
    class Buffer:
        def __init__(self): self.data = np.ones(50_000)
        def close(self): pass
"""


@pytest.mark.parametrize(
    "site",
    [
        "with scoped(np.ones(50_000), len): pass",
        "with scoped(np.ones(50_000), unknown): pass",
        "with scoped([np.ones(50_000), 1], len) as (a, b): pass",
        "with scoped(scratch()): pass",
        "with scoped(Buffer()): pass",
        "held = own(np.ones(50_000), len)",
        "for item in LockedList([np.ones(50_000)]): pass",
    ],
)
def test_no_temporary_keeps_a_region_from_rewinding(site, lowered_mode):
    text = f"{HEAD}\n    @region\n    def work(unknown=len):\n        {site}\n"
    module = load(text, lowered_mode)
    assert all(each.lowered for each in module.__translation__.decisions)
    before = region_stats()
    module.work()
    after = region_stats()
    assert (after.rewinds, after.retires) == (before.rewinds + 1, before.retires)


def test_a_region_leaves_a_column_to_the_generator_that_reads_it(mode):
    text = """
    @region
    def lazily(rows: soa.ReadView[Point]):
        scratch = np.ones(50_000)
        return (rows[i].x + 1 for i in range(len(rows)))

    with soa.allocate(Point, 2).read() as view:
        result = list(lazily(view))
    """
    module = load(HEAD + text, mode)
    assert module.result == [1, 1]
    assert mode == "plain" or "_sg_rows_x[i]" in module.__translation__.text


def test_loops_that_we_generate_are_neither_watched_nor_reported():
    text = HEAD + "\n    def work():\n        with scoped(scratch()): pass\n"
    first = lower(text, watch=True)
    assert "for _sg_yielded in _sg_scratch:" in first.text
    assert [each.kind for each in first.decisions] == ["scope"]
    assert not lower(first.text, watch=True).decisions


def test_the_blocks_of_all_passes_count_together(lowered_mode):
    text = HEAD + "\n    log = []\n    @region\n    def work(items: LockedList):\n"
    for depth in range(5):
        margin = " " * (8 + 2 * depth)
        text += f"{margin}for a{depth} in items:\n{margin} b{depth} = own(1, log.append)\n"
        text += f"{margin} with scoped(2, log.append):\n"
    module = load(f"{text}{margin}  return\n    work(LockedList([0]))\n", lowered_mode)
    assert module.log == [2, 1] * 5
    decisions = module.__translation__.decisions
    assert all(each.lowered for each in decisions if each.kind == "owner")
    assert any("nested blocks" in each.reason for each in decisions)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "needs_libcst"),
    [
        ("for x in a: a.pop()", False),
        ("with scopeguard.scoped(a): pass", False),
        ("with scopeguard.scoped(a, print): pass", True),
    ],
)
def test_libcst_is_imported_only_to_replace_code(tmp_path, body, needs_libcst):
    (tmp_path / "pyproject.toml").write_text('[tool.scopeguard]\nguard = ["app"]\n')
    (tmp_path / "app.py").write_text(f"import scopeguard\ndef work(a):\n    {body}\n")
    program = "import scopeguard.install, app, sys; print('libcst' in sys.modules)"
    env = {"PYTHONDONTWRITEBYTECODE": ""}
    cold, warm = (python("-c", program, cwd=tmp_path, env=env).stdout for _ in range(2))
    assert (cold, warm) == (f"{needs_libcst}\n", "False\n")


def test_a_failure_leaves_locals_and_temporaries_for_the_debugger(mode):
    text = """
    @region
    def fail():
        ones = np.ones(50_000)
        with scoped(np.zeros(50_000), len):
            raise KeyError
    """
    with pytest.raises(KeyError) as caught:
        load(HEAD + text, mode).fail()
    (entry,) = (each for each in caught.traceback if each.name == "fail")
    assert entry.locals["ones"].sum() == 50_000
    assert mode == "plain" or entry.locals["_sg_zeros"].size == 50_000
