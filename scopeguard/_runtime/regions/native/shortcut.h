/* Sets and restores NumPy's handler without building anything, when a region is entered again.
 *
 * Setting a context variable copies the context's immutable map of variables, and two such copies
 * are most of what a region costs. So we remember the map from outside a region and the one that
 * NumPy built from it. Whenever the context holds exactly one of them, we swap in the other. Any
 * change to any variable makes a new map, and then the caller takes the ordinary route.
 *
 * Only shortcut.c uses CPython's internals, and only on versions that it was tested with.
 */
#ifndef SCOPEGUARD_SHORTCUT_H
#define SCOPEGUARD_SHORTCUT_H

#include <Python.h>
#include <stdbool.h>

/* The map itself, and a node for each five bits of a hash and for a collision. */
#define LONGEST_PATH 9

typedef struct {
    PyObject *weak_outside;
    PyObject *outside; /* only between entering and leaving */
    PyObject *inside;  /* holds one reference to the handler */
    /* The objects from `inside` down to the handler, borrowed. Maps share what they do not change,
     * so another reference to any of these is some other context's way to the handler. */
    PyObject *path[LONGEST_PATH];
    int path_length;
} Shortcut;

/* Makes `handler`, which must be the same each time, current. `on_stale` is a weak reference's
 * callback, run when the outside map dies. Returns -1 on an exception. */
int shortcut_enter(Shortcut *shortcut, PyObject *handler, PyObject *on_stale);

/* Undoes shortcut_enter. If it cannot, it forgets the maps and returns false. */
bool shortcut_leave(Shortcut *shortcut);

/* Whether a context copied from the inside map, a task's perhaps, still has the handler. */
bool shortcut_is_shared(const Shortcut *shortcut);

/* A stale shortcut is of no use, and keeps the old values of variables alive. */
bool shortcut_is_stale(const Shortcut *shortcut);
void shortcut_forget(Shortcut *shortcut);

#endif
