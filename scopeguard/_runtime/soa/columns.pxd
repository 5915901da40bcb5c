cimport cython

cdef object _NUMPY_INDEX, _NUMPY_FLOAT


cdef class Liveness:
    cdef public bint live


cdef class Column:
    cdef object rows, name, updating
    cdef bint in_place

    cdef object load_by_row(self, index)
    cdef object store_by_row(self, index, value)


cdef class DirectColumn(Column):
    cdef Py_ssize_t count
    cdef Liveness loan
    cdef bint writable

    @cython.final
    @cython.locals(position=Py_ssize_t)
    cdef inline Py_ssize_t position(self, index) noexcept
    cdef object attach(self, memory)
    cdef object load(self, Py_ssize_t position)
    cdef bint store(self, Py_ssize_t position, value) except -1


cdef class Float64Column(DirectColumn):
    cdef double[:] cells

    cdef object attach(self, memory)
    cdef object load(self, Py_ssize_t position)
    cdef bint store(self, Py_ssize_t position, value) except -1


cdef class Float32Column(DirectColumn):
    cdef float[:] cells

    cdef object attach(self, memory)
    cdef object load(self, Py_ssize_t position)
    @cython.locals(number=double)
    cdef bint store(self, Py_ssize_t position, value) except -1


cdef class Int64Column(DirectColumn):
    cdef long long[:] cells

    cdef object attach(self, memory)
    cdef object load(self, Py_ssize_t position)
    cdef bint store(self, Py_ssize_t position, value) except -1


cdef class Int32Column(DirectColumn):
    cdef int[:] cells

    cdef object attach(self, memory)
    cdef object load(self, Py_ssize_t position)
    cdef bint store(self, Py_ssize_t position, value) except -1


cdef class BoolColumn(DirectColumn):
    cdef unsigned char[:] cells

    cdef object attach(self, memory)
    cdef object load(self, Py_ssize_t position)
    cdef bint store(self, Py_ssize_t position, value) except -1


cdef class MemoryColumn(DirectColumn):
    cdef object cells

    cdef object attach(self, memory)
    cdef object load(self, Py_ssize_t position)
    cdef bint store(self, Py_ssize_t position, value) except -1


cdef bint _is_real(value) noexcept
