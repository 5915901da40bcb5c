/* What the files that face Python share. _native.pyi describes each function. */
#pragma once

#include <Python.h>
#include <stdbool.h>

/* Only the layout of an array is used, and no function of NumPy's, so NumPy is never imported. */
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/ndarraytypes.h>

#define METHOD(name, flags) {#name, (PyCFunction)(void (*)(void))name, flags, NULL}

/* NULL until `attach`. */
extern PyTypeObject *array_type;

static inline bool is_plain_array(PyObject *object)
{
    return Py_TYPE(object) == array_type;
}

static inline npy_intp size_of(PyArrayObject *array)
{
    npy_intp size = 1;
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
        size *= PyArray_DIM(array, axis);
    }
    return size;
}

extern PyMethodDef gate_functions[], generated_functions[], operand_functions[];
extern PyTypeObject ProgramType;
