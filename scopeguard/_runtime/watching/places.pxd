cimport cython

from scopeguard._runtime.watching cimport watches
from scopeguard._runtime.watching.c_native cimport *
from scopeguard._runtime.watching.cursors cimport Cursor
from scopeguard._runtime.watching.watches cimport Watch

cdef Py_ssize_t POOL_AFTER


cdef class Places(Watch):
    cdef Cursor first
    cdef set others
    cdef Py_ssize_t reach
    cdef size_t stores
    cdef Py_ssize_t joined

    cdef join(self, Cursor cursor)
    cdef resume(self, Cursor cursor)
    cdef list cursors(self)
    cdef list affected(self)

    @cython.locals(shared=Cursor)
    cdef void leave(self, Cursor cursor) noexcept

    @cython.locals(cursor=Cursor, shared=Cursor, others=set)
    cdef pool(self)

    @cython.locals(cursor=Cursor)
    cdef remember(self, items, Py_ssize_t start)

    @cython.locals(cursor=Cursor, at=Py_ssize_t)
    cdef survey(self, items)

    @cython.locals(cursor=Cursor, behind=Py_ssize_t)
    cdef removed(self, items, Py_ssize_t start, Py_ssize_t count, Py_ssize_t step, site)

    @cython.locals(cursor=Cursor)
    cdef inserted(self, items, Py_ssize_t index, Py_ssize_t count, site)

    @cython.locals(only=Cursor, cursor=Cursor, size=Py_ssize_t, growth=Py_ssize_t, found=Py_ssize_t)
    cdef reconcile(self, container, site)
