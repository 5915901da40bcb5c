"""Who holds a lock, and for how long: `locked`, iterators, views and threads."""

import collections.abc
import contextlib
import copy
import gc
import operator
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

import scopeguard as sg

ITERATORS = {
    "list": (lambda: sg.LockedList("xy"), iter),
    "list backwards": (lambda: sg.LockedList("xy"), reversed),
    "set": (lambda: sg.LockedSet("xy"), iter),
    "dict": (lambda: sg.LockedDict(x=1, y=2), iter),
    "dict backwards": (lambda: sg.LockedDict(x=1, y=2), reversed),
    "keys": (lambda: sg.LockedDict(x=1, y=2), lambda d: iter(d.keys())),
    "values": (lambda: sg.LockedDict(x=1, y=2), lambda d: iter(d.values())),
    "items backwards": (lambda: sg.LockedDict(x=1, y=2), lambda d: reversed(d.items())),
}
every_iterator = pytest.mark.parametrize(("make", "start"), ITERATORS.values(), ids=ITERATORS)


def here(offset=0):
    return f"{__file__}:{sys._getframe(1).f_lineno + offset}"


@every_iterator
def test_an_iterator_locks_until_it_is_exhausted(make, start):
    container = make()
    iterator = start(container)
    assert (sg.lock_count(container), operator.length_hint(iterator)) == (1, 2)
    values = [next(iterator), next(iterator)]
    assert values == list(start(type(container).__base__(container)))
    assert (sg.lock_count(container), operator.length_hint(iterator)) == (1, 0)
    assert next(iterator, None) is None
    container.clear()
    assert next(iterator, None) is None
    del iterator
    assert sg.lock_count(container) == 0


@every_iterator
def test_an_iterator_locks_until_it_is_freed(make, start):
    container = make()
    iterator, cycle = start(container), [start(container)]
    cycle.append(cycle)
    del iterator
    assert sg.lock_count(container) == 1
    del cycle
    gc.collect(1)
    assert sg.lock_count(container) == 0


@every_iterator
def test_an_iterator_is_pickled_and_copied_at_its_place(make, start):
    container = make()
    iterator = start(container)
    next(iterator)
    twins = [copy.copy(iterator), pickle.loads(pickle.dumps(iterator))]
    rest = list(iterator)
    assert [list(twin) for twin in twins] == [rest, rest]
    assert (len(rest), list(copy.copy(iterator)), sg.lock_count(container)) == (1, [], 0)


def test_locks_end_in_any_order_and_only_live_ones_are_named():
    a = sg.LockedList([1])
    first, first_place = iter(a), here()
    second, second_place = iter(a), here()
    third, third_place = iter(a), here()
    del second
    with pytest.raises(sg.LockError) as caught:
        a.clear()
    assert [place in str(caught.value) for place in (first_place, second_place)] == [True, False]
    del first
    with pytest.raises(sg.LockError, match=f"locked by the loop or iterator at {third_place}\\. "):
        a.clear()
    del third
    a.clear()


def test_locked_nests_is_reusable_and_ends_with_an_exception():
    d = sg.LockedDict()
    lock = sg.locked(d)
    assert sg.lock_count(d) == 0
    with lock as held, lock:
        assert (held is d, sg.lock_count(d)) == (True, 2)
    with pytest.raises(sg.LockError) as caught, lock:
        d["x"] = 1
    assert (sg.lock_count(d), isinstance(caught.value, RuntimeError)) == (0, True)


def test_locked_is_named_where_it_was_called():
    s = sg.LockedSet()
    with contextlib.ExitStack() as stack, pytest.raises(sg.LockError) as caught:
        stack.enter_context(sg.locked(s))
        s.add(1)
    assert f"locked by locked() at {here(-2)}." in str(caught.value)


@pytest.mark.parametrize("call", ["lock_count(x)", "locked(x)", "set_verify_locks(x, False)"])
def test_the_functions_name_a_type_that_has_no_lock(call):
    name = call.partition("(")[0]
    with pytest.raises(TypeError, match=rf"{name}\(\) needs a LockedList, .* not 'list'"):
        eval(f"sg.{call}", {"sg": sg, "x": []})


def test_a_mock_of_a_container_is_an_ordinary_element():
    a = sg.LockedList([mock.MagicMock(spec=sg.LockedList)])
    a.pop()
    assert a == []


def test_a_view_is_live_and_holds_no_lock_itself():
    d = sg.LockedDict(x=1)
    keys, values, items = d.keys(), d.values(), d.items()
    d["y"] = 2
    assert (len(keys), 2 in values, ("y", 2) in items, "z" in keys) == (2, True, True, False)
    assert (repr(items), keys.mapping["y"]) == ("dict_items([('x', 1), ('y', 2)])", 2)
    assert isinstance(keys, collections.abc.KeysView)
    assert isinstance(values, collections.abc.ValuesView)
    assert isinstance(items, collections.abc.ItemsView)
    with pytest.raises(TypeError, match="unhashable"):
        hash(keys)
    with pytest.raises(TypeError, match="cannot pickle 'dict_values'"):
        pickle.dumps(values)


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge", "and_", "or_", "sub", "xor"])
@pytest.mark.parametrize("view", ["keys", "items"])
def test_views_combine_and_compare_as_the_built_in_ones_do(name, view):
    def result(left, right):
        try:
            return getattr(operator, name)(left, right)
        except TypeError:
            return TypeError

    d = sg.LockedDict(x=1, y=2)
    ours, built_in = getattr(d, view)(), getattr(dict(d), view)()
    for contents in ({"x": 1}, {"x": 1, "y": 2}, {"y": 2, "z": 3}):
        peer = getattr(contents, view)()
        others = [(make(peer), make(peer)) for make in (set, frozenset, list, lambda same: same)]
        for other, same in (*others, (getattr(sg.LockedDict(contents), view)(), peer), (1, 1)):
            assert result(ours, other) == result(built_in, same)
            assert result(other, ours) == result(same, built_in)
        assert ours.isdisjoint(peer) == built_in.isdisjoint(peer)
    assert sg.lock_count(d) == 0


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def in_threads(*jobs):
    barrier = threading.Barrier(len(jobs))

    def run(job):
        barrier.wait()
        for _ in range(1500):
            job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(run, jobs))


@pytest.mark.usefixtures("eager_switching")
def test_counts_stay_right_across_threads():
    a = sg.LockedList([1, 2])

    def loop():
        for _ in a:
            with sg.locked(a):
                assert 3 <= sg.lock_count(a) <= 9

    with sg.locked(a):
        in_threads(loop, loop, loop, loop)
        with pytest.raises(sg.LockError, match=r"locked by locked\(\) at [^ ]*\. "):
            a.clear()
    assert sg.lock_count(a) == 0


@pytest.mark.usefixtures("eager_switching")
def test_the_nested_check_stays_right_across_threads():
    child = sg.LockedList([1])
    parent = sg.LockedList([sg.LockedList([child])])

    def lock_and_try():
        with sg.locked(child), pytest.raises(sg.LockError):
            parent.insert(0, "never")

    def resize():
        with contextlib.suppress(sg.LockError):
            parent.append(child)
            parent.pop()

    in_threads(lock_and_try, lock_and_try, resize, resize)
    lock_and_try()
    parent.clear()
    with sg.locked(child):
        parent.append(1)


def test_a_loop_in_another_thread_refuses_a_change():
    a = sg.LockedList([1])
    with ThreadPoolExecutor(1) as pool:
        for _ in a:
            assert isinstance(pool.submit(a.pop).exception(), sg.LockError)
        assert pool.submit(a.pop).result() == 1
