/* Looks at operands without running any of the user's code. */
#include "module.h"

static bool is_plain_descriptor(PyObject *found)
{
    const char *name = Py_TYPE(found)->tp_name;
    bool is_builtin = !PyType_HasFeature(Py_TYPE(found), Py_TPFLAGS_HEAPTYPE) ||
                      PyType_HasFeature(Py_TYPE(found), Py_TPFLAGS_IMMUTABLETYPE);
    return Py_IS_TYPE(found, &PyMemberDescr_Type) ||
           (is_builtin && (strcmp(name, "collections._tuplegetter") == 0 ||
                           strcmp(name, "_collections._tuplegetter") == 0));
}

/* Borrowed or NULL for a module or a class, whose attributes are simply stored. */
static PyObject *stored_attribute(PyObject *object, PyObject *name)
{
    if (_PyType_Lookup(Py_TYPE(object), name)) {
        return NULL;
    }
    if (PyModule_CheckExact(object)) {
        return PyDict_GetItem(PyModule_GetDict(object), name);
    }
    PyObject *found = _PyType_Lookup((PyTypeObject *)object, name);
    return found && !Py_TYPE(found)->tp_descr_get ? found : NULL;
}

static PyObject *plain_attribute(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                                 Py_ssize_t count)
{
    if (count != 2 || !PyUnicode_CheckExact(arguments[1])) {
        return PyErr_Format(PyExc_TypeError, "plain_attribute() takes an object and a name");
    }
    PyObject *object = arguments[0], *name = arguments[1];
    if (PyModule_CheckExact(object) || PyType_CheckExact(object)) {
        PyObject *found = stored_attribute(object, name);
        if (found) {
            return Py_NewRef(found);
        }
    } else if (Py_TYPE(object)->tp_getattro == PyObject_GenericGetAttr) {
        PyObject *found = _PyType_Lookup(Py_TYPE(object), name);
        if (!found || !Py_TYPE(found)->tp_descr_get || is_plain_descriptor(found)) {
            return PyObject_GenericGetAttr(object, name);
        }
    }
    PyErr_SetObject(PyExc_AttributeError, name);
    return NULL;
}

typedef struct {
    char *first, *last;
} Extent;

static Extent extent_of(PyArrayObject *array)
{
    Extent extent = {PyArray_BYTES(array), PyArray_BYTES(array) + itemsize_of(array) - 1};
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
        npy_intp reach = (PyArray_DIM(array, axis) - 1) * PyArray_STRIDE(array, axis);
        *(reach < 0 ? &extent.first : &extent.last) += reach;
    }
    return extent;
}

static bool is_same_view(PyArrayObject *a, PyArrayObject *b)
{
    size_t bytes = PyArray_NDIM(a) * sizeof(npy_intp);
    return PyArray_DATA(a) == PyArray_DATA(b) && PyArray_TYPE(a) == PyArray_TYPE(b) &&
           PyArray_NDIM(a) == PyArray_NDIM(b) && !memcmp(PyArray_DIMS(a), PyArray_DIMS(b), bytes) &&
           !memcmp(PyArray_STRIDES(a), PyArray_STRIDES(b), bytes);
}

/* Memory that NumPy did not allocate may be mapped at a second address too. */
static bool is_numpys_memory(PyArrayObject *array)
{
    PyObject *base = PyArray_BASE(array);
    PyArrayObject *owner = base && is_plain_array(base) ? (PyArrayObject *)base : array;
    return PyArray_CHKFLAGS(owner, NPY_ARRAY_OWNDATA);
}

enum { APART, SAME_ELEMENTS, SHIFTED };

static PyObject *overlap(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyArrayObject *target;
    PyObject *others;
    if (!PyArg_ParseTuple(arguments, "O!O!", array_type, &target, &PyList_Type, &others)) {
        return NULL;
    }
    Extent written = extent_of(target);
    long worst = is_numpys_memory(target) ? APART : SHIFTED;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(others) && worst != SHIFTED; i++) {
        PyArrayObject *other = (PyArrayObject *)PyList_GET_ITEM(others, i);
        if (is_plain_array((PyObject *)other)) {
            Extent read = extent_of(other);
            bool is_extent_known = itemsize_of(other);
            if (!is_extent_known || (read.first <= written.last && written.first <= read.last)) {
                worst = is_same_view(target, other) ? SAME_ELEMENTS : SHIFTED;
            }
        }
    }
    return PyLong_FromLong(worst);
}

static PyObject *is_writeable(PyObject *Py_UNUSED(module), PyObject *object)
{
    const unsigned warns_on_write = 1u << 31; /* set by `broadcast_arrays` */
    unsigned flags = is_plain_array(object) ? PyArray_FLAGS((PyArrayObject *)object) : 0;
    return PyBool_FromLong((flags & (NPY_ARRAY_WRITEABLE | warns_on_write)) == NPY_ARRAY_WRITEABLE);
}

PyMethodDef operand_functions[] = {
    METHOD(plain_attribute, METH_FASTCALL),
    METHOD(overlap, METH_VARARGS),
    METHOD(is_writeable, METH_O),
    {0},
};
