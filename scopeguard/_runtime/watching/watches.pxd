cimport cython

cdef extern from *:
    """
    #define sg_id(o) ((size_t)(o))
    #define sg_is_subtype(kind, base) PyType_IsSubtype((PyTypeObject *)(kind), (PyTypeObject *)(base))
    static inline size_t sg_list_item_id(PyObject *items, Py_ssize_t index) {
        return (size_t)index < (size_t)PyList_GET_SIZE(items)
            ? (size_t)PyList_GET_ITEM(items, index) : 0;
    }
    static inline PyObject *sg_list_ids(PyObject *items, Py_ssize_t start, Py_ssize_t stop) {
        Py_ssize_t count = Py_MIN(stop, PyList_GET_SIZE(items)) - start;
        if (count <= 0) return PyBytes_FromString("");
        return PyBytes_FromStringAndSize(
            (char *)(PySequence_Fast_ITEMS(items) + start), count * sizeof(PyObject *));
    }
    #define sg_iterates_itself(o) (Py_TYPE(o)->tp_iter == PyObject_SelfIter)
    static int sg_visit(PyObject *referent, void *wanted) {
        if (!PyObject_TypeCheck(referent, *(PyTypeObject **)wanted)) return 0;
        *(PyObject **)wanted = referent;
        return 1;
    }
    static inline PyObject *sg_first_referent(PyObject *iterator, PyObject *wanted) {
        int found = Py_TYPE(iterator)->tp_traverse(iterator, sg_visit, &wanted);
        return Py_NewRef(found ? wanted : Py_None);
    }
    """
    size_t id "sg_id"(object)
    bint is_subtype "sg_is_subtype"(object, object)
    size_t list_item_id "sg_list_item_id"(object, Py_ssize_t)
    bytes list_ids "sg_list_ids"(object, Py_ssize_t, Py_ssize_t)
    object first_referent "sg_first_referent"(object, object)
    bint iterates_itself "sg_iterates_itself"(object)
    Py_ssize_t list_size "PyList_GET_SIZE"(object)
    Py_ssize_t dict_size "PyDict_GET_SIZE"(object)

cdef Py_ssize_t SLOT_MASK
cdef Registry _registry


@cython.no_gc
cdef class Watch:
    cdef size_t address
    cdef Watch next
    cdef Py_ssize_t size
    cdef Py_ssize_t loops
    cdef tuple pending

    cdef Py_ssize_t measure(self, container) except -1
    cdef before(self, container, str operation, tuple args)
    cdef after(self, container, str operation, tuple args, snapshot, site)
    cdef reconcile(self, container, site)
    cdef catch_up(self, container)
    cdef expect(self, container, str operation)


@cython.no_gc
cdef class StrictWatch(Watch):
    cdef bint broken
    cdef object culprit

    cdef size_t stamp(self, container) except? 0
    cdef breach(self, site)


@cython.no_gc
cdef class DictWatch(StrictWatch):
    pass


@cython.no_gc
cdef class SetWatch(StrictWatch):
    pass


@cython.no_gc
cdef class DequeWatch(StrictWatch):
    pass


@cython.final
cdef class Registry:
    cdef list slots
    cdef Py_ssize_t strict

    @cython.locals(watch=Watch, address=size_t)
    cdef Watch find(self, container)

    @cython.locals(slot=size_t)
    cdef add(self, Watch watch, container)

    cdef release(self, Watch watch)

    @cython.locals(slot=size_t, earlier=Watch)
    cdef discard(self, Watch watch)


cdef object HERE, reversed_keys

cdef bint is_stale(probe) except -1
