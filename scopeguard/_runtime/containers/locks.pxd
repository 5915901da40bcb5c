cimport cython

from scopeguard._runtime.containers cimport c_primitives as primitives

cdef class Locks

cdef set _yet_to_warn
cdef object _walking
cdef Py_ssize_t _FIRST_PRUNING

cpdef Locks locks_of(value)
cdef size_t heap_children(container) noexcept

@cython.locals(node=Locks)
cdef _deliver_warnings()


@cython.final
cdef class Hold:
    cdef readonly object container
    cdef public object code
    cdef readonly bint by_loop
    cdef public int offset
    cdef readonly Hold older
    cdef Hold newer
    cdef Locks locks
    cdef Py_ssize_t size
    cdef size_t stores, root, children
    cdef bint was_resized, was_reordered

    cpdef prepare(self, container, bint by_loop)
    cpdef acquire(self, Locks locks)

    @cython.locals(locks=Locks, size=Py_ssize_t, sifted=bint)
    cpdef release(self)


@cython.final
cdef class Locks:
    cdef object __weakref__
    cdef readonly Py_ssize_t count
    cdef size_t stores
    cdef readonly Hold newest
    cdef public bint verify
    cdef object handle
    cdef dict parents, suspects
    cdef Py_ssize_t prune_at

    cdef bint is_simple(self) noexcept
    cdef check_reorder(self, container, str action)
    cdef check_resize(self, container, str action)

    @cython.locals(child=Locks)
    cdef bint admits(self, value) except -1

    @cython.locals(child=Locks)
    cdef adopt(self, value)

    @cython.locals(child=Locks)
    cdef disown(self, value)

    cdef adopt_all(self, values)
    cdef disown_all(self, values)
    cdef _forget_dead_parents(self)

    @cython.locals(child=Locks, parent=Locks)
    cdef _warn_parents(self)

    cdef bint _suspects_a_lock(self) except -1

    @cython.locals(node=Locks, child=Locks)
    cdef bint _follow_suspects(self) except -1

    @cython.locals(child=Locks)
    cdef _clear_suspects(self)

    @cython.locals(node=Locks, child=Locks)
    cdef _scan_for_lock(self, container)
