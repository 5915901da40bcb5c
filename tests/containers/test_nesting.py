"""The nested check: its verdicts, its cost and its memory."""

import copy
import gc
import heapq
import pickle
import random
import sys
import tracemalloc
import weakref

import pytest

import scopeguard as sg


def is_refused(container):
    """Whether the container refuses a resize. It ends as it began, either way."""
    try:
        if isinstance(container, list):
            container.append(None)
            container.pop()
        else:
            container["probe"] = None
            del container["probe"]
    except sg.LockError:
        return True
    return False


def test_dascript_resizing_the_outer_array_under_loops_over_its_rows():
    a = sg.LockedList([sg.LockedList([1, 2, 3]), sg.LockedList([4, 5, 6])])
    line = sys._getframe().f_lineno + 1
    for _ in a[0]:
        for _ in a[1]:
            assert sg.lock_count(a) == 0
            with pytest.raises(sg.LockError, match=f"holds a LockedList .*:{line}\\. "):
                a.append(sg.LockedList())
    a.append(sg.LockedList())


def test_dascript_inserting_in_or_erasing_from_a_table_under_a_loop_over_a_value():
    table = sg.LockedDict(old=sg.LockedDict(x=1))
    for _ in table["old"].values():
        with pytest.raises(sg.LockError):
            table["new"] = sg.LockedDict()
        with pytest.raises(sg.LockError):
            del table["old"]
    assert list(table) == ["old"]


def test_dascript_the_check_can_be_turned_off_for_one_container_and_on_again():
    row = sg.LockedList([1])
    table = sg.LockedList()
    outer = sg.LockedList([table])
    sg.set_verify_locks(table, False)
    table.append(row)
    for _ in row:
        assert (is_refused(table), is_refused(outer), is_refused(row)) == (False, True, True)
        with sg.locked(table):
            assert is_refused(table)
        sg.set_verify_locks(table, True)
        assert is_refused(table)


def test_dascript_moving_and_self_assignment_under_a_lock():
    row = sg.LockedList([1])
    table = sg.LockedList([row, sg.LockedList()])
    for _ in row:
        table[:] = table
        table.reverse()
        table.sort(key=len, reverse=True)
        assert (table, is_refused(table)) == ([[1], []], True)
        table[0] = "replaced"
        assert not is_refused(table)


def test_an_ordinary_container_in_between_ends_the_check():
    row = sg.LockedList([1])
    with sg.locked(row):
        assert not is_refused(sg.LockedList([[row], (row,)]))


def test_a_locked_container_can_be_put_into_a_new_one_in_any_way():
    row = sg.LockedList([1])
    with sg.locked(row):
        outer = sg.LockedList([row, row])
        table = sg.LockedDict(x=row, y=row)
        made = [
            sg.LockedList(iter(outer)),
            sg.LockedDict(table.items(), z=0),
            sg.LockedDict.fromkeys("xy", row),
            *(duplicate(each) for each in (outer, table) for duplicate in (copy.copy, type(each))),
        ]
        assert all(len(each) >= 2 and is_refused(each) for each in made)
        assert not is_refused(copy.deepcopy(outer))


def test_a_container_can_be_extended_from_its_own_child():
    outer = sg.LockedList([sg.LockedList([1, 2])])
    outer.extend(outer[0])
    assert outer == [[1, 2], 1, 2]


def test_children_are_known_after_unpickling():
    outer = pickle.loads(pickle.dumps(sg.LockedDict(x=sg.LockedList([sg.LockedSet()]))))
    with sg.locked(outer["x"][0]):
        assert is_refused(outer)


def test_a_child_that_left_around_the_methods_refuses_nothing():
    heap = sg.LockedList([sg.LockedList([1]), sg.LockedList([2])])
    outer = sg.LockedList([heap])
    with sg.locked(heapq.heappop(heap)):
        assert (is_refused(outer), is_refused(heap)) == (False, False)
        with sg.locked(heap[0]):
            assert is_refused(outer)


def children(container):
    values = dict.values(container) if isinstance(container, dict) else list.copy(container)
    return [value for value in values if value is not None]


def model_refuses(container):
    """daScript's way: walk all that the container holds."""
    reached = {id(container): container}
    waiting = [container]
    for each in waiting:
        waiting += [reached.setdefault(id(c), c) for c in children(each) if id(c) not in reached]
    return any(map(sg.lock_count, waiting))


LIST_CHANGES = """
    a.append(x); a.insert(0, x); a.extend([x, y]); a.extend(iter([x, y])); a *= 2 - len(a) // 4
    a.pop(); a.pop(0); del a[::2]; a.clear(); a[0] = x; a[-1] = None; a[:2] = [x]; a[1:] = x, y
    a.__init__([x]); a.remove(a[0])
"""
DICT_CHANGES = """
    a[k] = x; a[k] = None; a.setdefault(k, x); a.update({k: x, 0: y}); a.update([(k, x), (k, y)])
    a.pop(k); del a[k]; a.popitem(); a.clear()
"""


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_agree_with_a_full_scan(seed):
    changes = {
        kind: [
            compile(each.strip(), each, "exec")
            for each in text.strip().replace("\n", ";").split(";")
        ]
        for kind, text in ((sg.LockedList, LIST_CHANGES), (sg.LockedDict, DICT_CHANGES))
    }
    choose = random.Random(seed).choice
    pool = [choose(list(changes))() for _ in range(4 + seed)]
    iterators, verdicts = [], set()
    for _ in range(500):
        a = choose(pool)
        action = choose(["lock", "unlock", "unlock", "probe", "probe", *["change"] * 5])
        if action == "lock":
            iterators.append(iter(a))
        elif action == "unlock" and iterators:
            iterators.remove(choose(iterators))
        elif action == "probe":
            verdicts.add(verdict := is_refused(a))
            assert verdict == model_refuses(a)
        elif action == "change":
            before, might_refuse = list(map(id, children(a))), model_refuses(a)
            names = {"a": a, "x": choose(pool), "y": choose(pool), "k": choose(range(4))}
            try:
                exec(choose(changes[type(a)]), names)
            except LookupError:
                pass
            except sg.LockError:
                assert might_refuse or sg.lock_count(names["x"]) or model_refuses(names["x"])
                assert list(map(id, children(a))) == before
    assert verdicts == {True, False}


def growing_under_another_lock(size):
    table = sg.LockedList()
    with sg.locked(sg.LockedList([sg.LockedList()])[0]):
        for _ in range(size):
            table.append(sg.LockedList([1]))
            list(table[-1])


def a_work_list_whose_removed_rows_are_iterated(size):
    queue = sg.LockedList(sg.LockedList([1]) for _ in range(size))
    for _ in range(size):
        for _ in queue.pop():
            queue.append(None)
            queue.pop()


def a_child_shared_by_every_row(size):
    shared = sg.LockedList([1])
    table = sg.LockedList()
    for _ in range(size):
        table.append(sg.LockedList([shared]))
        list(shared)


def a_shared_child_locked_while_an_unrelated_parent_grows(size):
    shared = sg.LockedList([1])
    rows, other = [sg.LockedList([shared]) for _ in range(size)], sg.LockedList()
    for _ in rows:
        for _ in shared:
            other.append(sg.LockedList())


def many_suspended_loops(size):
    rows = sg.LockedList(sg.LockedList([1]) for _ in range(size))
    other = sg.LockedList()
    for _ in [iter(row) for row in rows]:
        other.append(sg.LockedList())


def a_chain_that_grows_at_its_end(size):
    root = end = sg.LockedList()
    for _ in range(size):
        end.append(end := sg.LockedList())
        list(end)
        root.append(None)


@pytest.mark.parametrize("build", ["uncompiled"], indirect=True)
@pytest.mark.parametrize(
    "work",
    [
        growing_under_another_lock,
        a_work_list_whose_removed_rows_are_iterated,
        a_child_shared_by_every_row,
        a_shared_child_locked_while_an_unrelated_parent_grows,
        many_suspended_loops,
        a_chain_that_grows_at_its_end,
    ],
)
def test_the_work_for_each_change_does_not_grow_with_size(work):
    def lines_run(size):
        count = 0

        def tracer(frame, event, argument):
            nonlocal count
            count += 1
            return tracer

        previous = sys.gettrace()
        sys.settrace(tracer)
        try:
            work(size)
        finally:
            sys.settrace(previous)
        return count

    assert lines_run(400) < 4.4 * lines_run(100)


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
def test_neither_parent_nor_child_keeps_the_other_alive():
    child = sg.LockedList([1])
    dropped, kept = sg.LockedList([child]), sg.LockedDict(x=child)
    with sg.locked(child):
        assert is_refused(dropped)
        dropped = weakref.ref(dropped)
        assert dropped() is None
    kept.clear()
    child = weakref.ref(child)
    assert child() is None


def test_a_cycle_is_collected_even_with_a_live_iterator_in_it():
    a, d = sg.LockedList([None]), sg.LockedDict()
    a.append(d)
    d["a"] = a
    a[0] = iter(a)
    assert is_refused(d)
    a, d = weakref.ref(a), weakref.ref(d)
    gc.collect()
    assert (a(), d()) == (None, None)


@pytest.mark.usefixtures("no_collector")
def test_short_lived_parents_and_children_leave_nothing_behind():
    shared, table = sg.LockedList([1]), sg.LockedList()

    def churn():
        for _ in range(2000):
            sg.LockedList([shared])
            table.append(sg.LockedList([1]))
            for _ in table[0]:
                table.extend(iter(()))
                is_refused(sg.LockedList([sg.LockedList()]))
            table.pop()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first, second = churn(), churn()
    finally:
        tracemalloc.stop()
    assert second - first < 10_000


@pytest.mark.parametrize("kind", ["LockedList", "LockedDict"])
def test_a_deep_chain_is_checked_and_freed_without_recursion(kind):
    top = leaf = sg.LockedSet()
    for _ in range(30_000):
        top = sg.LockedList([top]) if kind == "LockedList" else sg.LockedDict(x=top)
    with sg.locked(leaf):
        assert is_refused(top)
    leaf = weakref.ref(leaf)
    del top
    assert leaf() is None
