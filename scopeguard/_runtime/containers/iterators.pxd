cimport cython

from scopeguard._runtime.containers cimport c_primitives as primitives
from scopeguard._runtime.containers.locks cimport Hold, Locks

cdef bint _inherits_locking(kind) except -1
cdef bint _may_report_resize(current, at_start) except -1


cdef class LockedIterator:
    cdef Hold hold
    cdef object native

    cdef LockedIterator start(self, container, Locks locks, native)
    cdef finish(self)
    cdef fail(self, Hold hold)
    cdef unchecked(self)


cdef class ListIterator(LockedIterator):
    cdef Py_ssize_t position

    cdef unchecked(self)


@cython.final
cdef class LoopGuard:
    cdef object iterable, handled
    cdef bint stepwise
    cdef Hold hold

    cdef _take_over(self, LockedIterator iterator)
