# The C form of lookups.py, which documents each lookup. No module is built from this file.

cdef extern from *:
    """
    static inline PyObject *sg_special(PyObject *value, PyObject *name) {
        PyObject *found = _PyType_Lookup(Py_TYPE(value), name);
        if (found == NULL) Py_RETURN_NONE;
        Py_INCREF(found);
        descrgetfunc bind = Py_TYPE(found)->tp_descr_get;
        if (bind != NULL) Py_SETREF(found, bind(found, value, (PyObject *)Py_TYPE(value)));
        return found;
    }

    static inline PyObject *sg_unbound(PyObject *value, PyObject *name) {
        PyObject *found = _PyType_Lookup(Py_TYPE(value), name);
        if (found == NULL || !PyType_HasFeature(Py_TYPE(found), Py_TPFLAGS_METHOD_DESCRIPTOR))
            Py_RETURN_NONE;
        return Py_NewRef(found);
    }

    static inline int sg_has_plain_method(PyObject *value, PyObject *name) {
        PyObject *found = _PyType_Lookup(Py_TYPE(value), name);
        return found != NULL && PyFunction_Check(found)
            && !(((PyCodeObject *)PyFunction_GET_CODE(found))->co_flags & CO_COROUTINE);
    }

    #define sg_uninterruptible(scope) Py_NewRef(scope)

    static inline int sg_defines(PyObject *value, PyObject *name) {
        PyObject *found = _PyType_Lookup(Py_TYPE(value), name);
        return found != NULL && found != Py_None;
    }

    static inline PyObject *sg_generator_behind(PyObject *callee, PyObject *acquire_code) {
        PyObject *function = PyMethod_Check(callee) ? PyMethod_GET_FUNCTION(callee) : callee;
        if (!PyFunction_Check(function) || PyFunction_GET_CODE(function) != acquire_code)
            Py_RETURN_NONE;
        PyObject *inner = PyCell_GET(PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(function), 0));
        if (function == callee) return Py_NewRef(inner);
        return PyMethod_New(inner, PyMethod_GET_SELF(callee));
    }
    """
    object special "sg_special" (object value, object name)
    object unbound "sg_unbound" (object value, object name)
    object uninterruptible "sg_uninterruptible" (object scope)
    bint defines "sg_defines" (object value, object name)
    bint has_plain_method "sg_has_plain_method" (object value, object name)
    object generator_behind "sg_generator_behind" (object callee, object acquire_code)
