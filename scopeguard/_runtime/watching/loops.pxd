cimport cython

from scopeguard._runtime.watching.cursors cimport Cursor
from scopeguard._runtime.watching.list_watches cimport ListWatch
from scopeguard._runtime.watching.watches cimport (
    DequeWatch,
    DictWatch,
    Registry,
    SetWatch,
    StrictWatch,
    Watch,
    first_referent,
    is_subtype,
    iterates_itself,
    list_item_id,
    list_size,
)

cdef Registry registry
cdef object END, deque, OrderedDict, COROUTINE, GENERATOR
cdef dict ITERATOR_BASES
cdef object LIST_REVERSE_ITERATOR
cdef Py_ssize_t MOST_ZIPPED


@cython.final
cdef class Begun:
    cdef object iterator


cdef class Loop:
    cdef object container
    cdef object source
    cdef object steps
    cdef bint zipped
    cdef bint fresh
    cdef bint opened

    cdef open(self)
    cdef bint ends_anyway(self) except -1


cdef class ListLoop(Loop):
    cdef ListWatch watch
    cdef Cursor cursor

    @cython.locals(watch=ListWatch, cursor=Cursor, remaining=Py_ssize_t, position=Py_ssize_t)
    cdef open(self)

    @cython.final
    @cython.locals(left=size_t, right=size_t, stores=size_t, reach=Py_ssize_t)
    cdef inline void stand_at(self, Py_ssize_t position) noexcept

    @cython.locals(cursor=Cursor)
    cdef bint check(self) except -1


cdef class StrictLoop(Loop):
    cdef StrictWatch watch
    cdef bint started
    cdef size_t stamp

    @cython.locals(watch=StrictWatch)
    cdef open(self)

    cdef bint check(self) except -1
    cdef start(self)
    cdef finish(self)


@cython.locals(loop=Loop)
cdef watch_loop(container, base, source, steps, bint zipped, bint fresh)

cdef watch_sources(source, steps, bint zipped)
