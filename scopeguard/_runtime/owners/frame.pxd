cimport cython


@cython.final
cdef class Owned:
    cdef object name, value, bound, scope, terminal
    cdef Py_ssize_t level, returned_from
    cdef bint must_await

    cdef object end(self)


@cython.final
cdef class Owners:
    cdef list resources
    cdef Py_ssize_t level

    @cython.locals(resource=Owned)
    cpdef object cancel_return(self)
    @cython.locals(resource=Owned)
    cdef bint end_level(self, object error) except -1
    @cython.locals(resource=Owned)
    cpdef bint reclaim_returned(self) except -1
    @cython.locals(resource=Owned, index=Py_ssize_t)
    cpdef Owned pop_resource(self)
    @cython.locals(resource=Owned)
    cpdef object leave_level(self)


@cython.final
cdef class OwnerSlot:
    cdef Owners owners
    cdef object name

    cpdef object own(self, object value, object terminal=*)
    @cython.locals(resource=Owned)
    cpdef object keep(self, object value, object terminal, object scope, object bound, bint must_await)
    @cython.locals(resource=Owned)
    cpdef object drop(self, object value)
    @cython.locals(resource=Owned)
    cpdef object drop_async(self, object value)
    cdef Owned find_movable(self, object value)
    @cython.locals(resource=Owned)
    cdef Owned find(self, object value)


@cython.locals(owner=OwnerSlot)
cdef OwnerSlot _new_owner(Owners owners, object name)

cdef bint _is_async(object terminal) except -1
cpdef bint needs_awaiting(object scope, object value, object terminal) except -1
