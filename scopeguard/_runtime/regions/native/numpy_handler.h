/* NumPy's allocator handlers (NEP 49), reached at run time so that the build needs no NumPy. */
#ifndef SCOPEGUARD_NUMPY_HANDLER_H
#define SCOPEGUARD_NUMPY_HANDLER_H

#include <Python.h>
#include <stdbool.h>
#include <stdint.h>

#define HANDLER_CAPSULE_NAME "mem_handler"

/* The layout of version 1 of PyDataMem_Handler, which is part of NumPy's ABI. */
typedef struct {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t item_size);
    void *(*realloc)(void *context, void *data, size_t size);
    void (*free)(void *context, void *data, size_t size);
} Allocator;

typedef struct {
    char name[127];
    uint8_t version;
    Allocator allocator;
} Handler;

/* Takes what numpy_api.find() found. The rest may be used once this has returned 0. */
int numpy_connect(PyObject *api_capsule, PyObject *error_state_variable);

extern PyObject *numpy_default_handler;

/* The handler of the current context, which a thread or a task has to itself. A new reference. */
PyObject *numpy_current_handler(void);
int numpy_set_handler(PyObject *handler);

/* Every ufunc reads the context variable behind `errstate`, and CPython caches only a variable
 * that has been set. This sets it to the value that it has, which changes nothing but the speed. */
int numpy_pin_error_state(void);

#endif
