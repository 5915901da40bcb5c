"""The containers leave the built-in types alone, and differ from them only as the manual says."""

import ctypes
import heapq
import operator
import sys
import threading

import pytest

import scopeguard as sg
from tests.modes import load


def test_list_keeps_its_own_slots():
    """Before Cython 3.3, a subclass's table of sequence slots is list's own."""
    get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
        ("PyType_GetSlot", ctypes.pythonapi)
    )
    sq_inplace_concat = 42
    assert get_slot(list, sq_inplace_concat) != get_slot(sg.LockedList, sq_inplace_concat)
    assert operator.iconcat([1], [2]) == [1, 2]


def masking(base):
    class Masking(base):
        def __getitem__(self, key):
            return "masked"

    return Masking(a=1)


@pytest.mark.parametrize(
    "read",
    [
        lambda x: x | {"b": 2},
        lambda x: {"a": 0, "b": 2} | x,
        lambda x: x | x,
        lambda x: dict(x.items()),
        lambda x: dict(x.copy().items()),
        lambda x: dict(sg.LockedDict(x).items()),
        lambda x: x.items() ^ {"a": 1, "b": 2}.items(),
    ],
)
def test_a_subclass_is_read_as_a_subclass_of_dict_is(read):
    ours, theirs = read(masking(sg.LockedDict)), read(masking(dict))
    assert (type(ours), ours) == (type(theirs), theirs)


def test_the_differences_that_the_manual_states():
    assert dict(masking(sg.LockedDict)) == {**masking(sg.LockedDict)} == {"a": "masked"}
    plain, ours = {"a": [1]}, sg.LockedDict(a=[1])
    assert ours.items() ^ plain.items() == set()
    with pytest.raises(TypeError, match="unhashable"):
        plain.items() ^ ours.items()


HEAP_LOOP = """
    import heapq
    from scopeguard import LockedList
    def run(change, heap: LockedList):
        for key in heap:
            change(heap, key)
"""


@pytest.mark.parametrize("sift", [heapq.heapreplace, heapq.heappushpop])
def test_a_heap_operation_that_keeps_the_length_is_noticed(sift, mode):
    heap = sg.LockedList([1, 2, 3, 4, 5])
    with pytest.raises(sg.LockError, match=r"reordered while it was locked by the loop") as caught:
        load(HEAP_LOOP, mode).run(lambda heap, key: sift(heap, key + 10), heap)
    assert caught.value.__context__ is None
    assert sg.lock_count(heap) == 0


def swap_front(heap, key):
    heap[0], heap[1] = heap[1], heap[0]


@pytest.mark.parametrize(
    "change",
    [
        swap_front,
        lambda heap, key: heapq.heappushpop(heap, 0),
        lambda h, k: heapq.heapreplace(h, 0),
    ],
)
def test_an_assignment_or_a_heap_operation_that_moves_nothing_passes(change, mode):
    heap = sg.LockedList([1, 2, 3, 4, 5])
    load(HEAP_LOOP, mode).run(change, heap)
    assert sorted(heap)[1:] == [2, 3, 4, 5]


def in_threads(work, count=4):
    failures = []

    def run(number):
        try:
            work(number)
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=run, args=[number]) for number in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures


@pytest.mark.skipif("free-threading" not in sys.version, reason="needs a free-threaded build")
def test_threads_lose_no_item_and_no_count_without_the_gil():
    numbers, rows, shared = sg.LockedList(), sg.LockedList(), sg.LockedList([1, 2])

    def work(number):
        for index in range(3000):
            numbers.append(index)
            row = sg.LockedList([number, index])
            rows.append(row)
            rows.remove(row)
            assert sum(shared) == 3

    in_threads(work)
    assert not sys._is_gil_enabled()
    assert (len(numbers), rows, sg.lock_count(shared)) == (12000, [], 0)
