#define Py_BUILD_CORE_MODULE
#include "shortcut.h"

#include "numpy_handler.h"

#if PY_VERSION_HEX < 0x03100000 && __has_include(<internal/pycore_context.h>)

#include <internal/pycore_context.h>

/* Borrowed. NULL until the thread has set a variable. */
static PyObject *current_map(void)
{
    PyContext *context = (PyContext *)PyThreadState_Get()->context;
    return context ? (PyObject *)context->ctx_vars : NULL;
}

/* Takes over the reference to `map`, and returns the context's reference to the one before. */
static PyObject *swap_map(PyObject *map)
{
    PyThreadState *thread = PyThreadState_Get();
    PyContext *context = (PyContext *)thread->context;
    PyObject *before = (PyObject *)context->ctx_vars;
    context->ctx_vars = (PyHamtObject *)map;
    thread->context_ver++; /* each variable caches its value for one version */
    return before;
}

#else

#define current_map() NULL
#define swap_map(map) (map)

#endif

typedef struct {
    Shortcut *shortcut;
    PyObject *handler;
} Search;

/* Returns 1 if `object` is the handler or leads to it, and then has added the way to the path. */
static int find_path(PyObject *object, void *argument)
{
    Search *search = argument;
    Shortcut *self = search->shortcut;
    if (object == search->handler) {
        return 1;
    }
    bool is_node = !PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE) &&
                   strncmp(Py_TYPE(object)->tp_name, "hamt", 4) == 0;
    if (!is_node || self->path_length == LONGEST_PATH) {
        return 0;
    }
    self->path[self->path_length++] = object;
    int found = Py_TYPE(object)->tp_traverse(object, find_path, search);
    self->path_length -= !found;
    return found;
}

static PyObject *remembered_outside(const Shortcut *self)
{
    return self->weak_outside ? ((PyWeakReference *)self->weak_outside)->wr_object : Py_None;
}

static int enter_and_remember(Shortcut *self, PyObject *handler, PyObject *on_stale)
{
    shortcut_forget(self);
    self->outside = Py_XNewRef(current_map());
    if (self->outside && !(self->weak_outside = PyWeakref_NewRef(self->outside, on_stale))) {
        return -1;
    }
    bool is_unchanged = self->outside && self->outside == current_map(); /* by a finalizer */
    if (numpy_pin_error_state() < 0 || numpy_set_handler(handler) < 0) {
        return -1;
    }
    if (is_unchanged && find_path(current_map(), &(Search){self, handler})) {
        self->inside = Py_NewRef(current_map());
    }
    return 0;
}

int shortcut_enter(Shortcut *self, PyObject *handler, PyObject *on_stale)
{
    if (self->inside && remembered_outside(self) == current_map()) {
        self->outside = swap_map(Py_NewRef(self->inside));
    } else if (enter_and_remember(self, handler, on_stale) < 0) {
        shortcut_forget(self);
        return -1;
    }
    return 0;
}

bool shortcut_leave(Shortcut *self)
{
    if (!self->inside || self->inside != current_map()) {
        shortcut_forget(self);
        return false;
    }
    Py_DECREF(swap_map(self->outside));
    self->outside = NULL;
    return true;
}

bool shortcut_is_shared(const Shortcut *self)
{
    for (int step = 0; step < self->path_length; step++) {
        if (Py_REFCNT(self->path[step]) > 1) {
            return true;
        }
    }
    return false;
}

bool shortcut_is_stale(const Shortcut *self)
{
    return remembered_outside(self) == Py_None;
}

void shortcut_forget(Shortcut *self)
{
    /* Emptied first, since letting go of a variable's value can run any code. */
    Shortcut old = *self;
    *self = (Shortcut){0};
    Py_XDECREF(old.weak_outside);
    Py_XDECREF(old.outside);
    Py_XDECREF(old.inside);
}
