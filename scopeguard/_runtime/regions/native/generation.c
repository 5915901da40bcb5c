#include "generation.h"

#include "heap.h"
#include "shortcut.h"
#include "system.h"

/* NumPy's own cache of small blocks is faster than the heap. */
#define SMALLEST_ARRAY ((size_t)1024)
/* From here on calloc maps fresh pages, which cost nothing until they are touched. */
#define LARGEST_ZEROED ((size_t)32 << 20)
#define LARGEST_CLEARED_WITH_GIL ((size_t)128 << 10)
#define MOST_SPARES 64

struct Generation {
    Handler handler;
    PyObject *capsule;      /* borrowed: it owns this struct */
    PyObject *base_capsule; /* the handler outside all regions, for what the heap does not take */
    Allocator base;
    PyObject *outer; /* the handler to go back to */
    PyObject *inner; /* while suspended: a handler that was set inside */
    Shortcut shortcut;
    bool is_open;
    uint64_t serial;   /* tags the blocks of this opening, since the struct is reused */
    size_t live;       /* how many of those are alive */
    Py_ssize_t arrays; /* live allocations of any opening, the base's included */
};

Endings generation_endings;

static Generation *spares[MOST_SPARES];
static size_t spare_count;
static PyObject *on_stale_shortcut;

/* The handler. NumPy holds the GIL for all but realloc. */

static void *from_heap(Generation *self, size_t size, size_t *dirty)
{
    void *data = self->is_open ? heap_allocate(size, self->serial, dirty) : NULL;
    self->live += data != NULL;
    return data;
}

/* When the base fails, it may be our idle memory that is in its way. */
#define FROM_BASE(data, function, ...)                                        \
    do {                                                                      \
        if (!(data = self->base.function(self->base.context, __VA_ARGS__))) { \
            heap_make_room();                                                 \
            data = self->base.function(self->base.context, __VA_ARGS__);      \
        }                                                                     \
    } while (0)

static Py_NO_INLINE void *allocate(Generation *self, size_t size)
{
    size_t dirty;
    void *data = from_heap(self, size, &dirty);
    if (!data) {
        FROM_BASE(data, malloc, size);
    }
    self->arrays += data != NULL;
    return data;
}

static void *handle_malloc(void *context, size_t size)
{
    Generation *self = context;
    if (size >= SMALLEST_ARRAY) {
        return allocate(self, size);
    }
    self->arrays++;
    return self->base.malloc(self->base.context, size);
}

static void clear(void *data, size_t size)
{
    PyThreadState *thread = size > LARGEST_CLEARED_WITH_GIL ? PyEval_SaveThread() : NULL;
    system_clear(data, size);
    if (thread) {
        PyEval_RestoreThread(thread);
    }
}

static void *handle_calloc(void *context, size_t count, size_t item_size)
{
    Generation *self = context;
    size_t size, dirty;
    bool suits_heap = !__builtin_mul_overflow(count, item_size, &size) && size >= SMALLEST_ARRAY &&
                      size < LARGEST_ZEROED;
    void *data = suits_heap ? from_heap(self, size, &dirty) : NULL;
    if (data) {
        clear(data, dirty);
    } else {
        FROM_BASE(data, calloc, count, item_size);
    }
    self->arrays += data != NULL;
    return data;
}

static Py_NO_INLINE void release(Generation *self, void *data, size_t size)
{
    uint64_t serial;
    if (heap_free(data, &serial)) {
        self->live -= serial == self->serial;
    } else {
        self->base.free(self->base.context, data, size);
    }
}

/* `size` can be wrong, so it is only passed on. */
static void handle_free(void *context, void *data, size_t size)
{
    Generation *self = context;
    self->arrays -= data != NULL;
    if (heap_may_own(data)) {
        release(self, data, size);
    } else {
        self->base.free(self->base.context, data, size);
    }
}

/* For an array that has outgrown the heap. The system's realloc can move it without copying. */
static void *move_to_base(Generation *self, void *data, size_t size)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    void *moved;
    FROM_BASE(moved, malloc, size);
    if (moved) {
        memcpy(moved, data, heap_size_of(data));
        release(self, data, 0);
    }
    PyGILState_Release(gil);
    return moved;
}

static void *handle_realloc(void *context, void *data, size_t size)
{
    Generation *self = context;
    void *resized;
    if (heap_owns(data)) {
        resized = heap_resize(data, size);
        return resized ? resized : move_to_base(self, data, size);
    }
    FROM_BASE(resized, realloc, data, size);
    return resized;
}

/* Making and reusing generations */

static void destroy(PyObject *capsule)
{
    Generation *self = PyCapsule_GetPointer(capsule, HANDLER_CAPSULE_NAME);
    Py_DECREF(self->outer);
    Py_DECREF(self->base_capsule);
    PyMem_Free(self);
}

static Generation *as_generation(PyObject *handler)
{
    if (handler == numpy_default_handler || PyCapsule_GetDestructor(handler) != destroy) {
        return NULL;
    }
    return PyCapsule_GetPointer(handler, HANDLER_CAPSULE_NAME);
}

static Generation *create(PyObject *base_capsule)
{
    Handler *base = PyCapsule_GetPointer(base_capsule, HANDLER_CAPSULE_NAME);
    if (!base) {
        return NULL;
    }
    Generation *self = PyMem_Malloc(sizeof(Generation));
    if (!self) {
        PyErr_NoMemory();
        return NULL;
    }
    *self = (Generation){
        .handler = {"scopeguard_region", 1,
                    {self, handle_malloc, handle_calloc, handle_realloc, handle_free}},
        .capsule = PyCapsule_New(self, HANDLER_CAPSULE_NAME, destroy),
        .base = base->allocator,
    };
    if (!self->capsule) {
        PyMem_Free(self);
        return NULL;
    }
    self->base_capsule = Py_NewRef(base_capsule);
    self->outer = Py_NewRef(base_capsule);
    return self;
}

static Generation *acquire(PyObject *current)
{
    Generation *outer = as_generation(current);
    PyObject *base = outer ? outer->base_capsule : current;
    return base == numpy_default_handler && spare_count ? spares[--spare_count] : create(base);
}

/* A task that outlives the region has the capsule in its context, and must not find it reopened
 * for someone else. Surviving arrays may share it: their blocks have an older serial. */
static bool is_held_only_by_arrays(const Generation *self)
{
    Py_ssize_t our_own = 1 + (self->shortcut.inside != NULL);
    return Py_REFCNT(self->capsule) == our_own + self->arrays &&
           !shortcut_is_shared(&self->shortcut);
}

void generation_release(Generation *self)
{
    Py_CLEAR(self->inner);
    if (self->base_capsule == numpy_default_handler && is_held_only_by_arrays(self)) {
        Py_SETREF(self->outer, Py_NewRef(self->base_capsule));
        if (spare_count < MOST_SPARES) {
            spares[spare_count++] = self;
            return;
        }
    }
    shortcut_forget(&self->shortcut);
    Py_DECREF(self->capsule);
}

static PyObject *forget_stale_shortcuts(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(reference))
{
    for (size_t index = 0; index < spare_count; index++) {
        if (shortcut_is_stale(&spares[index]->shortcut)) {
            shortcut_forget(&spares[index]->shortcut);
        }
    }
    Py_RETURN_NONE;
}

int generation_start(void)
{
    static PyMethodDef method = {"forget_stale_shortcuts", forget_stale_shortcuts, METH_O, NULL};
    on_stale_shortcut = PyCFunction_New(&method, NULL);
    return on_stale_shortcut ? 0 : -1;
}

/* Opening and closing */

static int make_current(Generation *self)
{
    if (!self->inner) {
        return shortcut_enter(&self->shortcut, self->capsule, on_stale_shortcut);
    }
    int status = numpy_set_handler(self->inner);
    Py_CLEAR(self->inner);
    return status;
}

int generation_open(Generation **generation)
{
    PyObject *current = numpy_current_handler();
    if (!current) {
        return -1;
    }
    Generation *self = *generation = *generation ? *generation : acquire(current);
    if (!self || make_current(self) < 0) {
        Py_DECREF(current);
        return -1;
    }
    self->is_open = true;
    self->serial++;
    self->live = 0;
    Py_SETREF(self->outer, current);
    return 0;
}

/* Passes over generations that have ended: one left out of order, or inherited by a task. */
static PyObject *first_open(PyObject *handler)
{
    Generation *generation;
    while ((generation = as_generation(handler)) && !generation->is_open) {
        handler = generation->outer;
    }
    return handler;
}

bool generation_has_survivors(const Generation *self)
{
    return self->live > 0;
}

static void end(Generation *self)
{
    if (generation_has_survivors(self)) {
        generation_endings.retires++;
    } else {
        generation_endings.rewinds++;
    }
    if (heap_has_much_idle) {
        heap_offer_idle();
    }
    /* A generator can be resumed from a task that it started, and so be its own outer. */
    PyObject *outer = first_open(self->outer);
    outer = outer == self->capsule ? self->base_capsule : outer;
    self->is_open = false;
    if (outer != self->outer) {
        Py_SETREF(self->outer, Py_NewRef(outer));
        shortcut_forget(&self->shortcut);
    }
}

int generation_close(Generation *self)
{
    end(self);
    if (shortcut_leave(&self->shortcut)) {
        return 0;
    }
    PyObject *current = numpy_current_handler();
    if (!current) {
        return -1;
    }
    int status = current == self->capsule ? numpy_set_handler(self->outer) : 0;
    Py_DECREF(current);
    return status;
}

int generation_suspend(Generation *self)
{
    end(self);
    shortcut_forget(&self->shortcut);
    self->inner = numpy_current_handler();
    return self->inner ? numpy_set_handler(self->outer) : -1;
}
