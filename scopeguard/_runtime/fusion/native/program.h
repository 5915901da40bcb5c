/* One pass over memory: which loops run, on which arrays, in which order. Needs no Python. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_AXES = 8,
    MAX_SLOTS = 160,
    MAX_ARGUMENTS = 64,
    MAX_THREADS = 64,
    /* Elements that go through all the steps together. Every SIMD width divides it, so a loop of
     * NumPy's meets each element in the lane in which it would have met it in the whole array. */
    BLOCK = 1024,
};

/* The signature of NumPy's strided loops, which ours and the JIT's share. Negative on failure. */
typedef int Loop(void *context, char *const *data, const intptr_t *counts, const intptr_t *strides,
                 void *auxiliary);

typedef enum { READ, WRITTEN, SCALAR, SCRATCH } Role;

/* Where a step finds one operand: an array, a scalar or a temporary of one block. */
typedef struct {
    Role role;
    intptr_t itemsize;
    intptr_t strides[MAX_AXES];
} Slot;

typedef struct {
    Loop *loop;
    void *context, *auxiliary;
    bool reports_flags; /* NumPy ignores the floating-point flags that some loops leave */
    int argument_count;
    uint8_t slots[MAX_ARGUMENTS];
    intptr_t strides[MAX_ARGUMENTS];
} Step;

typedef struct {
    int axis_count, slot_count, step_count;
    /* Its one step is compiled for the arrays' own strides, and takes `counts[1]` rows at once.
     * The strides that it is passed lead from one row to the next. */
    bool takes_rows;
    intptr_t shape[MAX_AXES]; /* a single axis has whatever length the run says */
    Slot *slots;
    Step *steps;
} Program;

typedef struct {
    const Program *program;
    char *data[MAX_SLOTS];
    intptr_t size;
    int watched_flags;
    bool may_stop_early;
    int threads;
} Run;

typedef enum {
    DONE,
    FAILED,        /* a loop failed, or raised a watched flag */
    OUT_OF_MEMORY, /* before anything was written */
} Outcome;

Outcome evaluate(const Run *run);
