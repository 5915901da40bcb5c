cimport cython

from scopeguard._runtime.watching cimport wrappers
from scopeguard._runtime.watching.c_native cimport *
from scopeguard._runtime.watching.loops cimport IndexLoop, ListLoop, WatchedLoop, StrictLoop

cdef object deque, OrderedDict, COROUTINE, GENERATOR, BUILTIN_FUNCTION, FROM_ITERABLE
cdef object LIST_REVERSE_ITERATOR, INDEX_ITERATOR, DICT_KEYS, DICT_VALUES, DICT_ITEMS
cdef dict ITERATOR_BASES, READERS
cdef Py_ssize_t MOST_ZIPPED


@cython.final
cdef class Begun:
    cdef object iterator


@cython.final
cdef class WatchedReader:
    cdef object reader
    cdef tuple places


cdef class Deferred:
    cdef object iterable


@cython.final
cdef class Rows(Deferred):
    pass


@cython.locals(loop=IndexLoop)
cpdef watched(iterable)

@cython.locals(loop=WatchedLoop)
cdef watch_iterator(iterable, source)

cdef bint runs_no_code(source) except -1
cdef bint is_container(kind) noexcept
cdef watch_sources(source, steps, bint zipped)

@cython.locals(loop=WatchedLoop)
cdef watch_generator(source, steps, bint zipped)

@cython.locals(loop=ListLoop)
cdef ListLoop list_loop(items, source, steps, bint zipped, Py_ssize_t remaining, bint backward)

@cython.locals(loop=StrictLoop)
cdef StrictLoop strict_loop(container, source, steps, bint zipped)

@cython.locals(stand_in=WatchedReader)
cpdef watched_via(reader)

cdef deferred(iterable)
