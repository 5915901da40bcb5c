cimport cython

from scopeguard._runtime.scopes cimport c_lookups as lookups

cdef object _DECLARATION, _DONE, _NO_STEPS


@cython.final
cdef class Done:
    pass


@cython.final
cdef class AsyncScope:
    cdef object value, terminal, enter, exit
    cdef readonly object method
    cdef bint is_async_manager, is_unbound

    cdef object find_undeclared_terminal(self)
    cdef bint use_protocol(self, object enter, object exit) except -1
    cdef object start(self)
    cpdef object aclose(self)
    cpdef object start_ending(self, object kind, object error, object traceback)


@cython.locals(scope=AsyncScope)
cpdef object new_async_scope(object value, object terminal)

cpdef object awaited(object result)
