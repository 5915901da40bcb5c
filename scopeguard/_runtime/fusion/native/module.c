/* The Python face of the evaluator. _native.pyi describes it. */
#include "module.h"

#include <fenv.h>

#include "loops.h"
#include "program.h"

typedef struct {
    PyObject_HEAD
    Program program;
} ProgramObject;

/* Returns how many there are, or -1 with an exception set. */
static int read_integers(PyObject *tuple, intptr_t *integers, int most)
{
    if (!PyTuple_Check(tuple) || PyTuple_GET_SIZE(tuple) > most) {
        PyErr_Format(PyExc_ValueError, "expected a tuple of at most %d integers", most);
        return -1;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        integers[i] = PyLong_AsSsize_t(PyTuple_GET_ITEM(tuple, i));
    }
    return PyErr_Occurred() ? -1 : (int)PyTuple_GET_SIZE(tuple);
}

static bool read_slot(PyObject *description, Slot *slot)
{
    PyObject *strides;
    return PyArg_ParseTuple(description, "inO", &slot->role, &slot->itemsize, &strides) &&
           read_integers(strides, slot->strides, MAX_AXES) >= 0;
}

static bool read_step(PyObject *description, const Program *program, Step *step)
{
    Py_ssize_t loop, context, auxiliary;
    int reports_flags;
    PyObject *arguments;
    intptr_t slots[MAX_ARGUMENTS];
    if (!PyArg_ParseTuple(description, "(nnnp)O", &loop, &context, &auxiliary, &reports_flags,
                          &arguments)) {
        return false;
    }
    *step = (Step){.loop = (Loop *)loop,
                   .context = (void *)context,
                   .auxiliary = (void *)auxiliary,
                   .reports_flags = reports_flags,
                   .argument_count = read_integers(arguments, slots, MAX_ARGUMENTS)};
    for (int i = 0; i < step->argument_count; i++) {
        if (slots[i] < 0 || slots[i] >= program->slot_count) {
            PyErr_SetString(PyExc_ValueError, "a step names a slot that does not exist");
            return false;
        }
        const Slot *slot = &program->slots[slots[i]];
        step->slots[i] = (uint8_t)slots[i];
        step->strides[i] = slot->role == SCALAR ? 0 : slot->itemsize;
    }
    return step->argument_count >= 0;
}

static bool read_program(PyObject *arguments, Program *program)
{
    PyObject *shape, *slots, *steps;
    int takes_rows;
    if (!PyArg_ParseTuple(arguments, "OO!O!p", &shape, &PyList_Type, &slots, &PyList_Type, &steps,
                          &takes_rows) ||
        (program->axis_count = read_integers(shape, program->shape, MAX_AXES)) < 0) {
        return false;
    }
    if (!program->axis_count || !PyList_GET_SIZE(steps) || PyList_GET_SIZE(slots) > MAX_SLOTS) {
        PyErr_SetString(PyExc_ValueError, "a program needs an axis, a step, and few enough slots");
        return false;
    }
    program->takes_rows = takes_rows;
    program->slot_count = (int)PyList_GET_SIZE(slots);
    program->step_count = (int)PyList_GET_SIZE(steps);
    program->slots = PyMem_Calloc(program->slot_count, sizeof(Slot));
    program->steps = PyMem_Calloc(program->step_count, sizeof(Step));
    bool is_valid = (program->slots && program->steps) || PyErr_NoMemory();
    for (int i = 0; is_valid && i < program->slot_count; i++) {
        is_valid = read_slot(PyList_GET_ITEM(slots, i), &program->slots[i]);
    }
    for (int i = 0; is_valid && i < program->step_count; i++) {
        is_valid = read_step(PyList_GET_ITEM(steps, i), program, &program->steps[i]);
    }
    return is_valid;
}

static PyObject *Program_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    ProgramObject *self = (ProgramObject *)type->tp_alloc(type, 0);
    if (self && !read_program(arguments, &self->program)) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void Program_dealloc(ProgramObject *self)
{
    PyMem_Free(self->program.slots);
    PyMem_Free(self->program.steps);
    Py_TYPE(self)->tp_free(self);
}

/* The bits are NumPy's: divide, overflow, underflow, invalid. */
static int processor_flags(int flags)
{
    return (flags & 1 ? FE_DIVBYZERO : 0) | (flags & 2 ? FE_OVERFLOW : 0) |
           (flags & 4 ? FE_UNDERFLOW : 0) | (flags & 8 ? FE_INVALID : 0);
}

static PyObject *run(ProgramObject *self, PyObject *arguments)
{
    PyObject *operands;
    int watched, may_stop_early;
    Run request = {.program = &self->program};
    if (!PyArg_ParseTuple(arguments, "O!nipi", &PyList_Type, &operands, &request.size, &watched,
                          &may_stop_early, &request.threads)) {
        return NULL;
    }
    request.watched_flags = processor_flags(watched);
    request.may_stop_early = may_stop_early;
    for (int i = 0; i < self->program.slot_count && self->program.slots[i].role != SCRATCH; i++) {
        PyObject *operand = PyList_GetItem(operands, i);
        if (operand && PyFloat_CheckExact(operand)) {
            request.data[i] = (char *)&((PyFloatObject *)operand)->ob_fval;
        } else if (operand && is_plain_array(operand)) {
            request.data[i] = PyArray_BYTES((PyArrayObject *)operand);
        } else {
            return PyErr_Format(PyExc_TypeError, "slot %d needs an array or a float", i);
        }
    }
    Outcome outcome;
    Py_BEGIN_ALLOW_THREADS
    outcome = evaluate(&request);
    Py_END_ALLOW_THREADS
    return outcome == OUT_OF_MEMORY ? PyErr_NoMemory() : PyBool_FromLong(outcome == DONE);
}

static PyTypeObject ProgramType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "scopeguard._runtime.fusion._native.Program",
    .tp_basicsize = sizeof(ProgramObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = Program_new,
    .tp_dealloc = (destructor)Program_dealloc,
    .tp_methods = (PyMethodDef[]){METHOD(run, METH_VARARGS), {0}},
};

/* What `ufunc._get_strided_loop` documents for a capsule of this name. */
static const char CALL_INFO[] = "numpy_1.24_ufunc_call_info";

typedef struct {
    Loop *loop;
    void *context, *auxiliary;
    npy_bool requires_python, leaves_no_flags;
} CallInfo;

static PyObject *describe_loop(Loop *loop, void *context, void *auxiliary, bool reports_flags)
{
    return loop ? Py_BuildValue("nnnN", (Py_ssize_t)loop, (Py_ssize_t)context,
                                (Py_ssize_t)auxiliary, PyBool_FromLong(reports_flags))
                : Py_NewRef(Py_None);
}

static PyObject *numpy_loop(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    CallInfo *info =
        PyCapsule_IsValid(capsule, CALL_INFO) ? PyCapsule_GetPointer(capsule, CALL_INFO) : NULL;
    if (!info || info->requires_python) {
        Py_RETURN_NONE;
    }
    return describe_loop(info->loop, info->context, info->auxiliary, !info->leaves_no_flags);
}

static PyObject *cast_loop(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int from, to;
    if (!PyArg_ParseTuple(arguments, "CC", &from, &to)) {
        return NULL;
    }
    return describe_loop(find_cast((char)from, (char)to), NULL, NULL, true);
}

static PyObject *where_loop(PyObject *Py_UNUSED(module), PyObject *argument)
{
    Py_ssize_t itemsize = PyLong_AsSsize_t(argument);
    return PyErr_Occurred() ? NULL : describe_loop(find_where(itemsize), NULL, NULL, true);
}

static PyMethodDef functions[] = {
    METHOD(numpy_loop, METH_O),
    METHOD(cast_loop, METH_VARARGS),
    METHOD(where_loop, METH_O),
    {0},
};

/* Pickles of functions that use these then name scopeguard.rt, not this module. */
static int add_generated_functions(PyObject *module)
{
    PyObject *home = PyUnicode_FromString("scopeguard.rt");
    int status = home ? 0 : -1;
    for (PyMethodDef *method = generated_functions; status == 0 && method->ml_name; method++) {
        PyObject *function = PyCFunction_NewEx(method, module, home);
        status = PyModule_AddObjectRef(module, method->ml_name, function);
        Py_XDECREF(function);
    }
    Py_XDECREF(home);
    return status;
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "scopeguard._runtime.fusion._native",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (PyModule_AddType(module, &ProgramType) < 0 || add_generated_functions(module) < 0 ||
         PyModule_AddFunctions(module, gate_functions) < 0 ||
         PyModule_AddFunctions(module, operand_functions) < 0 ||
         PyModule_AddFunctions(module, reading_functions) < 0 ||
         PyModule_AddIntMacro(module, MAX_AXES) < 0 ||
         PyModule_AddIntMacro(module, MAX_SLOTS) < 0 ||
         PyModule_AddIntMacro(module, MAX_THREADS) < 0 ||
         PyModule_AddIntMacro(module, MAX_ARGUMENTS) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
