cimport cython

from scopeguard._runtime.watching.cursors cimport Cursor
from scopeguard._runtime.watching.watches cimport Watch, list_ids, list_item_id, list_size

cdef Py_ssize_t POOL_AFTER
cdef frozenset END_OPERATIONS, INDEX_OPERATIONS, OPAQUE_OPERATIONS, WHOLE_OPERATIONS


@cython.no_gc
cdef class ListWatch(Watch):
    cdef Cursor first
    cdef set others
    cdef Py_ssize_t reach
    cdef size_t stores
    cdef Py_ssize_t joined

    cdef reset(self)
    cdef join(self, Cursor cursor)
    cdef resume(self, Cursor cursor)
    cdef list cursors(self)
    cdef list affected(self)

    @cython.locals(shared=Cursor)
    cdef leave(self, Cursor cursor)

    @cython.locals(cursor=Cursor, shared=Cursor, others=set)
    cdef pool(self)

    @cython.locals(cursor=Cursor)
    cdef remember(self, items, start)

    @cython.locals(cursor=Cursor, at=Py_ssize_t, left=size_t, right=size_t)
    cdef survey(self, items)

    @cython.locals(cursor=Cursor)
    cdef reversed(self, site)

    @cython.locals(cursor=Cursor, behind=Py_ssize_t)
    cdef removed(self, items, Py_ssize_t start, Py_ssize_t count, Py_ssize_t step, site)

    @cython.locals(cursor=Cursor)
    cdef inserted(self, items, Py_ssize_t index, Py_ssize_t count, site)

    @cython.locals(cursor=Cursor, stop=Py_ssize_t, split=Py_ssize_t)
    cdef replaced(self, items, Py_ssize_t start, old, Py_ssize_t growth, bint assigned, site)

    @cython.locals(size=Py_ssize_t, growth=Py_ssize_t, index=Py_ssize_t)
    cdef after(self, container, str operation, tuple args, snapshot, site)

    @cython.locals(
        only=Cursor, cursor=Cursor, size=Py_ssize_t, growth=Py_ssize_t, at=Py_ssize_t, found=Py_ssize_t
    )
    cdef reconcile(self, container, site)


cdef bint is_plain_key(tuple args) except -1

cdef ids_of(items, Py_ssize_t start, Py_ssize_t stop)

@cython.locals(index=Py_ssize_t, last=Py_ssize_t)
cdef Py_ssize_t removed_index(bytes packed, items) except -1
