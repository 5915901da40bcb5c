cimport cython

from scopeguard._runtime.watching cimport wrappers
from scopeguard._runtime.watching.c_native cimport *
from scopeguard._runtime.watching.list_watches cimport ListWatch
from scopeguard._runtime.watching.watches cimport DictWatch, Facade, Registry, Watch

cdef Registry registry
cdef object HERE, OVERRIDDEN, REARRANGE, BUILTIN_METHOD, METHOD_WRAPPER, PYTHON_METHOD
cdef object METHOD_DESCRIPTOR, SLOT_WRAPPER
cdef tuple CONTAINER_TYPES
cdef frozenset END_GROWTH, INDEX_OPERATIONS
cdef dict IN_PLACE_METHODS, KEEPS_SIZE
cdef list running
cdef Py_ssize_t MOST_NESTED


@cython.final
cdef class Container:
    cdef object _sg_target
    cdef str _sg_store


@cython.final
cdef class Owner:
    cdef object _sg_target
    cdef str _sg_operation


@cython.final
cdef class Method:
    cdef object container
    cdef object method
    cdef str name


@cython.locals(watch=Watch, list_watch=ListWatch)
cpdef changing_item(container)

@cython.locals(watch=Watch)
cpdef appending(container)

@cython.locals(stand_in=Owner)
cpdef changing_part(str operator, owner)

@cython.locals(watch=Watch, stand_in=Container)
cdef stand_in_for(target, str store_operation)

@cython.locals(watch=Watch)
cdef expect(container, str operation)

@cython.locals(watch=Watch)
cdef catch_up(container)

@cython.locals(is_known=bint)
cdef judged_method(target, method, str name)

@cython.locals(stand_in=Method)
cdef Method method_stand_in(container, method, str name)

@cython.locals(watch=Watch, facade=Facade)
cdef container_of(target)

@cython.locals(watch=Watch)
cdef store(target, key, value, str operation)

@cython.locals(watch=Watch, seen=tuple)
cdef perform(container, str operation, function, tuple args, dict kwargs, Py_ssize_t first)

cdef plain_key(key)
cdef plain_index(number)
cdef bint inherits(target, str name) except -1
cdef load(container, key)
cdef read_part(Owner stand_in, part)
