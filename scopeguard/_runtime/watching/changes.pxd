cimport cython

from scopeguard._runtime.watching.list_watches cimport ListWatch
from scopeguard._runtime.watching.watches cimport (
    DictWatch,
    Registry,
    Watch,
    dict_size,
)

cdef Registry registry
cdef object HERE, OVERRIDDEN, BUILTIN_METHOD, METHOD_WRAPPER, PYTHON_METHOD
cdef object METHOD_DESCRIPTOR, SLOT_WRAPPER
cdef tuple NATIVE_METHODS, CONTAINER_TYPES


@cython.final
cdef class Container:
    cdef object _sg_target


@cython.final
cdef class Owner:
    cdef object _sg_target
    cdef str _sg_operation


@cython.final
cdef class Method:
    cdef object container
    cdef object method
    cdef str name


@cython.locals(stand_in=Container)
cpdef changing(container)

@cython.locals(watch=Watch, list_watch=ListWatch)
cpdef changing_item(container)

@cython.locals(stand_in=Owner)
cpdef changing_part(str operator, owner)

@cython.locals(watch=Watch)
cdef expect(container, str operation)

@cython.locals(watch=Watch)
cdef catch_up(container)

@cython.locals(stand_in=Method)
cdef judged_method(container, method, str name)

@cython.locals(watch=Watch)
cdef store(container, key, value)

@cython.locals(watch=Watch)
cdef perform(container, str operation, bint native, function, tuple args, dict kwargs, tuple seen)

cdef bint inherits(container, str name) except -1
cdef load(container, key)
cdef read_part(Owner stand_in, part)
