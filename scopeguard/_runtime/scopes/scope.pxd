cimport cython

from scopeguard._runtime.scopes cimport c_lookups as lookups
from scopeguard._runtime.scopes.asynchronous cimport AsyncScope, new_async_scope
from scopeguard._runtime.scopes.generators cimport new_manager

cdef object _ACQUIRE_CODE, _CLOSE, _DECLARATION, _FILE_EXIT, _NO_MORE_STEPS


@cython.final
cdef class SyncScope:
    cdef object value, terminal, enter, exit
    cdef AsyncScope entered_async
    cdef readonly object method
    cdef bint is_unbound, is_settled, is_async

    cdef bint use_protocol(self) except -1
    cpdef bint needs_async(self) except -1
    cpdef object close(self)
    cdef object call_exit(self, object kind, object error, object traceback)
    cdef bint end_after(self, object kind, object error, object traceback) except -1


@cython.final
cdef class GeneratorStandIn:
    cdef object function
    cdef SyncScope scope
    cdef bint is_entered


@cython.locals(scope=SyncScope)
cpdef SyncScope new_scope(object value, object terminal)

@cython.locals(steps=GeneratorStandIn)
cpdef object generator_of(object function)

@cython.locals(steps=GeneratorStandIn, scope=SyncScope)
cpdef object throw_into(object generator, object error)
