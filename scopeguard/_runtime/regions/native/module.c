/* The Python face of the arena. _arena.pyi describes it, and inert.py stands in for it. */
#include <Python.h>

#include "generation.h"
#include "heap.h"

#ifdef Py_GIL_DISABLED
#error "The arena relies on the GIL. The package works without it; regions are inert."
#endif

#if PY_VERSION_HEX < 0x030D0000
#define Py_IsFinalizing _Py_IsFinalizing
#endif

typedef struct {
    PyObject_HEAD
    Generation *generation;
    bool is_open;
} Region;

static PyTypeObject RegionType;
static bool is_enabled = true;

static PyObject *none_unless_failed(int status)
{
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

/* Imports NumPy, which is why it waits for the first region. */
static int connect_to_numpy(void)
{
    PyObject *finder = PyImport_ImportModule("scopeguard._runtime.regions.numpy_api");
    PyObject *found = finder ? PyObject_CallMethod(finder, "find", NULL) : NULL;
    PyObject *api, *error_state;
    int huge_pages, status = -1;
    if (found && PyArg_ParseTuple(found, "OOp", &api, &error_state, &huge_pages)) {
        heap_set_huge_pages(huge_pages);
        status = numpy_connect(api, error_state);
    }
    Py_XDECREF(found);
    Py_XDECREF(finder);
    return status;
}

static int open_region(Region *self)
{
    if (!is_enabled) {
        return 0;
    }
    if (!numpy_default_handler && connect_to_numpy() < 0) {
        if (!Py_IsFinalizing()) {
            return -1;
        }
        PyErr_Clear(); /* nothing can be imported any more, so the code runs without the arena */
        return 0;
    }
    if (self->is_open) {
        PyErr_SetString(PyExc_RuntimeError,
                        "this region is already open; call region() again to nest another");
        return -1;
    }
    int status = generation_open(&self->generation);
    self->is_open = status == 0;
    return status;
}

static int leave_region(Region *self)
{
    Generation *generation = self->generation;
    bool was_open = self->is_open;
    self->generation = NULL;
    self->is_open = false;
    int status = was_open ? generation_close(generation) : 0;
    if (generation) {
        generation_release(generation);
    }
    return status;
}

static PyObject *Region_enter(Region *self, PyObject *Py_UNUSED(ignored))
{
    return none_unless_failed(open_region(self));
}

static PyObject *Region_leave(Region *self, PyObject *Py_UNUSED(ignored))
{
    return none_unless_failed(leave_region(self));
}

static PyObject *Region_exit(Region *self, PyObject *const *Py_UNUSED(args),
                             Py_ssize_t Py_UNUSED(count))
{
    return none_unless_failed(leave_region(self));
}

static PyObject *Region_should_release(Region *self, PyObject *Py_UNUSED(ignored))
{
    if (!self->is_open || !generation_has_survivors(self->generation)) {
        Py_RETURN_FALSE;
    }
    PyFrameObject *caller = PyEval_GetFrame();
    return PyBool_FromLong(caller && Py_REFCNT(caller) == 1);
}

static PyObject *Region_suspend(Region *self, PyObject *Py_UNUSED(ignored))
{
    bool was_open = self->is_open;
    self->is_open = false;
    return none_unless_failed(was_open ? generation_suspend(self->generation) : 0);
}

/* Still open only if an interrupt came between enter_region() and its `try`. */
static void Region_dealloc(Region *self)
{
    if (self->generation) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        if (leave_region(self) < 0) {
            PyErr_WriteUnraisable(NULL);
        }
        PyErr_Restore(type, value, traceback);
    }
    Py_TYPE(self)->tp_free(self);
}

#define METHOD(name, function, flags) {name, (PyCFunction)(void (*)(void))function, flags, NULL}

static PyMethodDef Region_methods[] = {
    METHOD("__enter__", Region_enter, METH_NOARGS),
    METHOD("__exit__", Region_exit, METH_FASTCALL),
    METHOD("leave", Region_leave, METH_NOARGS),
    METHOD("should_release", Region_should_release, METH_NOARGS),
    METHOD("resume", Region_enter, METH_NOARGS),
    METHOD("suspend", Region_suspend, METH_NOARGS),
    {0},
};

static PyTypeObject RegionType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "scopeguard.rt.Region",
    .tp_basicsize = sizeof(Region),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)Region_dealloc,
    .tp_methods = Region_methods,
};

/* METH_FASTCALL, because the interpreter has a shortcut for such calls and none for METH_NOARGS. */
static PyObject *enter_region(PyObject *Py_UNUSED(module), PyObject *const *Py_UNUSED(args),
                              Py_ssize_t count)
{
    if (count) {
        return PyErr_Format(PyExc_TypeError, "enter_region() takes no arguments");
    }
    Region *region = PyObject_New(Region, &RegionType);
    if (!region) {
        return NULL;
    }
    region->generation = NULL;
    region->is_open = false;
    if (open_region(region) < 0) {
        Py_CLEAR(region);
    }
    return (PyObject *)region;
}

static PyObject *stats(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored))
{
    typedef unsigned long long Count;
    HeapStats heap = heap_stats();
    return Py_BuildValue("KKKKKK", (Count)generation_endings.rewinds,
                         (Count)generation_endings.retires, (Count)heap.live_bytes,
                         (Count)heap.idle_bytes, (Count)heap.cap_bytes, (Count)heap.allocations);
}

static PyObject *trim(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored))
{
    return PyLong_FromSize_t(heap_trim());
}

static PyObject *set_cap(PyObject *Py_UNUSED(module), PyObject *argument)
{
    size_t cap_bytes = PyLong_AsSize_t(argument);
    return PyErr_Occurred() ? NULL : PyLong_FromSize_t(heap_set_cap(cap_bytes));
}

static PyObject *set_enabled(PyObject *Py_UNUSED(module), PyObject *argument)
{
    bool was_enabled = is_enabled;
    is_enabled = argument == Py_True;
    return PyBool_FromLong(was_enabled);
}

static PyObject *start_poisoning(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored))
{
    heap_set_poison(true);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    METHOD("stats", stats, METH_NOARGS),
    METHOD("trim", trim, METH_NOARGS),
    METHOD("set_cap", set_cap, METH_O),
    METHOD("set_enabled", set_enabled, METH_O),
    METHOD("start_poisoning", start_poisoning, METH_NOARGS),
    {0},
};

static PyMethodDef enter_region_definition = METHOD("enter_region", enter_region, METH_FASTCALL);

/* Pickles of functions that use it then name scopeguard.rt, not this module. */
static int add_enter_region(PyObject *module)
{
    PyObject *home = PyUnicode_FromString("scopeguard.rt");
    PyObject *function = home ? PyCFunction_NewEx(&enter_region_definition, module, home) : NULL;
    int status = PyModule_AddObjectRef(module, "enter_region", function);
    Py_XDECREF(function);
    Py_XDECREF(home);
    return status;
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "scopeguard._runtime.regions._arena",
    .m_size = -1, /* one heap for the process, which outlives the module and every array */
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__arena(void)
{
    static bool started;
    if (!started && !(started = generation_start() == 0 && heap_start())) {
        return PyErr_NoMemory();
    }
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddType(module, &RegionType) < 0 || add_enter_region(module) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
