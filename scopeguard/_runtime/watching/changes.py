# cython: binding=False, always_allow_keywords=False
"""How watched code shows us the changes that it makes.

Nearly always no loop is running over the object, and it is handed straight back. Otherwise a
stand-in takes the one operation that follows, runs the real one, and tells the watch.
"""

# ruff: noqa: F403, F405
from _operator import delitem, getitem, setitem

from scopeguard._runtime.watching.blame import HERE
from scopeguard._runtime.watching.list_watches import OVERRIDDEN, ListWatch
from scopeguard._runtime.watching.native import *
from scopeguard._runtime.watching.watches import DictWatch, registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")

BUILTIN_METHOD: type = type([].append)
METHOD_WRAPPER: type = type([].__delitem__)
METHOD_DESCRIPTOR: type = type(list.append)
SLOT_WRAPPER: type = type(list.__delitem__)
PYTHON_METHOD: type = type((lambda self: None).__get__(0))
NATIVE_METHODS = (BUILTIN_METHOD, METHOD_WRAPPER, METHOD_DESCRIPTOR, SLOT_WRAPPER)
CONTAINER_TYPES = (list, dict, set, deque, OrderedDict)

IN_PLACE_METHODS = {
    "+=": "__iadd__",
    "-=": "__isub__",
    "*=": "__imul__",
    "&=": "__iand__",
    "|=": "__ior__",
    "^=": "__ixor__",
}


def changing(container: "T") -> "T":
    """For `changing(a).remove(x)`, `changing(a)[k] = v` and `del changing(a)[k]`."""
    if registry.find(container) is None:
        return container
    stand_in = Container.__new__(Container)
    stand_in._sg_target = container
    return stand_in  # type: ignore[return-value]


def changing_item(container: "T") -> "T":
    """For `changing_item(a)[i] = v`, where `i` is no slice. That only replaces a list's item."""
    watch = registry.find(container)
    if watch is None:
        return container
    if type(container) is list and isinstance(watch, ListWatch):
        list_watch = watch
        list_watch.stores += 1
        return container
    return changing(container)


def changing_via(method: "T") -> "T":
    """For a call of a method as a value: an alias, `super().remove` or `list.remove`."""
    kind = type(method)
    function: Any = method
    if kind is BUILTIN_METHOD or kind is METHOD_WRAPPER or kind is PYTHON_METHOD:
        container = function.__self__
        if registry.find(container) is not None:
            function = judged_method(container, method, getattr(method, "__name__", ""))
    elif (kind is METHOD_DESCRIPTOR or kind is SLOT_WRAPPER) and (
        function.__objclass__ in CONTAINER_TYPES
    ):
        function = judged_method(None, method, function.__name__)
    return function  # type: ignore[no-any-return]


def changing_by(target: object, operator: str, operand: "T") -> "T":
    """For `a -= changing_by(a, "-=", b)`."""
    if registry.find(target) is not None:
        expect(target, IN_PLACE_METHODS[operator])
    return operand


def changing_part(operator: str, owner: "T") -> "T":
    """For `changing_part("-=", x).a -= b` and `changing_part("-=", x)[k] -= b`."""
    # No operator can move a list's items, so loops over lists alone need no stand-in.
    if not registry.strict:
        return owner
    stand_in = Owner.__new__(Owner)
    stand_in._sg_target = owner
    stand_in._sg_operation = IN_PLACE_METHODS[operator]
    return stand_in  # type: ignore[return-value]


def rearranging(container: "T") -> "T":
    """For `heappush(rearranging(a), x)`: a library function is about to move the items."""
    expect(container, "rearrange")
    return container


class Container:
    """Stands in for a watched container, for one operation."""

    _sg_target: "Any"

    def __getattribute__(self, name: str) -> "Any":
        if name == "_sg_target":  # only uncompiled code reads its own fields this way
            return object.__getattribute__(self, name)
        return judged_method(self._sg_target, getattr(self._sg_target, name), name)

    def __getitem__(self, key: object) -> "Any":
        return load(self._sg_target, key)

    def __setitem__(self, key: object, value: object) -> None:
        store(self._sg_target, key, value)

    def __delitem__(self, key: object) -> None:
        container = self._sg_target
        native = inherits(container, "__delitem__")
        perform(container, "__delitem__", native, delitem, (container, key), {}, (key,))


class Owner:
    """Stands in for any object, for one augmented assignment to its attribute or item.

    The operator runs in the user's own frame, between the read and the write that we see.
    """

    _sg_target: "Any"
    _sg_operation: str

    def __getattribute__(self, name: str) -> "Any":
        if name in ("_sg_target", "_sg_operation"):  # uncompiled code only
            return object.__getattribute__(self, name)
        return read_part(self, getattr(self._sg_target, name))

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("_sg_target", "_sg_operation"):  # uncompiled code only
            object.__setattr__(self, name, value)
            return
        catch_up(value)
        setattr(self._sg_target, name, value)

    def __getitem__(self, key: object) -> "Any":
        return read_part(self, load(self._sg_target, key))

    def __setitem__(self, key: object, value: object) -> None:
        catch_up(value)
        store(self._sg_target, key, value)


class Method:
    """Stands in for a method of a container, bound or not, for one call."""

    container: object
    method: "Any"
    name: str

    def __call__(self, /, *args: object, **kwargs: object) -> "Any":
        container, seen = self.container, args
        if container is None and args:
            container, seen = args[0], args[1:]
        native = type(self.method) in NATIVE_METHODS
        return perform(container, self.name, native, self.method, args, kwargs, seen)


def judged_method(container: object, method: object, name: str) -> "Any":
    stand_in = Method.__new__(Method)
    stand_in.container = container
    stand_in.method = method
    stand_in.name = name
    return stand_in


def perform(
    container: object,
    operation: str,
    native: bool,
    function: "Any",
    args: "tuple[object, ...]",
    kwargs: dict[str, object],
    seen: "tuple[object, ...]",
) -> "Any":
    """Call `function`, and judge it as the container's `operation` with the arguments `seen`."""
    watch = registry.find(container)
    if watch is None:
        return function(*args, **kwargs)
    if not native and isinstance(watch, ListWatch):
        operation = OVERRIDDEN
    watch.catch_up(container)
    snapshot = watch.before(container, operation, seen)
    try:
        return function(*args, **kwargs)
    finally:
        watch.after(container, operation, seen, snapshot, HERE)


def inherits(container: object, name: str) -> bool:
    """Is this special method a built-in's, and not a subclass's own?"""
    return type(container) is list or type(getattr(type(container), name, None)) is SLOT_WRAPPER


def load(container: "Any", key: object) -> "Any":
    """`container[key]`, which can insert into a mapping that has `__missing__`."""
    if type(container) is dict or not isinstance(registry.find(container), DictWatch):
        return container[key]
    return perform(container, "__getitem__", False, getitem, (container, key), {}, ())


def store(container: "Any", key: object, value: object) -> None:
    watch = registry.find(container)
    if watch is None:
        container[key] = value
    elif type(container) is list and type(key) is int:
        changing_item(container)[key] = value
    elif type(container) is dict:
        watch.catch_up(container)
        container[key] = value
        if dict_size(container) != watch.size:
            watch.reconcile(container, HERE)
    else:
        native = inherits(container, "__setitem__")
        perform(container, "__setitem__", native, setitem, (container, key, value), {}, (key,))


def read_part(stand_in: Owner, part: "T") -> "T":
    expect(part, stand_in._sg_operation)
    return part


def expect(container: object, operation: str) -> None:
    watch = registry.find(container)
    if watch is not None:
        watch.expect(container, operation)


def catch_up(container: object) -> None:
    watch = registry.find(container)
    if watch is not None:
        watch.catch_up(container)
