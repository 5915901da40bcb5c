cimport cython

from scopeguard._runtime.containers cimport c_primitives as primitives
from scopeguard._runtime.containers.locks cimport Hold, Locks

cdef class LockedIterator
cdef class ListIterator

@cython.locals(iterator=LockedIterator)
cdef LockedIterator locking(container, Locks locks, native)

@cython.locals(iterator=ListIterator)
cdef LockedIterator forwards(container, Locks locks)

@cython.locals(hold=Hold)
cdef Hold _new_hold(container)

cdef bint _is_locking(kind) except -1
cdef bint _may_report(current, at_start) except -1


cdef class LockedIterator:
    cdef Hold hold
    cdef object native

    cdef LockedIterator start(self, container, Locks locks, native)
    cdef finish(self)
    cdef end(self, Hold hold)
    cdef fail(self, Hold hold)
    cdef unchecked(self)


cdef class ListIterator(LockedIterator):
    cdef Py_ssize_t position

    cdef unchecked(self)


@cython.final
cdef class ListSteps:  # c_primitives.pxd repeats this layout
    cdef object items
    cdef Py_ssize_t size


@cython.final
cdef class LoopGuard:
    cdef object iterable, handled
    cdef bint stepwise
    cdef Hold hold
    cdef ListSteps steps

    cdef _take_over(self, LockedIterator iterator)
    cdef _lock_list(self, items)
