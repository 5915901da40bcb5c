cimport cython

from scopeguard._runtime.watching.c_native cimport *


@cython.final
cdef class Cursor:
    cdef bint backward
    cdef Py_ssize_t position
    cdef Py_ssize_t boundary
    cdef str reordered
    cdef object culprit
    cdef bytes original
    cdef size_t left
    cdef size_t right
    cdef size_t stores
    cdef bint refilled
    cdef bint disturbed
    cdef Cursor shared
    cdef Py_ssize_t sharers

    cdef reset(self)
    cdef copy_place(self, Cursor other)
    cdef move_boundary(self, Py_ssize_t boundary, site)
    cdef reorder(self, str harm, site)
    cdef bint is_unharmed(self) noexcept
    cdef str harm(self, Py_ssize_t size)
    cdef bint is_restored(self, items) except -1

    @cython.locals(index=Py_ssize_t, at=Py_ssize_t)
    cdef Py_ssize_t find_boundary(self, items, Py_ssize_t growth, bint replaced) except -1
