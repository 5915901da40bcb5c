#include "numpy_handler.h"

/* Places in NumPy's table of C functions, fixed since 1.22. */
enum { SET_HANDLER = 304, GET_HANDLER = 305, DEFAULT_HANDLER = 306 };

static PyObject *(*set_handler)(PyObject *);
static PyObject *(*get_handler)(void);
static PyObject *error_state; /* or NULL */
PyObject *numpy_default_handler;

int numpy_connect(PyObject *api_capsule, PyObject *error_state_variable)
{
    void **api = PyCapsule_GetPointer(api_capsule, NULL);
    if (!api) {
        return -1;
    }
    error_state = error_state_variable == Py_None ? NULL : Py_NewRef(error_state_variable);
    set_handler = (PyObject * (*)(PyObject *)) api[SET_HANDLER];
    get_handler = (PyObject * (*)(void)) api[GET_HANDLER];
    numpy_default_handler = Py_NewRef(*(PyObject **)api[DEFAULT_HANDLER]);
    return 0;
}

PyObject *numpy_current_handler(void)
{
    return get_handler();
}

/* CPython 3.11 can collect garbage in the middle of setting a context variable, and crashes if a
 * finalizer then sets another. So collection is paused for each of these. */
static int finish_setting(PyObject *result, int was_collecting)
{
    if (was_collecting) {
        PyGC_Enable();
    }
    Py_XDECREF(result);
    return result ? 0 : -1;
}

int numpy_set_handler(PyObject *handler)
{
    int was_collecting = PyGC_Disable();
    return finish_setting(set_handler(handler), was_collecting);
}

int numpy_pin_error_state(void)
{
    if (!error_state) {
        return 0;
    }
    PyObject *value;
    if (PyContextVar_Get(error_state, Py_None, &value) < 0) {
        return -1;
    }
    bool is_set = value != Py_None;
    Py_DECREF(value);
    if (is_set) {
        return 0;
    }
    if (PyContextVar_Get(error_state, NULL, &value) < 0) {
        return -1;
    }
    int was_collecting = PyGC_Disable();
    int status = finish_setting(PyContextVar_Set(error_state, value), was_collecting);
    Py_DECREF(value);
    return status;
}
