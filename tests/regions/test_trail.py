import asyncio
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scopeguard import trail
from scopeguard.trail import Cell, StaleMarkError, commit_to, mark, undo_to
from tests.regions.support import N, holds, in_region, sample


def test_a_cell_is_logged_once_a_level():
    cell = Cell("start")
    outer = mark()
    for value in range(500):
        cell.value = value
    inner = mark()
    cell.value = cell.value = "inner"
    assert (outer.logged, inner.logged) == (1, 1)
    undo_to(inner)
    assert cell.value == 499
    cell.value = "again"
    assert outer.logged == 1
    undo_to(outer)
    assert cell.value == "start"


def test_a_write_after_a_commit_is_logged_by_the_next_level():
    cell = Cell(0)
    first = mark()
    cell.value = 1
    commit_to(first)
    second = mark()
    cell.value = 2
    undo_to(second)
    assert cell.value == 1


@pytest.mark.parametrize("use", [undo_to, commit_to])
@pytest.mark.parametrize(("close", "fate"), [(undo_to, "undone"), (commit_to, "committed")])
def test_a_stale_mark_is_refused_and_changes_nothing(close, fate, use):
    cell = Cell(0)
    outer, inner = mark(), mark()
    close(outer)
    fresh = mark()  # at the depth that `outer` had
    cell.value = 1
    for stale in (outer, inner):
        with pytest.raises(StaleMarkError, match=f"stale mark: its level was already {fate}"):
            use(stale)
    assert cell.value == 1
    undo_to(fresh)
    assert cell.value == 0


def test_only_a_mark_is_accepted():
    with pytest.raises(TypeError, match=r"undo_to\(\) takes what mark\(\) returned, not int"):
        undo_to(0)


def test_a_closed_level_keeps_nothing_alive():
    for close in (undo_to, commit_to):
        cell = Cell(np.ones(1))
        alive = weakref.ref(cell), weakref.ref(cell.value)
        level = mark()
        cell.value = None
        close(level)
        del cell
        assert [each() for each in alive] == [None, None]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.tuples(st.sampled_from("wwwmmuc"), st.integers(0, 3)), min_size=15, max_size=50))
def test_against_a_model_that_takes_snapshots(steps):
    cells, values = [Cell(None) for _ in range(4)], [None] * 4
    base, levels = mark(), []
    for time, (action, index) in enumerate(steps):
        if action == "w":
            cells[index].value = values[index] = time
        elif action == "m":
            levels.append((mark(), values.copy()))
        elif index < len(levels):
            level, snapshot = levels[index]
            del levels[index:]
            (undo_to if action == "u" else commit_to)(level)
            values = snapshot if action == "u" else values
        assert [cell.value for cell in cells] == values
    undo_to(base)
    assert [cell.value for cell in cells] == [None] * 4


def test_a_scope_always_undoes_and_is_a_region(mode, counters):
    text = """
        from scopeguard import trail

        def attempt(cell, fail):
            with trail.scope():
                committed = trail.mark()
                cell.value = np.ones(N)
                trail.commit_to(committed)
                trail.mark()  # and never closed
                cell.value = cell.value * 2
                if fail:
                    raise KeyError
                return float(cell.value.sum())
    """
    attempt, cell = sample(text, mode).attempt, Cell("start")
    assert attempt(cell, fail=False) == 2 * N
    with pytest.raises(KeyError):
        attempt(cell, fail=True)
    assert (cell.value, counters.endings, counters.allocations) == ("start", (2, 0), 4)


def test_an_array_that_leaves_a_scope_stays_valid(counters):
    cell = Cell(None)
    with trail.scope():
        cell.value = kept = np.full(N, 7.0)
    assert (cell.value, counters.endings) == (None, (0, 1))
    assert holds(kept, 7)


def test_a_scope_cannot_be_closed_from_inside():
    cell, before = Cell(0), mark()
    with trail.scope():
        cell.value = 1
        with pytest.raises(StaleMarkError, match="leave the block first"):
            commit_to(before)
    commit_to(before)
    assert cell.value == 0


def test_a_search_that_yields_from_inside_its_scopes():
    placed = Cell(())

    def queens(size):
        if len(placed.value) == size:
            yield placed.value
        for column in range(size):
            rows_above = enumerate(reversed(placed.value), 1)
            if all(abs(column - other) not in (0, up) for up, other in rows_above):
                with trail.scope():
                    placed.value += (column,)
                    yield from queens(size)

    assert len(set(queens(6))) == 4
    assert next(queens(4)) == (1, 3, 0, 2)  # abandoned four scopes deep
    assert (placed.value, in_region()) == ((), False)


def test_a_thread_has_its_own_levels():
    mine, theirs = Cell(0), Cell(0)
    level = mark()
    mine.value = 1
    with ThreadPoolExecutor(1) as pool:
        pool.submit(setattr, theirs, "value", 1).result()
        with pytest.raises(StaleMarkError, match="another thread or task"):
            pool.submit(undo_to, level).result()
    undo_to(level)
    assert (mine.value, theirs.value) == (0, 1)


def test_tasks_interleave_their_scopes_and_start_inside_their_creator_s():
    async def search(cell, turns):
        cell.value = "before"
        with trail.scope():
            cell.value = turns
            for _ in range(turns):
                await asyncio.sleep(0)
            assert cell.value == turns
        return cell.value

    async def main(cells):
        with trail.scope():
            return await asyncio.gather(search(cells[0], 1), search(cells[1], 3))

    cells = [Cell("start"), Cell("start")]
    assert asyncio.run(main(cells)) == ["before"] * 2
    assert [cell.value for cell in cells] == ["start"] * 2
