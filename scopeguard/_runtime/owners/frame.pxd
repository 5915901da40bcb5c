cimport cython


@cython.final
@cython.freelist(16)
cdef class Resource:
    cdef object name, value, bound, scope, terminal
    cdef Py_ssize_t level, returned_from
    cdef bint must_await

    cdef object end(self)


@cython.final
@cython.freelist(8)
cdef class Owners:
    cdef list resources
    cdef Py_ssize_t level

    @cython.locals(resource=Resource)
    cpdef object cancel_return(self)
    @cython.locals(resource=Resource)
    cdef bint end_level(self, object error) except -1
    @cython.locals(resource=Resource)
    cpdef bint reclaim_returned(self) except -1
    @cython.locals(resource=Resource, index=Py_ssize_t)
    cpdef Resource pop_resource(self)
    @cython.locals(resource=Resource)
    cpdef object leave_level(self)


@cython.final
@cython.freelist(8)
cdef class Owner:
    cdef Owners owners
    cdef object name

    cpdef object own(self, object value, object terminal=*)
    @cython.locals(resource=Resource)
    cpdef object keep(self, object value, object terminal, object scope, object bound, bint must_await)
    @cython.locals(resource=Resource)
    cpdef object drop(self, object value)
    @cython.locals(resource=Resource)
    cpdef object drop_async(self, object value)
    cdef Resource find_movable(self, object value)
    @cython.locals(resource=Resource)
    cdef Resource find(self, object value)


@cython.locals(owner=Owner)
cdef Owner _new_owner(Owners owners, object name)
