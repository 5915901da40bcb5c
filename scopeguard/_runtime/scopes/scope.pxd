cimport cython

from scopeguard._runtime.scopes.generators cimport GeneratorManager


# terminals.special in C, where it can use the type's method cache.
cdef extern from *:
    """
    static PyObject *native_special(PyObject *value, PyObject *name) {
        PyObject *found = _PyType_Lookup(Py_TYPE(value), name);
        if (found == NULL) Py_RETURN_NONE;
        Py_INCREF(found);
        descrgetfunc bind = Py_TYPE(found)->tp_descr_get;
        if (bind != NULL) Py_SETREF(found, bind(found, value, (PyObject *)Py_TYPE(value)));
        return found;
    }
    """
    object native_special(object value, object name)


cdef bint _COMPILED
cdef object _DECLARATION, _FILE_EXIT, _MethodType, _FunctionType


@cython.final
@cython.freelist(16)
cdef class Scope:
    cdef object value, terminal, enter, exit, entered_async
    cdef readonly object method
    cdef bint needs_async

    cpdef object close(self)
    cdef bint end_after(self, object kind, object error, object traceback) except -1


cdef object _special(object value, object name)

@cython.locals(scope=Scope)
cdef Scope _new_scope(object value, object terminal)

cpdef bint is_async_method(object method) except -1

@cython.locals(scope=Scope)
cpdef object manager(object value)

@cython.locals(generator=GeneratorManager)
cpdef object enter(object value)
