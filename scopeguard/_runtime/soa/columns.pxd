cimport cython

from scopeguard._runtime.soa cimport c_cells as cells

cdef object _NUMPY_INDEX, _NUMPY_FLOAT


cdef class LoanState:
    cdef public bint live


cdef class Column:
    cdef object rows, name, updating
    cdef bint in_place

    cdef object load_by_row(self, index)
    cdef object store_by_row(self, index, value)


@cython.final
cdef class DirectColumn(Column):
    cdef object memory
    cdef Py_ssize_t count
    cdef LoanState loan
    cdef bint writable

    cdef object attach(self, memory, loan)
    @cython.locals(position=Py_ssize_t)
    cdef inline Py_ssize_t position(self, index) except? -2
    cdef inline bint store(self, Py_ssize_t position, value) except -1


@cython.locals(column=DirectColumn)
cpdef Column view_column(view, name, in_place, array, loan)
