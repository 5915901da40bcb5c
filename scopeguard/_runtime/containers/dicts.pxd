cimport cython

from scopeguard._runtime.containers cimport c_primitives as primitives
from scopeguard._runtime.containers cimport iterators
from scopeguard._runtime.containers.locks cimport Locks

cdef object _MISSING


cdef class LockedDict(dict):
    cdef object __weakref__
    cdef readonly Locks _locks

    @cython.locals(twin=LockedDict)
    cdef _copy(self)

    cdef _store(self, key, value)
    cdef _pop(self, key, default, str action)
    cdef _update(self, source, dict named)
    cdef dict _store_while_admitted(self, pairs)
    cdef _store_all(self, dict batch)


cdef class LockedView:
    cdef LockedDict _owner
    cdef object _native


cdef class LockedSetView(LockedView):
    pass


cdef class LockedKeys(LockedSetView):
    pass


cdef class LockedItems(LockedSetView):
    pass


cdef class LockedValues(LockedView):
    pass


@cython.locals(view=LockedView)
cdef _native(operand)
