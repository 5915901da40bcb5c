cimport cython

from scopeguard._runtime.scopes cimport c_lookups as lookups
from scopeguard._runtime.scopes.asynchronous cimport new_async_scope
from scopeguard._runtime.scopes.generators cimport new_manager

cdef object _ACQUIRE_CODE, _CLOSE, _DECLARATION, _FILE_EXIT, _NO_MORE_STEPS


@cython.final
@cython.freelist(8)
cdef class Scope:
    cdef object value, terminal, enter, exit, entered_async
    cdef readonly object method
    cdef bint needs_async

    cpdef object close(self)
    cdef bint end_after(self, object kind, object error, object traceback) except -1


@cython.final
@cython.freelist(8)
cdef class Steps:
    cdef object function
    cdef Scope scope
    cdef bint is_entered


@cython.locals(scope=Scope)
cdef Scope _new_scope(object value, object terminal)

@cython.locals(steps=Steps)
cpdef object generator_of(object function)

@cython.locals(steps=Steps, scope=Scope)
cpdef object throw_into(object generator, object error)
