/* Runs a program block by block, on one thread or several. */
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

enum {
    SHARE = 16 * BLOCK, /* what a thread takes at a time */
    CACHE_LINE = 64,
};

typedef struct {
    const Run *run;
    intptr_t shape[MAX_AXES];
    fenv_t environment;
    atomic_intptr_t next_share;
    atomic_bool has_failed;
} Job;

/* Part of one row, or several whole rows. */
typedef struct {
    intptr_t index[MAX_AXES];
    intptr_t counts[2]; /* columns, rows */
} Rectangle;

static intptr_t least(intptr_t a, intptr_t b)
{
    return a < b ? a : b;
}

/* The largest rectangle that begins at the flat position `start` and holds at most `count`. */
static Rectangle rectangle_at(const Job *job, intptr_t start, intptr_t count)
{
    Rectangle found;
    int last = job->run->program->axis_count - 1;
    for (int axis = last; axis > 0; axis--) {
        found.index[axis] = start % job->shape[axis];
        start /= job->shape[axis];
    }
    found.index[0] = start;
    intptr_t width = job->shape[last];
    found.counts[0] = least(count, width - found.index[last]);
    found.counts[1] = last && found.counts[0] == width
                          ? least(count / width, job->shape[last - 1] - found.index[last - 1])
                          : 1;
    return found;
}

static char *address_of(const Job *job, int slot, const Rectangle *rectangle)
{
    const Program *program = job->run->program;
    char *address = job->run->data[slot];
    for (int axis = 0; axis < program->axis_count; axis++) {
        address += rectangle->index[axis] * program->slots[slot].strides[axis];
    }
    return address;
}

static intptr_t column_stride(const Program *program, int slot)
{
    return program->slots[slot].strides[program->axis_count - 1];
}

static intptr_t row_stride(const Program *program, int slot)
{
    return program->axis_count > 1 ? program->slots[slot].strides[program->axis_count - 2] : 0;
}

static inline void copy_items(char *restrict to, intptr_t to_stride, const char *restrict from,
                              intptr_t from_stride, intptr_t count, intptr_t itemsize)
{
    if (to_stride == itemsize && from_stride == 0) { /* apart, so that it is vectorised */
        for (intptr_t i = 0; i < count; i++) {
            memcpy(to + i * itemsize, from, itemsize);
        }
        return;
    }
    for (intptr_t i = 0; i < count; i++) {
        memcpy(to + i * to_stride, from + i * from_stride, itemsize);
    }
}

static void copy_row(char *to, intptr_t to_stride, const char *from, intptr_t from_stride,
                     intptr_t count, intptr_t itemsize)
{
    if (to_stride == itemsize && from_stride == itemsize && count > 4) {
        memcpy(to, from, count * itemsize);
    } else if (itemsize == 8) {
        copy_items(to, to_stride, from, from_stride, count, 8);
    } else if (itemsize == 4) {
        copy_items(to, to_stride, from, from_stride, count, 4);
    } else if (itemsize == 1) {
        copy_items(to, to_stride, from, from_stride, count, 1);
    } else if (itemsize == 2) {
        copy_items(to, to_stride, from, from_stride, count, 2);
    } else {
        copy_items(to, to_stride, from, from_stride, count, 16);
    }
}

/* Copies a block of each buffered array of that role: into its buffer if read, else out of it. */
static void move_buffered(const Job *job, Role role, char *const *block, char *const *buffers,
                          intptr_t start, intptr_t count)
{
    const Program *program = job->run->program;
    for (intptr_t done = 0; done < count;) {
        Rectangle part = rectangle_at(job, start + done, count - done);
        intptr_t columns = part.counts[0];
        for (int slot = 0; slot < program->slot_count; slot++) {
            if (program->slots[slot].role != role || block[slot] != buffers[slot]) {
                continue;
            }
            intptr_t itemsize = program->slots[slot].itemsize;
            intptr_t stride = column_stride(program, slot);
            for (intptr_t row = 0; row < part.counts[1]; row++) {
                char *buffer = buffers[slot] + (done + row * columns) * itemsize;
                char *array = address_of(job, slot, &part) + row * row_stride(program, slot);
                if (role == READ) {
                    copy_row(buffer, itemsize, array, stride, columns, itemsize);
                } else {
                    copy_row(array, stride, buffer, itemsize, columns, itemsize);
                }
            }
        }
        done += columns * part.counts[1];
    }
}

static bool is_contiguous(const Job *job, const Slot *slot)
{
    intptr_t expected = slot->itemsize;
    for (int axis = job->run->program->axis_count - 1; axis >= 0; axis--) {
        if (slot->strides[axis] != expected) {
            return false;
        }
        expected *= job->shape[axis];
    }
    return true;
}

/* The flags are read after every step, because many of NumPy's loops clear them. */
static void call(Job *job, const Step *step, char *const *data, const intptr_t *counts,
                 const intptr_t *strides)
{
    bool has_failed = step->loop(step->context, data, counts, strides, step->auxiliary) < 0;
    int raised = fetestexcept(job->run->watched_flags);
    if (raised) {
        feclearexcept(raised);
    }
    if (has_failed || (raised && step->reports_flags)) {
        job->has_failed = true;
    }
}

static void run_block(Job *job, char *const *buffers, intptr_t start, intptr_t count)
{
    const Program *program = job->run->program;
    Rectangle first = rectangle_at(job, start, count);
    char *block[MAX_SLOTS];
    bool is_buffered[SCRATCH + 1] = {false};
    for (int index = 0; index < program->slot_count; index++) {
        const Slot *slot = &program->slots[index];
        bool fits_row = first.counts[0] == count && column_stride(program, index) == slot->itemsize;
        if (slot->role == SCALAR) {
            block[index] = job->run->data[index];
        } else if (slot->role != SCRATCH && (fits_row || is_contiguous(job, slot))) {
            block[index] = address_of(job, index, &first);
        } else {
            block[index] = buffers[index];
            is_buffered[slot->role] = true;
        }
    }
    if (is_buffered[READ]) {
        move_buffered(job, READ, block, buffers, start, count);
    }
    for (const Step *step = program->steps; step < program->steps + program->step_count; step++) {
        char *data[MAX_ARGUMENTS];
        for (int i = 0; i < step->argument_count; i++) {
            data[i] = block[step->slots[i]];
        }
        call(job, step, data, (intptr_t[]){count, 1}, step->strides);
    }
    if (is_buffered[WRITTEN]) {
        move_buffered(job, WRITTEN, block, buffers, start, count);
    }
}

static void run_rows(Job *job, intptr_t start, intptr_t end)
{
    const Program *program = job->run->program;
    const Step *step = program->steps;
    while (start < end) {
        Rectangle part = rectangle_at(job, start, end - start);
        char *data[MAX_ARGUMENTS];
        intptr_t strides[MAX_ARGUMENTS];
        for (int i = 0; i < step->argument_count; i++) {
            data[i] = address_of(job, step->slots[i], &part);
            strides[i] = row_stride(program, step->slots[i]);
        }
        call(job, step, data, part.counts, strides);
        start += part.counts[0] * part.counts[1];
    }
}

/* Where the piece of `length` that begins at `start` ends. The last piece takes the remainder
 * too, since some of NumPy's loops treat a very short array in another way. */
static intptr_t piece_end(intptr_t start, intptr_t length, intptr_t end)
{
    return end - start < length + BLOCK ? end : start + length;
}

/* The gap keeps buffers from touching, which NumPy before 2.1 takes for an overlap, and spreads
 * them over the cache's sets. */
static intptr_t buffer_bytes(const Slot *slot)
{
    return slot->role == SCALAR ? 0 : 2 * BLOCK * slot->itemsize + 3 * CACHE_LINE;
}

static char *allocate_buffers(const Program *program, char **buffers)
{
    intptr_t total = CACHE_LINE;
    int slot_count = program->takes_rows ? 0 : program->slot_count;
    for (int slot = 0; slot < slot_count; slot++) {
        total += buffer_bytes(&program->slots[slot]);
    }
    char *memory = malloc(total);
    if (memory) {
        char *next = memory + (-(uintptr_t)memory % CACHE_LINE);
        for (int slot = 0; slot < slot_count; slot++) {
            buffers[slot] = next;
            next += buffer_bytes(&program->slots[slot]);
        }
    }
    return memory;
}

static void take_shares(Job *job, char *const *buffers)
{
    const Run *run = job->run;
    feclearexcept(FE_ALL_EXCEPT);
    while (!(run->may_stop_early && job->has_failed)) {
        intptr_t start = SHARE * job->next_share++;
        if (start && run->size - start < BLOCK) {
            return; /* the share before has taken it */
        }
        intptr_t end = piece_end(start, SHARE, run->size);
        if (run->program->takes_rows) {
            run_rows(job, start, end);
            continue;
        }
        for (intptr_t stop; start < end; start = stop) {
            stop = piece_end(start, BLOCK, end);
            run_block(job, buffers, start, stop - start);
        }
    }
}

static void *help(void *argument)
{
    Job *job = argument;
    char *buffers[MAX_SLOTS];
    char *memory = allocate_buffers(job->run->program, buffers);
    if (memory) {
        fesetenv(&job->environment);
        take_shares(job, buffers);
        free(memory);
    }
    return NULL;
}

/* Threads last for one run. So `fork` finds none, and a program that counts its own sees none. */
static int start_helpers(Job *job, pthread_t *helpers, int wanted)
{
    sigset_t all, before;
    sigfillset(&all);
    fegetenv(&job->environment);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int started = 0;
    while (started < wanted && pthread_create(&helpers[started], NULL, help, job) == 0) {
        started++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

Outcome evaluate(const Run *run)
{
    Job job = {.run = run};
    memcpy(job.shape, run->program->shape, sizeof job.shape);
    if (run->program->axis_count == 1) {
        job.shape[0] = run->size;
    }
    char *buffers[MAX_SLOTS];
    char *memory = allocate_buffers(run->program, buffers);
    if (!memory) {
        return OUT_OF_MEMORY;
    }
    pthread_t helpers[MAX_THREADS];
    int wanted = (int)least(least(run->threads, MAX_THREADS), run->size / SHARE) - 1;
    int started = wanted > 0 ? start_helpers(&job, helpers, wanted) : 0;
    take_shares(&job, buffers);
    free(memory);
    while (started) {
        pthread_join(helpers[--started], NULL);
    }
    return job.has_failed ? FAILED : DONE;
}
