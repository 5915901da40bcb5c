cimport cython

from scopeguard._runtime.watching cimport sources
from scopeguard._runtime.watching.c_native cimport *
from scopeguard._runtime.watching.loops cimport WatchedLoop
from scopeguard._runtime.watching.watches cimport Registry, Watch

cdef Registry registry
cdef TraceEntry chain
cdef Py_ssize_t MOST_TRACES


@cython.final
cdef class TraceEntry:
    cdef size_t frame_id
    cdef object code, container
    cdef TraceEntry older, newer

    cdef void link(self) noexcept
    cdef void unlink(self) noexcept


@cython.final
cdef class Trace:
    cdef TraceEntry entry


@cython.locals(loop=WatchedLoop, trace=Trace, entry=TraceEntry)
cpdef watched_with_calls(iterable)

@cython.locals(entry=TraceEntry, watch=Watch, looks=Py_ssize_t, is_same=bint)
cpdef calling(callee)
