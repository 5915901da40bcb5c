/* `fuse` and `fused`, which generated code calls. Most calls have no large array and must cost next
 * to nothing, so this file decides which of them are worth an attempt in Python. */
#include "module.h"

#include <time.h>

#ifndef CLOCK_MONOTONIC_COARSE
#define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
#endif

enum {
    FREE_DECLINES = 4,  /* after these, each one doubles the number of calls that are skipped */
    MOST_DOUBLINGS = 14,
    PAUSE_MS = 100,     /* no site is skipped for longer than this */
    RECENT_SITES = 512,
    MONITORING_TOOLS = 6,
    PROFILER_TOOL = 2,
};

typedef struct {
    PyObject *text;
    int declines; /* in a row */
    int calls_to_skip;
    long long declined_at_ms;
    npy_intp declined_size; /* of the largest argument then */
    bool saw_only_scalars;
} Site;

/* Results between `fuse` and `fused`. A signal handler or another thread may run in that gap. */
typedef struct Waiting {
    void *frame;
    PyObject *results;
    struct Waiting *next;
} Waiting;

PyTypeObject *array_type;
static PyObject *attempt, *sites;
static Site *recent_sites[RECENT_SITES];
static Waiting *waiting;
static npy_intp large_size;
static bool is_enabled = true, is_eager;
static unsigned long long fused_count, declined_count;

static long long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Sites are shared by equal texts, and never freed. */
static Site *look_up_site(PyObject *text)
{
    if (!PyUnicode_CheckExact(text)) {
        PyErr_SetString(PyExc_TypeError, "fuse() takes the text of a kernel first");
        return NULL;
    }
    if (!sites && !(sites = PyDict_New())) {
        return NULL;
    }
    PyObject *known = PyDict_GetItem(sites, text);
    if (known) {
        return PyLong_AsVoidPtr(known);
    }
    Site *site = PyMem_Calloc(1, sizeof(Site));
    PyObject *address = site ? PyLong_FromVoidPtr(site) : PyErr_NoMemory();
    if (!address || PyDict_SetItem(sites, text, address) < 0) {
        PyMem_Free(site);
        site = NULL;
    }
    Py_XDECREF(address);
    return site;
}

static Site *site_of(PyObject *text)
{
    Site **recent = &recent_sites[(uintptr_t)text / 16 % RECENT_SITES];
    if (*recent && (*recent)->text == text) {
        return *recent;
    }
    Site *site = look_up_site(text);
    if (site) {
        Py_XSETREF(site->text, Py_NewRef(text));
        *recent = site;
    }
    return site;
}

static npy_intp largest_size(PyObject *const *arguments, Py_ssize_t count)
{
    npy_intp largest = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (is_plain_array(arguments[i])) {
            npy_intp size = size_of((PyArrayObject *)arguments[i]);
            largest = size > largest ? size : largest;
        }
    }
    return largest;
}

static bool should_skip(Site *site, npy_intp size)
{
    bool has_grown = size >= large_size && size > site->declined_size;
    if (!site->calls_to_skip || has_grown || now_ms() - site->declined_at_ms > PAUSE_MS) {
        return false;
    }
    site->calls_to_skip--;
    return true;
}

static PyObject *decline(Site *site, npy_intp size, bool saw_only_scalars)
{
    site->declines += site->declines < FREE_DECLINES + MOST_DOUBLINGS;
    int doublings = site->declines - FREE_DECLINES;
    site->calls_to_skip = doublings > 0 && !is_eager ? 1 << doublings : 0;
    site->declined_at_ms = now_ms();
    site->declined_size = size;
    site->saw_only_scalars = saw_only_scalars;
    return Py_NewRef(saw_only_scalars ? Py_None : Py_False);
}

/* A debugger or a coverage tool must see the lines as written run. A profiler need not. */
static bool is_traced(void)
{
    if (PyThreadState_Get()->c_tracefunc) {
        return true;
    }
    PyObject *monitoring = PySys_GetObject("monitoring");
    for (int id = 0; monitoring && id < MONITORING_TOOLS; id++) {
        PyObject *tool = PyObject_CallMethod(monitoring, "get_tool", "i", id);
        bool is_used = tool != Py_None;
        Py_XDECREF(tool);
        PyErr_Clear();
        if (is_used && id != PROFILER_TOOL) {
            return true;
        }
    }
    return false;
}

/* 0 until the program has imported NumPy, which loads `linalg` once its core is complete. */
static int load_attempt(void)
{
    if (attempt) {
        return 1;
    }
    if (!PyDict_GetItemString(PyImport_GetModuleDict(), "numpy.linalg")) {
        return 0;
    }
    PyObject *module = PyImport_ImportModule("scopeguard._runtime.fusion.attempt");
    Py_XDECREF(module);
    return module ? attempt != NULL : -1;
}

static PyObject *call_attempt(PyObject *const *arguments, Py_ssize_t count)
{
    static bool is_loading; /* importing may run other code that fuses, on any thread */
    if (is_loading) {
        Py_RETURN_FALSE;
    }
    is_loading = true;
    int status = load_attempt();
    is_loading = false;
    if (status <= 0) {
        return status < 0 ? NULL : Py_NewRef(Py_None);
    }
    return PyObject_Vectorcall(attempt, arguments, count, NULL);
}

static PyObject *take_waiting(void *frame)
{
    for (Waiting **link = &waiting; *link; link = &(*link)->next) {
        Waiting found = **link;
        if (found.frame == frame) {
            PyMem_Free(*link);
            *link = found.next;
            return found.results;
        }
    }
    return NULL;
}

static PyObject *keep_waiting(PyObject *results)
{
    void *frame = PyEval_GetFrame();
    Py_XDECREF(take_waiting(frame)); /* left by an interrupt */
    Waiting *entry = PyMem_Malloc(sizeof(Waiting));
    if (!entry) {
        return PyErr_NoMemory();
    }
    *entry = (Waiting){frame, Py_NewRef(results), waiting};
    waiting = entry;
    Py_RETURN_TRUE;
}

static PyObject *try_site(Site *site, npy_intp size, PyObject *const *arguments, Py_ssize_t count)
{
    if (!Py_IsInitialized() || is_traced()) { /* at shutdown, NumPy may be half gone */
        return decline(site, size, false);
    }
    PyObject *answer = call_attempt(arguments, count);
    if (!answer) {
        /* The code as written may still have room, and if not, the error is for it to raise. */
        if (!PyErr_ExceptionMatches(PyExc_RecursionError) &&
            !PyErr_ExceptionMatches(PyExc_MemoryError)) {
            return NULL;
        }
        PyErr_Clear();
        return decline(site, size, false);
    }
    PyObject *result;
    if (PyTuple_CheckExact(answer) && PyTuple_GET_SIZE(answer) == 1) {
        fused_count++;
        site->declines = site->calls_to_skip = 0;
        result = keep_waiting(PyTuple_GET_ITEM(answer, 0));
    } else {
        result = decline(site, size, answer == Py_None);
    }
    Py_DECREF(answer);
    return result;
}

static PyObject *fuse(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    if (!is_enabled) {
        Py_RETURN_NONE;
    }
    Site *site = site_of(count ? arguments[0] : Py_None);
    if (!site) {
        return NULL;
    }
    npy_intp size = largest_size(arguments + 1, count - 1);
    PyObject *answer = should_skip(site, size)
                           ? Py_NewRef(site->saw_only_scalars ? Py_None : Py_False)
                           : try_site(site, size, arguments, count);
    declined_count += answer != Py_True;
    return answer;
}

static PyObject *fused(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored))
{
    PyObject *results = take_waiting(PyEval_GetFrame());
    if (!results) {
        PyErr_SetString(PyExc_RuntimeError, "fused() must follow a fuse() that returned True");
    }
    return results;
}

static void forget_declines(void)
{
    PyObject *address;
    for (Py_ssize_t position = 0; sites && PyDict_Next(sites, &position, NULL, &address);) {
        Site *site = PyLong_AsVoidPtr(address);
        site->declines = site->calls_to_skip = 0;
    }
}

static PyObject *attach(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *function;
    if (!PyArg_ParseTuple(arguments, "On", &function, &large_size)) {
        return NULL;
    }
    Py_XSETREF(attempt, Py_NewRef(function));
    Py_RETURN_NONE;
}

static PyObject *set_mode(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int enabled, eager;
    if (!PyArg_ParseTuple(arguments, "pp", &enabled, &eager)) {
        return NULL;
    }
    is_enabled = enabled;
    is_eager = eager;
    forget_declines();
    Py_RETURN_NONE;
}

static PyObject *counts(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored))
{
    return Py_BuildValue("KK", fused_count, declined_count);
}

PyMethodDef generated_functions[] = {
    METHOD(fuse, METH_FASTCALL),
    METHOD(fused, METH_NOARGS),
    {0},
};

PyMethodDef gate_functions[] = {
    METHOD(attach, METH_VARARGS),
    METHOD(set_mode, METH_VARARGS),
    METHOD(counts, METH_NOARGS),
    {0},
};
