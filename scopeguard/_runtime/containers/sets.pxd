cimport cython

from scopeguard._runtime.containers cimport c_primitives as primitives
from scopeguard._runtime.containers cimport iterators
from scopeguard._runtime.containers.locks cimport Locks

cdef tuple _INERT_TYPES

cdef bint _is_inert(elements) except -1


cdef class LockedSet(set):
    cdef dict __dict__
    cdef readonly Locks _locks

    @cython.locals(twin=LockedSet)
    cdef _copy(self)

    cdef _clear(self)
    cdef _update(self, tuple others)
    cdef _difference_update(self, tuple others)
    cdef _intersection_update(self, tuple others)
    cdef _symmetric_difference_update(self, other)
    cdef set _apply_while_unlocked(self, change, tuple others)
