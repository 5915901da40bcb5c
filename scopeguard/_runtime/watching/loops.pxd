cimport cython

from scopeguard._runtime.watching cimport wrappers
from scopeguard._runtime.watching.c_native cimport *
from scopeguard._runtime.watching.cursors cimport Cursor
from scopeguard._runtime.watching.list_watches cimport ListWatch
from scopeguard._runtime.watching.watches cimport (
    DequeWatch,
    DictWatch,
    Facade,
    Registry,
    SetWatch,
    StrictWatch,
    Watch,
)

cdef Registry registry
cdef object END, GENERATOR


cdef class WatchedLoop:
    cdef readonly object container
    cdef object source
    cdef object steps
    cdef Facade facade
    cdef object trace
    cdef object __weakref__
    cdef bint zipped
    cdef bint is_open
    # The fields of the subclasses, since the freelist serves only objects of this class's size.
    cdef ListWatch watch
    cdef Cursor cursor
    cdef StrictWatch strict
    cdef bint is_under_way
    cdef bint was_blamed
    cdef size_t stamp

    cdef void close(self) noexcept

    @cython.locals(facade=Facade)
    cdef show_through(self, wrapper)

    @cython.locals(facade=Facade)
    cdef void close_extras(self) noexcept

    cdef step_in_spite_of(self, harm, culprit)
    cdef bint is_exhausted(self) except -1


cdef class ListLoop(WatchedLoop):
    @cython.final
    @cython.locals(watch=Watch, fresh=ListWatch)
    cdef open(self, Py_ssize_t position, bint backward)

    cdef void close(self) noexcept

    @cython.final
    cdef inline bint is_in_doubt(self, Py_ssize_t size) noexcept

    @cython.final
    @cython.locals(boundary=Py_ssize_t)
    cdef inline void step_forward(self) noexcept

    @cython.final
    @cython.locals(left=size_t, right=size_t)
    cdef inline void stand_at(self, Py_ssize_t position) noexcept

    @cython.final
    @cython.locals(stores=size_t, reach=Py_ssize_t)
    cdef inline void note_place(self, Py_ssize_t position, size_t left, size_t right) noexcept

    @cython.final
    @cython.locals(cursor=Cursor, position=Py_ssize_t)
    cdef tuple check(self)

    cdef Py_ssize_t native_position(self) except -2


@cython.final
cdef class IndexLoop(ListLoop):
    cdef judge(self)


cdef class StrictLoop(WatchedLoop):
    @cython.final
    @cython.locals(watch=Watch)
    cdef open(self)

    cdef void close(self) noexcept

    @cython.final
    @cython.locals(broken=StrictWatch)
    cdef careful_step(self)

    @cython.final
    cdef finish(self)
