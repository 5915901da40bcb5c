cimport cython

from scopeguard._runtime.scopes.generators cimport new_manager


# Faster twins of lookups in terminals.py, which read what Python can reach only by attribute.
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

    static int native_has_plain_method(PyObject *value, PyObject *name) {
        PyObject *found = _PyType_Lookup(Py_TYPE(value), name);
        return found != NULL && PyFunction_Check(found)
            && !(((PyCodeObject *)PyFunction_GET_CODE(found))->co_flags & CO_COROUTINE);
    }

    static int native_defines(PyObject *value, PyObject *name) {
        PyObject *found = _PyType_Lookup(Py_TYPE(value), name);
        return found != NULL && found != Py_None;
    }

    static PyObject *native_generator_behind(PyObject *callee, PyObject *acquire_code) {
        PyObject *function = PyMethod_Check(callee) ? PyMethod_GET_FUNCTION(callee) : callee;
        if (!PyFunction_Check(function) || PyFunction_GET_CODE(function) != acquire_code)
            Py_RETURN_NONE;
        PyObject *inner = PyCell_GET(PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(function), 0));
        if (function == callee) return Py_NewRef(inner);
        return PyMethod_New(inner, PyMethod_GET_SELF(callee));
    }
    """
    object native_special(object value, object name)
    bint native_defines(object value, object name)
    bint native_has_plain_method(object value, object name)
    object native_generator_behind(object callee, object acquire_code)


cdef bint _COMPILED
cdef object _ACQUIRE_CODE, _CLOSE, _DECLARATION, _FILE_EXIT, _NO_MORE_STEPS


@cython.final
cdef class Scope:
    cdef object value, terminal, enter, exit, entered_async
    cdef readonly object method
    cdef bint needs_async

    cpdef object close(self)
    cdef bint end_after(self, object kind, object error, object traceback) except -1


@cython.final
cdef class Steps:
    cdef object function
    cdef Scope scope
    cdef bint is_entered


cdef object _special(object value, object name)
cdef bint _defines(object value, object name) except -1

@cython.locals(scope=Scope)
cdef Scope _new_scope(object value, object terminal)

@cython.locals(steps=Steps)
cpdef object generator_of(object function)

@cython.locals(steps=Steps, scope=Scope)
cpdef object throw_into(object generator, object error)
