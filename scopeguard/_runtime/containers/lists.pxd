cimport cython

from scopeguard._runtime.containers cimport c_primitives as primitives
from scopeguard._runtime.containers cimport iterators
from scopeguard._runtime.containers.locks cimport Locks

cdef object _pop


cdef class LockedList(list):
    cdef object __weakref__
    cdef readonly Locks _locks

    @cython.locals(twin=LockedList)
    cdef _copy(self)

    cdef _extend(self, values)
    cdef list _append_while_admitted(self, values)
    cdef _assign_slice(self, index, iterable)
    cdef _clear(self)
    cdef _delete(self, index, str action)
    cdef list _select(self, index)
