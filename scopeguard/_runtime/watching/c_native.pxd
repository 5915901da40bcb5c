# The C form of native.py, which documents each operation. No module is built from this file.

cdef extern from *:
    """
    #define sg_id(o) ((size_t)(o))
    #define sg_is_subtype(kind, base) PyType_IsSubtype((PyTypeObject *)(kind), (PyTypeObject *)(base))
    #define sg_iterates_itself(o) (Py_TYPE(o)->tp_iter == PyObject_SelfIter)
    #define sg_nothing(...) ((void)0)

    /* An error that passes through us must look as it does unwatched, so Cython adds no frame. */
    static inline int sg_add_no_frame(void *frame) { return 0; }
    #define PyTraceBack_Here sg_add_no_frame

    static inline size_t sg_list_item_id(PyObject *items, Py_ssize_t index) {
        return (size_t)index < (size_t)PyList_GET_SIZE(items)
            ? (size_t)PyList_GET_ITEM(items, index) : 0;
    }

    static inline PyObject *sg_list_item_or(PyObject *items, Py_ssize_t index, PyObject *missing) {
        return Py_NewRef((size_t)index < (size_t)PyList_GET_SIZE(items)
            ? PyList_GET_ITEM(items, index) : missing);
    }

    /* A sequence is a list or an Element, whose slots cannot fail for an index in range. */
    static inline Py_ssize_t sg_sequence_size(PyObject *items) {
        return PyList_Check(items) ? PyList_GET_SIZE(items) : PySequence_Size(items);
    }

    static inline size_t sg_item_id(PyObject *items, Py_ssize_t index) {
        if (PyList_Check(items)) return sg_list_item_id(items, index);
        if ((size_t)index >= (size_t)PySequence_Size(items)) return 0;
        PyObject *child = PySequence_GetItem(items, index);
        Py_XDECREF(child);
        return (size_t)child;
    }

    static inline PyObject *sg_item_ids(PyObject *items, Py_ssize_t start, Py_ssize_t stop) {
        Py_ssize_t count = Py_MAX(Py_MIN(stop, sg_sequence_size(items)) - start, 0);
        PyObject *packed = PyBytes_FromStringAndSize(NULL, count * sizeof(size_t));
        if (!packed || !count) return packed;
        char *ids = PyBytes_AS_STRING(packed);
        if (PyList_Check(items)) {
            memcpy(ids, PySequence_Fast_ITEMS(items) + start, count * sizeof(size_t));
        } else for (Py_ssize_t index = 0; index < count; index++) {
            size_t id = sg_item_id(items, start + index);
            memcpy(ids + index * sizeof(size_t), &id, sizeof(size_t));
        }
        return packed;
    }

    #define sg_id_count(packed) (PyBytes_GET_SIZE(packed) / (Py_ssize_t)sizeof(size_t))

    static inline size_t sg_id_at(PyObject *packed, Py_ssize_t index) {
        size_t id = 0;
        if ((size_t)index < (size_t)sg_id_count(packed))
            memcpy(&id, PyBytes_AS_STRING(packed) + index * sizeof(size_t), sizeof(size_t));
        return id;
    }

    static size_t sg_last_key_id(PyObject *mapping) {
        PyObject *key = NULL;
        Py_ssize_t size = PyDict_GET_SIZE(mapping);
        if (size <= 64) {  /* cheaper than an iterator: the last key is in this entry or later */
            for (Py_ssize_t entry = size - 1; size && PyDict_Next(mapping, &entry, &key, NULL);) {}
            return (size_t)key;
        }
        PyObject *keys = PyObject_CallMethod((PyObject *)&PyDict_Type, "__reversed__", "(O)", mapping);
        if (keys) key = PyIter_Next(keys);
        if (!key) PyErr_Clear();
        Py_XDECREF(keys);
        Py_XDECREF(key);
        return (size_t)key;
    }

    static int sg_visit(PyObject *referent, void *wanted) {
        if (!PyObject_TypeCheck(referent, *(PyTypeObject **)wanted)) return 0;
        *(PyObject **)wanted = referent;
        return 1;
    }

    static inline PyObject *sg_first_referent(PyObject *iterator, PyObject *wanted) {
        int found = Py_TYPE(iterator)->tp_traverse(iterator, sg_visit, &wanted);
        return Py_NewRef(found ? wanted : Py_None);
    }

    static PyObject *sg_stopped(PyObject *end, PyObject *loop) {
        if (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_StopIteration)) {
            PyErr_Clear();
            return Py_NewRef(end);
        }
        PyObject *kind, *error, *traceback;
        PyErr_Fetch(&kind, &error, &traceback);
        PyErr_NormalizeException(&kind, &error, &traceback);
        if (traceback) PyException_SetTraceback(error, traceback);
        PyObject *heard = PyObject_CallMethod(loop, "step_failed", "(O)", error);
        if (heard) {
            Py_DECREF(heard);
            PyErr_Restore(kind, error, traceback);
            return NULL;
        }
        Py_DECREF(kind);
        Py_DECREF(error);
        Py_XDECREF(traceback);
        return NULL;
    }

    static inline PyObject *sg_advance(PyObject *steps, PyObject *end, PyObject *loop) {
        PyObject *item = Py_TYPE(steps)->tp_iternext(steps);
        return item ? item : sg_stopped(end, loop);
    }

    static inline PyObject *sg_user_frame(void) {
        PyObject *frame = (PyObject *)PyEval_GetFrame();
        return Py_NewRef(frame ? frame : Py_None);
    }

    static inline int sg_is_only_thread(void) {
        PyThreadState *thread = PyThreadState_Get();
        return !thread->prev && !thread->next;
    }

    #define sg_offset_of(frame) PyFrame_GetLasti((PyFrameObject *)(frame))
    """
    size_t id "sg_id"(object)
    bint is_subtype "sg_is_subtype"(object, object)
    bint iterates_itself "sg_iterates_itself"(object)
    void make_atomic "sg_nothing"(object, object)
    void start_blank "sg_nothing"(object, object, object)
    void free_by_finaliser "sg_nothing"(object)
    Py_ssize_t list_size "PyList_GET_SIZE"(object)
    size_t list_item_id "sg_list_item_id"(object, Py_ssize_t)
    object list_item_or "sg_list_item_or"(object, Py_ssize_t, object)
    Py_ssize_t sequence_size "sg_sequence_size"(object)
    size_t item_id "sg_item_id"(object, Py_ssize_t)
    bytes item_ids "sg_item_ids"(object, Py_ssize_t, Py_ssize_t)
    Py_ssize_t id_count "sg_id_count"(object)
    size_t id_at "sg_id_at"(object, Py_ssize_t)
    Py_ssize_t dict_size "PyDict_GET_SIZE"(object)
    size_t last_key_id "sg_last_key_id"(object)
    object first_referent "sg_first_referent"(object, object)
    object advance "sg_advance"(object, object, object)
    object user_frame "sg_user_frame"()
    bint is_only_thread "sg_is_only_thread"()
    int offset_of "sg_offset_of"(object)
