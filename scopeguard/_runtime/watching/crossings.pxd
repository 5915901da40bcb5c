cimport cython

from scopeguard._runtime.watching.c_native cimport *

cdef bytes ids_at(items, positions)

@cython.locals(index=Py_ssize_t, count=Py_ssize_t)
cdef Py_ssize_t first_difference(bytes old, bytes new) except -1

@cython.locals(index=Py_ssize_t, last=Py_ssize_t)
cdef Py_ssize_t removed_index(bytes old, items) except -1

cdef str find_crossing(bytes old, bytes new, Py_ssize_t split, bint backward)

@cython.locals(index=Py_ssize_t, lost=size_t, gained=size_t, counts=dict)
cdef dict gains(bytes old, bytes new, Py_ssize_t start, Py_ssize_t stop)

cdef bint has_same_items(bytes old, bytes new) except -1

@cython.locals(index=Py_ssize_t)
cdef bint moved_own_object(bytes old, bytes new, items, positions) except -1
