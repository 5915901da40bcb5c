/* The part of reading.py that runs for nearly every node. It raises TypeError to decline. */
#include "module.h"

enum { MOST_OPERANDS = 16 };

static PyObject *pending, *scalar_types, *integer_types, *metadata_name;

static PyObject *refuse(void)
{
    PyErr_SetNone(PyExc_TypeError);
    return NULL;
}

static bool is_among(PyObject *types, PyObject *object)
{
    /* A metaclass could run code when its class is hashed. */
    return PyType_CheckExact(Py_TYPE(object)) &&
           PySet_Contains(types, (PyObject *)Py_TYPE(object)) > 0;
}

static bool is_numeric_array(PyObject *object)
{
    PyArrayObject *array = (PyArrayObject *)object;
    if (!is_plain_array(object) || !itemsize_of(array) ||
        !PyArray_ISNBO(PyArray_DESCR(array)->byteorder) ||
        !PyArray_CHKFLAGS(array, NPY_ARRAY_ALIGNED)) {
        return false;
    }
    PyObject *metadata = PyObject_GetAttr((PyObject *)PyArray_DESCR(array), metadata_name);
    Py_XDECREF(metadata);
    return metadata == Py_None;
}

static bool has_axes(PyObject *object)
{
    return is_plain_array(object) && PyArray_NDIM((PyArrayObject *)object) > 0;
}

static PyObject *has_array(PyObject *Py_UNUSED(module), PyObject *const *operands, Py_ssize_t count)
{
    bool found = false;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *operand = operands[i];
        if (operand != pending && !is_numeric_array(operand) && !is_among(scalar_types, operand)) {
            return refuse();
        }
        found |= operand == pending || has_axes(operand);
    }
    return PyBool_FromLong(found);
}

static PyObject *operate(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    PyObject *found = count ? has_array(module, arguments + 1, count - 1) : refuse();
    if (!found) {
        return NULL;
    }
    Py_DECREF(found);
    return found == Py_True ? Py_NewRef(pending)
                            : PyObject_Vectorcall(arguments[0], arguments + 1, count - 1, NULL);
}

static bool is_bound(PyObject *object)
{
    return object == Py_None || is_among(integer_types, object);
}

static bool is_basic_index(PyObject *index)
{
    if (PySlice_Check(index)) {
        PySliceObject *slice = (PySliceObject *)index;
        return is_bound(slice->start) && is_bound(slice->stop) && is_bound(slice->step);
    }
    return index == Py_Ellipsis || is_bound(index);
}

static bool is_plain_lookup(PyObject *owner, PyObject *index)
{
    if (PyDict_CheckExact(owner)) {
        return PyUnicode_CheckExact(index) || PyLong_CheckExact(index);
    }
    if (PyTuple_CheckExact(owner) || PyList_CheckExact(owner)) {
        return is_among(integer_types, index);
    }
    if (!is_plain_array(owner) || !PyTuple_CheckExact(index)) {
        return is_plain_array(owner) && is_basic_index(index);
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(index); i++) {
        if (!is_basic_index(PyTuple_GET_ITEM(index, i))) {
            return false;
        }
    }
    return true;
}

static PyObject *plain_item(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                            Py_ssize_t count)
{
    return count == 2 && is_plain_lookup(arguments[0], arguments[1])
               ? PyObject_GetItem(arguments[0], arguments[1])
               : refuse();
}

/* Borrowed, or NULL with an exception set. */
static PyObject *value_at(PyObject *values, PyObject *indexes, Py_ssize_t position)
{
    PyObject *index = PyTuple_GetItem(indexes, position);
    return index ? PyList_GetItem(values, PyLong_AsSsize_t(index)) : NULL;
}

static bool read_step(PyObject *values, PyObject *step)
{
    Py_ssize_t count = PyTuple_Size(step) - 2;
    if (count < 0 || count > MOST_OPERANDS) {
        return refuse();
    }
    PyObject *operands[MOST_OPERANDS];
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!(operands[i] = value_at(values, step, i + 2))) {
            return false;
        }
    }
    PyObject *value = PyObject_Vectorcall(PyTuple_GET_ITEM(step, 1), operands, count, NULL);
    return value && !PyList_SetItem(values, PyLong_AsSsize_t(PyTuple_GET_ITEM(step, 0)), value);
}

static PyObject *read_steps(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *values, *steps;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyList_Type, &values, &PyTuple_Type, &steps)) {
        return NULL;
    }
    long pending_count = 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(steps); i++) {
        if (!read_step(values, PyTuple_GET_ITEM(steps, i))) {
            return NULL;
        }
        pending_count += value_at(values, PyTuple_GET_ITEM(steps, i), 0) == pending;
    }
    return PyLong_FromLong(pending_count);
}

static bool have_one_shape(PyArrayObject *a, PyArrayObject *b)
{
    return PyArray_NDIM(a) == PyArray_NDIM(b) &&
           !memcmp(PyArray_DIMS(a), PyArray_DIMS(b), PyArray_NDIM(a) * sizeof(npy_intp));
}

/* Borrowed. None unless all the arrays with axes have one shape, in C order. */
static PyObject *model_array(PyObject *values, PyObject *indexes)
{
    PyArrayObject *model = NULL;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(indexes); i++) {
        PyObject *value = value_at(values, indexes, i);
        if (!value) {
            return NULL;
        }
        if (has_axes(value)) {
            PyArrayObject *array = (PyArrayObject *)value;
            model = model ? model : array;
            if (!PyArray_IS_C_CONTIGUOUS(array) || !have_one_shape(array, model)) {
                return Py_None;
            }
        }
    }
    return model ? (PyObject *)model : Py_None;
}

static PyObject *describe_value(PyObject *value, bool with_layout)
{
    if (!is_plain_array(value)) {
        /* A sequence is here only for its length, and hashing it could fail or run code. */
        bool is_sequence = PyList_CheckExact(value) || PyTuple_CheckExact(value);
        bool counts_by_type = is_sequence || is_among(scalar_types, value);
        return Py_NewRef(counts_by_type ? (PyObject *)Py_TYPE(value) : value);
    }
    PyArrayObject *array = (PyArrayObject *)value;
    int axes = PyArray_NDIM(array), described = with_layout ? axes : 0;
    npy_intp words[2 + 2 * described];
    words[0] = PyArray_TYPE(array);
    words[1] = axes;
    for (int axis = 0; axis < described; axis++) {
        words[2 + 2 * axis] = PyArray_DIM(array, axis);
        words[3 + 2 * axis] = PyArray_STRIDE(array, axis);
    }
    return PyBytes_FromStringAndSize((char *)words, (2 + 2 * described) * sizeof(npy_intp));
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *values, *indexes;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyList_Type, &values, &PyTuple_Type, &indexes)) {
        return NULL;
    }
    PyObject *model = model_array(values, indexes);
    PyObject *kinds = model ? PyTuple_New(PyTuple_GET_SIZE(indexes)) : NULL;
    for (Py_ssize_t i = 0; kinds && i < PyTuple_GET_SIZE(indexes); i++) {
        PyObject *value = value_at(values, indexes, i);
        PyObject *kind = value ? describe_value(value, model == Py_None) : NULL;
        if (!kind || PyTuple_SetItem(kinds, i, kind) < 0) {
            Py_CLEAR(kinds);
        }
    }
    return kinds ? Py_BuildValue("NO", kinds, model) : NULL;
}

static PyObject *know_types(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *marker, *array, *scalars, *integers;
    if (!PyArg_ParseTuple(arguments, "OO!O!O!", &marker, &PyType_Type, &array, &PyFrozenSet_Type,
                          &scalars, &PyFrozenSet_Type, &integers) ||
        !(metadata_name = PyUnicode_InternFromString("metadata"))) {
        return NULL;
    }
    Py_XSETREF(pending, Py_NewRef(marker));
    Py_XSETREF(array_type, (PyTypeObject *)Py_NewRef(array));
    Py_XSETREF(scalar_types, Py_NewRef(scalars));
    Py_XSETREF(integer_types, Py_NewRef(integers));
    Py_RETURN_NONE;
}

PyMethodDef reading_functions[] = {
    METHOD(know_types, METH_VARARGS), METHOD(has_array, METH_FASTCALL),
    METHOD(operate, METH_FASTCALL),   METHOD(plain_item, METH_FASTCALL),
    METHOD(read_steps, METH_VARARGS), METHOD(describe, METH_VARARGS),
    {0},
};
