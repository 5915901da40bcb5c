cimport cython


cdef object _FINISHED


@cython.final
@cython.freelist(16)
cdef class GeneratorManager:
    cdef object generator, function, args, kwargs
    cdef object __weakref__

    cdef object start(self)
    cpdef object close(self)
    cdef bint throw(self, object error, object traceback) except -1


@cython.locals(manager=GeneratorManager)
cdef GeneratorManager _new_manager(object function, tuple args, dict kwargs)
