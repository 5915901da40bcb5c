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

static int is_same(PyObject *object, void *other)
{
    return object == other;
}

/* Maps made from this one copy its root but share deeper nodes. Only a handler in the root gains
 * a reference from them, and that is how we learn of tasks that still have it. */
static bool has_in_root(PyObject *map, PyObject *handler)
{
    PyObject *root = (PyObject *)((PyHamtObject *)map)->h_root;
    return Py_TYPE(root)->tp_traverse(root, is_same, handler);
}

#else

#define current_map() NULL
#define swap_map(map) (map)
#define has_in_root(map, handler) false

#endif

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
    if (numpy_set_handler(handler) < 0) {
        return -1;
    }
    if (is_unchanged && has_in_root(current_map(), handler)) {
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
    return self->inside && Py_REFCNT(self->inside) > 1;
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
