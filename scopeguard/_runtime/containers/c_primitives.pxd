# The C form of primitives.py, which documents each operation. No module is built from this file.

cdef extern from *:
    """
    static inline Py_ssize_t sg_size(PyObject *container) {
        if (PyList_Check(container)) return PyList_GET_SIZE(container);
        return PyDict_Check(container) ? PyDict_GET_SIZE(container) : PySet_GET_SIZE(container);
    }

    /* Ours are iterable and weakly referable; few of the values that people store are both. */
    static inline int sg_may_be_lock_counted(PyObject *value) {
        return Py_TYPE(value)->tp_weaklistoffset && Py_TYPE(value)->tp_iter;
    }

    static inline PyObject *sg_caller_code(void) {
        PyFrameObject *frame = PyEval_GetFrame();
        return frame ? (PyObject *)PyFrame_GetCode(frame) : Py_NewRef(Py_None);
    }

    static inline int sg_caller_offset(void) {
        PyFrameObject *frame = PyEval_GetFrame();
        return frame ? PyFrame_GetLasti(frame) : -1;
    }

    static inline PyObject *sg_handled_exception(void) {
        PyObject *error = PyErr_GetHandledException();
        return error ? error : Py_NewRef(Py_None);
    }

    static inline int sg_list_append(PyObject *list, PyObject *value) {
        Py_ssize_t size = PyList_GET_SIZE(list);
        if (size >= ((PyListObject *)list)->allocated) return PyList_Append(list, value);
        ((PyListObject *)list)->ob_item[size] = Py_NewRef(value);
        Py_SET_SIZE(list, size + 1);
        return 0;
    }

    /* The value of a one-digit int that is not negative, or else a negative number. */
    static inline Py_ssize_t sg_small_index(PyObject *index) {
        if (!PyLong_CheckExact(index)) return -1;
    #if PY_VERSION_HEX >= 0x030C0000
        PyLongObject *number = (PyLongObject *)index;
        return PyUnstable_Long_IsCompact(number) ? PyUnstable_Long_CompactValue(number) : -1;
    #else
        if (Py_SIZE(index) == 0) return 0;
        return Py_SIZE(index) == 1 ? (Py_ssize_t)((PyLongObject *)index)->ob_digit[0] : -1;
    #endif
    }

    /* The interpreter has this short cut for exact lists only. */
    static inline PyObject *sg_list_subscript(PyObject *list, PyObject *index) {
        size_t position = (size_t)sg_small_index(index);
        if (position < (size_t)PyList_GET_SIZE(list))
            return Py_NewRef(PyList_GET_ITEM(list, position));
        return PyList_Type.tp_as_mapping->mp_subscript(list, index);
    }

    static inline void sg_publish(PyObject *kind, const char *name) {
        PyTypeObject *type = (PyTypeObject *)kind;
        type->tp_name = name;  /* a static type's __module__ is read from here */
        if (type->tp_base == &PyList_Type) {
            /* A type may share these tables with list itself, so it gets copies to write to. */
            static PyMappingMethods mapping;
            static PySequenceMethods sequence;
            mapping = *type->tp_as_mapping;
            sequence = *type->tp_as_sequence;
            mapping.mp_subscript = sg_list_subscript;
            /* Inherited, this slot would take operator.iconcat around the lock. */
            sequence.sq_inplace_concat = type->tp_as_number->nb_inplace_add;
            type->tp_as_mapping = &mapping;
            type->tp_as_sequence = &sequence;
        }
    }

    /* The slot is private, so each new CPython has to be tried before it is used there. */
    #if PY_VERSION_HEX >= 0x030F00F0 && PY_VERSION_HEX < 0x03100000 && !defined(Py_GIL_DISABLED)
    typedef struct { PyObject_HEAD PyObject *items; Py_ssize_t size; } sg_ListSteps;

    static inline _PyObjectIndexPair sg_step(PyObject *self, Py_ssize_t index) {
        sg_ListSteps *steps = (sg_ListSteps *)self;
        if (PyList_GET_SIZE(steps->items) == steps->size && index < steps->size)
            return (_PyObjectIndexPair){Py_NewRef(PyList_GET_ITEM(steps->items, index)), index + 1};
        if (PyList_GET_SIZE(steps->items) != steps->size) steps->size = -1;
        return (_PyObjectIndexPair){NULL, index};
    }

    #define SG_STEPS_BY_INDEX 1
    #define sg_step_by_index(kind) (((PyTypeObject *)(kind))->_tp_iteritem = sg_step)
    #else
    #define SG_STEPS_BY_INDEX 0
    #define sg_step_by_index(kind) ((void)0)
    #endif

    static inline size_t sg_front_id(PyObject *container, Py_ssize_t index) {
        return PyList_Check(container) && index < PyList_GET_SIZE(container)
            ? (size_t)PyList_GET_ITEM(container, index) : 0;
    }

    #define sg_list_item(list, position) Py_NewRef(PyList_GET_ITEM(list, position))
    #define sg_has_type(value, kind) PyObject_TypeCheck(value, (PyTypeObject *)(kind))
    """
    const bint STEPS_BY_INDEX "SG_STEPS_BY_INDEX"
    void step_by_index "sg_step_by_index"(object)
    object list_iterator "PyList_Type.tp_iter"(object)
    Py_ssize_t list_size "PyList_GET_SIZE"(object)
    int list_append "sg_list_append"(object, object) except -1
    object list_item "sg_list_item"(object, Py_ssize_t)
    size_t front_id "sg_front_id"(object, Py_ssize_t)
    int list_store "PyList_Type.tp_as_mapping->mp_ass_subscript"(object, object, object) except -1
    int dict_store "PyDict_SetItem"(object, object, object) except -1
    Py_ssize_t size "sg_size"(object)
    bint may_be_lock_counted "sg_may_be_lock_counted"(object)
    bint has_type "sg_has_type"(object, object)
    object handled_exception "sg_handled_exception"()
    object caller_code "sg_caller_code"()
    int caller_offset "sg_caller_offset"()
    void publish "sg_publish"(object, const char *)
