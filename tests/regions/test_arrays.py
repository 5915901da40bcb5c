"""NumPy's ways of getting memory, and living beside another allocator handler."""

import ctypes
import io
import pickle
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

from scopeguard import region
from tests.regions.support import BYTES, N, get_handler_name, holds, in_region, multiarray

MB = 1 << 20


@pytest.mark.parametrize(
    ("make", "size", "is_taken"),
    [
        (np.empty, 0, False),
        (np.empty, 1023, False),
        (np.empty, 1024, True),
        (np.empty, 64 * MB, True),
        (np.zeros, 1023, False),
        (np.zeros, 1024, True),
        (np.zeros, 32 * MB, False),
    ],
)
def test_tiny_and_huge_zeroed_arrays_stay_with_numpy(counters, make, size, is_taken):
    with region():
        kept = make(size, np.uint8)
    assert (kept.size, counters.live_bytes, counters.retires) == (size, size * is_taken, is_taken)


@pytest.mark.parametrize("size", [1024, 4032, 4096, 70_001, MB + 1, 5 * MB])
def test_zeros_are_zero_in_used_memory(size):
    with region():
        for used in (size // 2, size, size * 2):
            np.full(used, 0xAB, np.uint8)
            assert not np.zeros(size, np.uint8).any()


@pytest.mark.parametrize("is_hemmed_in", [False, True])
def test_resize_inside_and_after_the_region(counters, is_hemmed_in):
    with region():
        a = np.arange(N)
        neighbours = [np.full(N, 7) for _ in range(8 * is_hemmed_in)]
        a.resize(3 * N, refcheck=False)
    a.resize(50 * N, refcheck=False)
    assert holds(a[:N], np.arange(N))
    assert not a[N:].any()
    assert counters.live_bytes == (50 + len(neighbours)) * BYTES
    a.resize(3, refcheck=False)
    assert a.tolist() == [0, 1, 2]
    a.resize(0, refcheck=False)
    assert holds(np.array(neighbours), 7)
    del a, neighbours
    assert counters.live_bytes == 0


def test_resizing_an_array_from_outside_leaves_it_outside(counters):
    a = np.ones(N)
    with region():
        a.resize(9 * N, refcheck=False)
    assert (a.sum(), counters.endings, counters.allocations) == (N, (1, 0), 0)


def test_a_very_large_array_that_cannot_grow_in_place_moves_to_numpy(counters):
    with region():
        a, neighbour = np.empty(65 * MB, np.uint8), np.empty(65 * MB, np.uint8)
        a, neighbour = sorted([a, neighbour], key=lambda each: each.ctypes.data)
        a[::MB] = range(65)
        a.resize(66 * MB, refcheck=False)
        del neighbour
    assert a[::MB].tolist() == [*range(65), 0]
    assert (counters.endings, counters.live_bytes) == ((1, 0), 0)


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.fromiter(iter(range(N)), float),
        lambda: np.fromstring(" ".join(map(str, range(N))), sep=" "),
        lambda: np.loadtxt(io.StringIO("\n".join(map(str, range(N))))),
        lambda: pickle.loads(pickle.dumps(np.arange(N, dtype=">f8"), protocol=4)),
        lambda: np.sort(np.arange(2.0 * N)[::-2] // 2),
        lambda: np.arange(N).astype("U9").astype(int),
        lambda: np.arange(N).astype(object),
    ],
)
def test_arrays_that_numpy_builds_in_steps(counters, make):
    with region():
        made = make()
    assert made.tolist() == list(range(N))
    assert counters.retires == 1
    del made
    assert counters.live_bytes == 0


def test_object_arrays_start_empty_and_let_go_of_their_items(counters):
    item = threading.Event()
    alive = weakref.ref(item)
    with region():
        np.full(N, -1)
        objects = np.empty(N, object)
        assert set(objects) == {None}
        objects[:] = item
        objects.resize(2 * N, refcheck=False)
        del item
    assert objects[0] is alive() is not None
    del objects
    assert (alive(), counters.live_bytes) == (None, 0)


def test_tracemalloc_sees_arena_arrays():
    tracemalloc.start()
    try:
        with region():
            kept = np.empty(MB, np.uint8)
        assert tracemalloc.get_traced_memory()[0] >= kept.nbytes
        del kept
        assert tracemalloc.get_traced_memory()[0] < MB
    finally:
        tracemalloc.stop()


class Handler(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context", ctypes.c_void_p),
        ("functions", ctypes.c_void_p * 4),
    )


def python_api(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


def set_handler(capsule):
    pointer_in = python_api(
        "PyCapsule_GetPointer", ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p
    )
    function = pointer_in(multiarray._ARRAY_API, None)[304]  # PyDataMem_SetHandler
    return ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(function)(capsule)


class OtherAllocator:
    """A handler as another library would install it, which knows the blocks that it has out."""

    CAPSULE_NAME = b"mem_handler"

    def __init__(self):
        self.blocks = {}
        address, size = ctypes.c_void_p, ctypes.c_size_t
        self._functions = [
            ctypes.CFUNCTYPE(address, address, size)(self._allocate),
            ctypes.CFUNCTYPE(address, address, size, size)(self._allocate),
            ctypes.CFUNCTYPE(address, address, address, size)(lambda *_: None),
            ctypes.CFUNCTYPE(None, address, address, size)(self._free),
        ]
        pointers = tuple(ctypes.cast(each, address) for each in self._functions)
        self._handler = Handler(b"other", 1, None, pointers)
        new = python_api("PyCapsule_New", ctypes.py_object, address, ctypes.c_char_p, address)
        self.capsule = new(ctypes.addressof(self._handler), self.CAPSULE_NAME, None)

    def _allocate(self, _, count, item_size=1):
        block = ctypes.create_string_buffer(count * item_size)
        self.blocks[ctypes.addressof(block)] = block
        return ctypes.addressof(block)

    def _free(self, _, address, size):
        del self.blocks[address]


OTHER = OtherAllocator()  # for good, as NumPy requires of a handler


@pytest.fixture
def default_handler():
    default = set_handler(OTHER.capsule)
    set_handler(default)
    yield
    set_handler(default)


def test_another_handler_gets_what_the_arena_leaves_and_is_restored(default_handler, counters):
    set_handler(OTHER.capsule)
    for _ in range(3):
        before = np.empty(N)
        with region(), region():
            tiny, large = np.zeros(3), np.empty(N)
            assert set(OTHER.blocks) == {before.ctypes.data, tiny.ctypes.data}
            del before
        assert (get_handler_name(), counters.live_bytes) == ("other", large.nbytes)
        del tiny, large
        assert not OTHER.blocks


def test_a_handler_set_inside_a_region_is_respected(default_handler, counters):
    with region():
        ours = set_handler(OTHER.capsule)
        np.empty(N)
        set_handler(ours)
        np.empty(N)
    assert (in_region(), counters.allocations) == (False, 1)
    with region():
        set_handler(OTHER.capsule)
    assert get_handler_name() == "other"
