from scopeguard._runtime.watching.c_native cimport *

cdef dict GENERATORS
cdef tuple USER_DICT
cdef object MappingView

cdef loaded_class(str module, str name)
cdef wrapper_behind(generator)
cdef data_of(wrapper)
cdef bint is_backward(generator) except -1
cdef Py_ssize_t generator_position(generator) except -2
cdef bint passes_on(method) except -1
cdef element_behind(iterator)
