#include "numpy_handler.h"

/* Places in NumPy's table of C functions, fixed since 1.22. */
enum { SET_HANDLER = 304, GET_HANDLER = 305, DEFAULT_HANDLER = 306 };

static PyObject *(*set_handler)(PyObject *);
static PyObject *(*get_handler)(void);
PyObject *numpy_default_handler;

int numpy_connect(PyObject *api_capsule)
{
    void **api = PyCapsule_GetPointer(api_capsule, NULL);
    if (!api) {
        return -1;
    }
    set_handler = (PyObject * (*)(PyObject *)) api[SET_HANDLER];
    get_handler = (PyObject * (*)(void)) api[GET_HANDLER];
    numpy_default_handler = Py_NewRef(*(PyObject **)api[DEFAULT_HANDLER]);
    return 0;
}

PyObject *numpy_current_handler(void)
{
    return get_handler();
}

int numpy_set_handler(PyObject *handler)
{
    /* CPython 3.11 can collect garbage in the middle of setting a context variable, and crashes
     * if a finalizer then sets another. */
    int was_collecting = PyGC_Disable();
    PyObject *replaced = set_handler(handler);
    if (was_collecting) {
        PyGC_Enable();
    }
    Py_XDECREF(replaced);
    return replaced ? 0 : -1;
}
