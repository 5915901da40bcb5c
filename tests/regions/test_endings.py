"""When a generation rewinds and when it retires, and that survivors stay right either way."""

from functools import partial

import numpy as np
import pytest

from scopeguard import region
from tests.regions.support import BYTES, N, holds, in_region, inlined

REWIND, RETIRE = (1, 0), (0, 1)


def churn():
    """Overwrites whatever memory the arena believes to be free."""
    with region():
        return len([np.full(N, -1.0) for _ in range(20)])


def test_outside_a_region_numpy_allocates(counters):
    assert np.ones(N).sum() == N
    assert counters.allocations == 0


@pytest.mark.parametrize(
    "result",
    [
        "float(a.sum())",
        "a.max()",
        "str(a[0])",
        "(a[0], {'n': len(a)}, [a.min()])",
        "a.tolist()",
        "a.tobytes()",
        "a[:4] * 2",
        "given",
        "given[::2]",
        "None",
    ],
)
def test_a_result_that_holds_nothing_of_the_arena_rewinds(mode, counters, result):
    text = f"""
        @region
        def work(given):
            a = given + 1
            return {result}
    """
    given = np.ones(N)
    kept = inlined(text, mode).work(given)
    assert (counters.endings, counters.allocations, counters.live_bytes) == (REWIND, 1, 0)
    np.testing.assert_equal(kept, eval(result, {"a": given + 1, "given": given}))


@pytest.mark.parametrize(
    ("escape", "fetch"),
    [
        ("return a", "result"),
        ("return a[5:7]", "result"),
        ("return 1, {'key': [a]}", "result[1]['key'][0]"),
        ("return memoryview(a)", "np.asarray(result)"),
        ("return a.ctypes.data_as(ctypes.POINTER(ctypes.c_double))", "np.array(result[:9])"),
        ("return np.array([None, a], dtype=object)", "result[1]"),
        ("return lambda: a", "result()"),
        ("return (each for each in [a])", "next(result)"),
        ("return a.copy", "result()"),
        ("box.items.append(a)", "box.items[0]"),
        ("box.table['key'] = a", "box.table['key']"),
        ("box.field = a", "box.field"),
        ("global kept; kept = a", "kept"),
        ("box.future.set_result(a)", "box.future.result()"),
        ("box.cell.value = a", "box.cell.value"),
        ("box.variable.set(a)", "box.variable.get()"),
    ],
)
def test_whatever_way_an_array_escapes_it_stays_valid(mode, counters, escape, fetch):
    text = f"""
        import concurrent.futures, contextvars, ctypes, types
        from scopeguard import trail

        box = types.SimpleNamespace(items=[], table={{}}, future=concurrent.futures.Future())
        box.cell, box.variable = trail.Cell(None), contextvars.ContextVar("variable")

        @region
        def work():
            scratch = np.full(N, 3.0)
            a = scratch + 4
            {escape}
    """
    module = inlined(text, mode)
    module.result = module.work()
    assert (counters.endings, counters.live_bytes) == (RETIRE, BYTES)
    churn()
    assert holds(eval(fetch, vars(module)), 7)


def test_a_survivor_is_reclaimed_when_it_is_freed(mode, counters):
    work = inlined("@region\ndef work(): return np.ones(N)", mode).work
    survivor = work()
    assert counters.live_bytes == BYTES
    del survivor
    assert counters.live_bytes == 0


def test_a_survivor_does_not_make_later_generations_retire(mode, counters):
    text = """
        @region
        def work(kept, keep):
            a = np.ones(N)
            kept.clear()
            if keep:
                kept.append(a)
    """
    work, kept = inlined(text, mode).work, []
    work(kept, keep=True)
    work([], keep=False)
    assert counters.endings == (1, 1)
    work(kept, keep=True)  # freeing the old survivor must not cancel out the new one
    assert counters.endings == (1, 2)


def test_consecutive_regions_use_the_same_memory(mode, counters):
    work = inlined("@region\ndef work(): return np.empty(N).ctypes.data", mode).work
    (address,) = {work() for _ in range(50)}
    assert address % 64 == 0
    assert counters.endings == (50, 0)


def test_a_loop_reuses_memory_inside_one_generation(counters):
    addresses = set()
    with region():
        x = np.ones(N)
        for _ in range(500):
            x = np.sqrt(x * x + 0)
            addresses.add(x.ctypes.data)
    assert counters.allocations > 1000
    assert len(addresses) < 10


NESTED = """
    @region
    def inner(action):
        action(np.full(N, 2.0))

    @region
    def outer(action):
        mine = np.full(N, 1.0)
        inner(partial(action, mine))
        np.full(N, -1.0)
        return in_region() and bool((mine == 1).all())
"""


@pytest.mark.parametrize(
    ("keep", "endings"),
    [(slice(0), (2, 0)), (slice(0, 1), (1, 1)), (slice(1, 2), (1, 1)), (slice(0, 2), (0, 2))],
    ids=["neither", "outer", "inner", "both"],
)
def test_only_the_generation_that_owns_a_survivor_retires(mode, counters, keep, endings):
    kept = []
    assert inlined(NESTED, mode, partial=partial).outer(lambda *both: kept.extend(both[keep]))
    assert counters.endings == endings
    churn()
    assert [set(array) for array in kept] == [{1.0}, {2.0}][keep]


def test_recursion_deeper_than_the_pool_of_generations(mode, counters):
    text = """
        @region
        def descend(depth):
            mine = np.full(200, depth)
            below = descend(depth - 1) if depth else 0
            return below + int(mine.mean())
    """
    assert inlined(text, mode).descend(199) == sum(range(200))
    assert (counters.endings, counters.live_bytes) == ((200, 0), 0)


def test_a_recursion_error_closes_every_level(mode, counters):
    descend = inlined("@region\ndef descend(): descend()", mode).descend
    with pytest.raises(RecursionError):
        descend()
    assert not in_region()
    assert counters.rewinds > 100


def test_an_exception_retires_and_its_traceback_can_read_the_locals(mode, counters):
    text = """
        @region
        def work():
            a = np.full(N, 7.0)
            raise KeyboardInterrupt
    """
    with pytest.raises(KeyboardInterrupt) as caught:
        inlined(text, mode).work()
    assert not in_region()
    assert counters.endings == RETIRE
    churn()
    assert holds(caught.traceback[-1].locals["a"], 7)


def test_a_block_ends_on_every_way_out(mode, counters):
    text = """
        def work():
            seen = []
            for way in ("fall", "continue", "raise", "break"):
                seen.append(in_region())
                try:
                    with region():
                        seen.append(in_region() and np.ones(N).sum() == N)
                        if way == "continue":
                            continue
                        if way == "raise":
                            raise ValueError
                        if way == "break":
                            break
                except ValueError:
                    pass
            with region():
                return seen
    """
    assert inlined(text, mode).work() == [False, True] * 4
    assert counters.endings == (5, 0)


def test_a_block_releases_nothing(mode, counters):
    text = """
        def work():
            with region():
                a = np.full(N, 7.0)
            return a
    """
    assert holds(inlined(text, mode).work(), 7)
    assert counters.endings == RETIRE


def test_blocks_at_module_level_in_a_class_and_beside_other_items(mode, counters):
    text = """
        import enum

        with region() as nothing, np.errstate(divide="ignore"):
            top = float((1 / np.zeros(N))[0])

        class Size(enum.Enum):
            with region():
                WHOLE = int(np.ones(N).sum())
    """
    module = inlined(text, mode)
    assert (module.nothing, module.top) == (None, np.inf)
    assert [member.value for member in module.Size] == [N]
    assert counters.endings == (2, 0)


def test_leaving_twice_changes_nothing(counters):
    with region():
        inner = region()
        with inner:
            pass
        inner.__exit__(None, None, None)
        assert in_region()
        assert counters.endings == REWIND


def test_regions_left_out_of_order(counters):
    first, second = region(), region()
    first.__enter__()
    second.__enter__()
    kept = np.full(N, 7.0)
    first.__exit__(None, None, None)
    assert in_region()
    second.__exit__(None, None, None)
    assert not in_region()
    assert counters.endings == (1, 1)
    churn()
    assert holds(kept, 7)


def test_a_region_that_is_dropped_while_open_ends(counters):
    region().__enter__()
    assert not in_region()
    assert counters.endings == REWIND


def test_one_region_object_serves_again_but_not_twice_at_once(counters):
    block = region()
    for _ in range(2):
        with block, pytest.raises(RuntimeError, match="already open"), block:
            pass
    assert counters.endings == (2, 0)
