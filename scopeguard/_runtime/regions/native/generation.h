/* A generation is a NumPy handler that allocates from the heap while it is open, and counts what
 * is still alive.
 *
 * NumPy keeps the current handler in a context variable, so each thread and task finds its own
 * generation with no help from us. The handler's capsule owns the struct, and every array holds
 * the capsule that allocated it. All calls need the GIL, and return -1 or NULL on an exception.
 */
#ifndef SCOPEGUARD_GENERATION_H
#define SCOPEGUARD_GENERATION_H

#include "numpy_handler.h"

typedef struct Generation Generation;

typedef struct {
    uint64_t rewinds;
    uint64_t retires;
} Endings;

extern Endings generation_endings;

/* Call once, before anything else. */
int generation_start(void);

/* Opens a generation in the current context. Pass NULL in `*generation` for a new one, and give
 * that to generation_release in the end, even after a failure. */
int generation_open(Generation **generation);

/* Rewinds or retires it, and restores the handler unless someone has set another since. */
int generation_close(Generation *generation);

/* For a generator: always restores the caller's handler, and remembers any that was set inside,
 * for generation_open to put back. */
int generation_suspend(Generation *generation);

bool generation_has_survivors(const Generation *generation);

void generation_release(Generation *generation);

#endif
