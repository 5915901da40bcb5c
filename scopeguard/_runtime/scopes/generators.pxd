cimport cython


cdef object _FINISHED


@cython.final
cdef class GeneratorManager:
    cdef object generator, function, args, kwargs
    cdef object __weakref__

    cdef bint throw(self, object error, object traceback) except -1


@cython.locals(manager=GeneratorManager)
cpdef object new_manager(object generator, object function, object args, object kwargs)
