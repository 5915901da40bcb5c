cimport cython

from scopeguard._runtime.watching.c_native cimport *

cdef Py_ssize_t SLOT_MASK
cdef Registry _registry
cdef object HERE
cdef frozenset ONE_WAY_OPERATIONS, SET_TOGGLES


cdef class Watch:
    cdef size_t address
    cdef Watch next
    cdef Py_ssize_t size
    cdef Py_ssize_t loops
    cdef tuple pending
    cdef object call_code
    cdef int call_offset
    cdef bint is_strict

    cdef Py_ssize_t measure(self, container) except -1
    cdef before(self, container, str operation, tuple args)
    cdef after(self, container, str operation, tuple args, snapshot, site)
    cdef reconcile(self, container, site)
    cdef catch_up(self, container)
    cdef expect(self, container, str operation)


cdef class Facade(Watch):
    cdef object loop

    cdef inner(self)

    @cython.locals(watch=Watch)
    cdef expect(self, container, str operation)


cdef class StrictWatch(Watch):
    cdef bint broken
    cdef object culprit

    cdef size_t stamp(self, container) noexcept
    cdef breach(self, site)


cdef class DictWatch(StrictWatch):
    pass


cdef class SetWatch(StrictWatch):
    pass


cdef class DequeWatch(StrictWatch):
    pass


@cython.final
cdef class Registry:
    cdef list slots
    cdef Py_ssize_t strict

    cdef bint is_vacant(self, container) noexcept

    @cython.locals(watch=Watch, address=size_t)
    cdef Watch find(self, container)

    @cython.locals(watch=Watch)
    cdef Watch share(self, container, kind)

    @cython.locals(slot=size_t, rival=Watch)
    cdef Watch add(self, Watch watch, container, Py_ssize_t size)

    cdef void release(self, Watch watch) noexcept

    @cython.locals(slot=size_t, earlier=Watch)
    cdef void discard(self, Watch watch) noexcept


cdef settled(site)
cdef bint is_stale(probe) except -1
