cimport cython

from scopeguard._runtime.watching cimport sources
from scopeguard._runtime.watching.c_native cimport *
from scopeguard._runtime.watching.loops cimport Loop
from scopeguard._runtime.watching.watches cimport Registry, Watch

cdef Registry registry
cdef Entry chain
cdef Py_ssize_t MOST_TRACES


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Entry:
    cdef size_t frame_id
    cdef object code, container
    cdef Entry older, newer

    cdef void link(self) noexcept
    cdef void unlink(self) noexcept


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Trace:
    cdef Entry entry


@cython.locals(loop=Loop, trace=Trace, entry=Entry)
cpdef watched_with_calls(iterable)

@cython.locals(entry=Entry, watch=Watch, looks=Py_ssize_t)
cpdef calling(callee)
