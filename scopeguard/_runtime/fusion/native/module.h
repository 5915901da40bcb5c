/* What the files that face Python share. _native.pyi describes each function. */
#pragma once

#include <Python.h>
#include <stdbool.h>

/* Only the layout of an array is used, and no function of NumPy's, so NumPy is never imported. */
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/ndarraytypes.h>

#define METHOD(name, flags) {#name, (PyCFunction)(void (*)(void))name, flags, NULL}

/* NULL until `know_types`. */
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

/* 0 for a type that is never fused. */
static inline npy_intp itemsize_of(PyArrayObject *array)
{
    static const npy_intp sizes[] = {
        [NPY_BOOL] = 1, [NPY_BYTE] = 1, [NPY_UBYTE] = 1, [NPY_SHORT] = 2, [NPY_USHORT] = 2,
        [NPY_INT] = 4, [NPY_UINT] = 4, [NPY_LONG] = sizeof(long), [NPY_ULONG] = sizeof(long),
        [NPY_FLOAT] = 4, [NPY_DOUBLE] = 8, [NPY_CFLOAT] = 8, [NPY_CDOUBLE] = 16,
    };
    int type = PyArray_TYPE(array);
    return 0 <= type && type <= NPY_CDOUBLE ? sizes[type] : 0;
}

extern PyMethodDef gate_functions[], generated_functions[], operand_functions[],
    reading_functions[];
