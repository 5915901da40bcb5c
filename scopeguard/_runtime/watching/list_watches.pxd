cimport cython

from scopeguard._runtime.watching cimport crossings, watches
from scopeguard._runtime.watching.c_native cimport *
from scopeguard._runtime.watching.cursors cimport Cursor
from scopeguard._runtime.watching.places cimport Places
from scopeguard._runtime.watching.watches cimport Watch

cdef Py_ssize_t INSORT_WINDOW
cdef object OVERRIDDEN
cdef frozenset END_OPERATIONS, OPAQUE_OPERATIONS, STORES, WHOLE_OPERATIONS


cdef class ListWatch(Places):
    @cython.locals(cursor=Cursor)
    cdef before(self, container, str operation, tuple args)

    cdef before_indexing(self, items, str operation, key)

    @cython.locals(size=Py_ssize_t, growth=Py_ssize_t, index=Py_ssize_t)
    cdef after(self, container, str operation, tuple args, snapshot, site)

    cdef shrunk(self, items, str operation, tuple args, snapshot, Py_ssize_t size, site)

    @cython.locals(cursor=Cursor, stop=Py_ssize_t, split=Py_ssize_t, moved=bint)
    cdef replaced(self, items, str operation, Py_ssize_t start, bytes old, Py_ssize_t growth, site)

    @cython.locals(cursor=Cursor)
    cdef permuted(self, items, str operation, positions, bytes old, site)

    cdef bytes as_it_was(self, items, positions, bytes old)

    @cython.locals(cursor=Cursor)
    cdef crossed_everywhere(self, Py_ssize_t size, str harm, site)


cdef bint moves_items(items, str operation, positions, bytes old, bytes new) except -1
cdef bint is_plain_slice(key) except -1
cdef list path_from_root(Py_ssize_t index)
