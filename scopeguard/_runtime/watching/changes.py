# cython: binding=False, always_allow_keywords=False
"""How watched code shows us the changes that it makes.

Nearly always no loop is running over the object, and it is handed straight back. Otherwise a
stand-in takes the one operation that follows, runs the real one, and tells the watch.

To run Python code from here would put our frames on the stack, and recursion through them would
end early. So for that we step aside: the watch notes what is coming, and judges it afterwards.
"""

# ruff: noqa: F403, F405
from _operator import delitem, getitem, index, setitem

from scopeguard._runtime.watching import wrappers
from scopeguard._runtime.watching.blame import HERE
from scopeguard._runtime.watching.list_watches import INDEX_OPERATIONS, REORDER, ListWatch
from scopeguard._runtime.watching.native import *
from scopeguard._runtime.watching.watches import (
    OVERRIDDEN,
    REARRANGE,
    DictWatch,
    Facade,
    Watch,
    registry,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    import cython  # type: ignore[import-untyped, no-redef]

    T = TypeVar("T")

BUILTIN_METHOD: type = type([].append)
METHOD_WRAPPER: type = type([].__delitem__)
METHOD_DESCRIPTOR: type = type(list.append)
SLOT_WRAPPER: type = type(list.__delitem__)
PYTHON_METHOD: type = type((lambda self: None).__get__(0))
CONTAINER_TYPES = (list, dict, set, deque, OrderedDict)

IN_PLACE_METHODS = {
    "+=": "__iadd__",
    "-=": "__isub__",
    "*=": "__imul__",
    "&=": "__iand__",
    "|=": "__ior__",
    "^=": "__ixor__",
}
END_GROWTH = frozenset(("append", "extend"))
# The methods whose effect the size may not show, and what to expect of one that we do not run.
KEEPS_SIZE = {
    "sort": REARRANGE,
    "reverse": REARRANGE,
    "move_to_end": "move_to_end",
    "symmetric_difference_update": "__ixor__",
    "__ixor__": "__ixor__",
}

# A built-in method can call Python code too, as `update` does with a generator. Once this many
# are running, we step aside for all.
MOST_NESTED = 4
running: list[None] = []  # a counter that threads can share


def changing(container: "T") -> "T":
    """For `changing(a).remove(x)`, `changing(a)[k] = v` and `del changing(a)[k]`."""
    if registry.is_vacant(container):
        return container
    return stand_in_for(container, "__setitem__")  # type: ignore[no-any-return]


def changing_item(container: "T") -> "T":
    """For `changing_item(a)[i] = v`, where that can only replace a list's items."""
    watch = registry.find(container)
    if watch is None:
        return container
    if type(container) is list and type(watch) is ListWatch:
        list_watch = watch
        list_watch.stores += 1
        return container
    return stand_in_for(container, "__setitem__")  # type: ignore[no-any-return]


def appending(container: "T") -> "T":
    """For `appending(a).append(x)`, which harms no loop over a list, and so needs no stand-in."""
    if registry.is_vacant(container):
        return container
    watch = registry.find(container)
    if watch is None:
        return container
    if type(container) is not list:
        return stand_in_for(container, "__setitem__")  # type: ignore[no-any-return]
    if watch.pending is not None or watch.size != list_size(container):
        watch.catch_up(container)
    watch.size += 1  # if the call fails, that looks like a removal from the end
    return container


def changing_via(method: "T") -> "T":
    """For a call of a method as a value: an alias, `super().remove` or `list.remove`."""
    kind = type(method)
    function: Any = method
    if kind is BUILTIN_METHOD or kind is METHOD_WRAPPER or kind is PYTHON_METHOD:
        if not registry.is_vacant(function.__self__):
            function = judged_method(function.__self__, method, getattr(method, "__name__", ""))
    elif (kind is METHOD_DESCRIPTOR or kind is SLOT_WRAPPER) and (
        function.__objclass__ in CONTAINER_TYPES and len(running) < MOST_NESTED
    ):
        function = method_stand_in(None, method, function.__name__)
    return function  # type: ignore[no-any-return]


def changing_by(target: object, operator: str, operand: "T") -> "T":
    """For `a -= changing_by(a, "-=", b)`."""
    if registry.is_vacant(target):
        return operand
    if type(target) is not set or type(operand) is not set or operand or operator == "&=":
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
    """For `shuffle(rearranging(a))`: a function is about to move the items in any way."""
    if not registry.is_vacant(container):
        expect(container, REARRANGE)
    return container


def rearranging_by(operation: str, container: "T") -> "T":
    """For `insort(rearranging_by("insort", a), x)`, where we know more, and so can look at less.

    The operation is "insort", "heappush", "heappop", a special method's name, or "reorder" in
    `rearranging_by("reorder", a)[:] = sorted(a)`.
    """
    if registry.is_vacant(container):
        return container
    if operation == REORDER:
        return stand_in_for(container, operation)  # type: ignore[no-any-return]
    expect(container, operation)
    return container


def stand_in_for(target: object, store_operation: str) -> "Any":
    watch = registry.find(target)
    if watch is None:
        return target
    if len(running) >= MOST_NESTED:
        watch.expect(target, OVERRIDDEN)
        return target
    stand_in = Container.__new__(Container)
    stand_in._sg_target = target
    stand_in._sg_store = store_operation
    return stand_in


@cython.freelist(4)
@cython.cclass
class Container:
    """Stands in for a watched container, for one operation."""

    _sg_target: "Any"
    _sg_store: str

    def __getattribute__(self, name: str) -> "Any":
        if name in ("_sg_target", "_sg_store"):  # only uncompiled code reads its fields this way
            return object.__getattribute__(self, name)
        return judged_method(self._sg_target, getattr(self._sg_target, name), name)

    def __getitem__(self, key: object) -> "Any":
        return load(self._sg_target, key)

    def __setitem__(self, key: object, value: object) -> None:
        store(self._sg_target, key, value, self._sg_store)

    def __delitem__(self, key: object) -> None:
        target = self._sg_target
        operation = "__delitem__" if inherits(target, "__delitem__") else OVERRIDDEN
        perform(container_of(target), operation, delitem, (target, key), {}, 1)


@cython.freelist(4)
@cython.cclass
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
        store(self._sg_target, key, value, "__setitem__")


@cython.freelist(4)
@cython.cclass
class Method:
    """Stands in for a built-in method of a container, bound or not, for one call."""

    container: object
    method: "Any"
    name: str

    def __call__(self, /, *args: object, **kwargs: object) -> "Any":
        if self.container is None and args:
            return perform(args[0], self.name, self.method, args, kwargs, 1)
        return perform(self.container, self.name, self.method, args, kwargs, 0)


def judged_method(target: object, method: object, name: str) -> "Any":
    """A stand-in for a bound method whose meaning we know, or else the method itself."""
    if type(target) is list and name in END_GROWTH:
        catch_up(target)
        return method
    container = container_of(target)
    if container is target:
        is_known = type(method) is BUILTIN_METHOD or type(method) is METHOD_WRAPPER
    else:
        is_known = type(container) is list and wrappers.passes_on(method)
    if is_known and len(running) < MOST_NESTED:
        return method_stand_in(container, method, name)
    expect(container, KEEPS_SIZE.get(name, OVERRIDDEN))
    return method


def method_stand_in(container: object, method: object, name: str) -> Method:
    stand_in = Method.__new__(Method)
    stand_in.container = container
    stand_in.method = method
    stand_in.name = name
    return stand_in


def container_of(target: object) -> object:
    """The target itself, unless it keeps its items in a container that is being looped over."""
    watch = registry.find(target)
    if type(watch) is not Facade:
        return target
    facade = watch
    return facade.inner()


def perform(
    container: object,
    operation: str,
    function: "Any",
    args: "tuple[object, ...]",
    kwargs: dict[str, object],
    first: int,
) -> "Any":
    """Call `function`, and judge it as the container's `operation` on `args[first:]`."""
    seen = args[first:]
    watch: Watch | None = registry.find(container)
    if type(watch) is ListWatch and seen and type(seen[0]) is not int:  # noqa: SIM102
        if operation in INDEX_OPERATIONS:
            seen = (plain_key(seen[0]), *seen[1:])
            args = args[:first] + seen
    if watch is None:
        return function(*args, **kwargs)
    watch.catch_up(container)
    snapshot = watch.before(container, operation, seen)
    running.append(None)
    try:
        return function(*args, **kwargs)
    finally:
        running.pop()
        watch.after(container, operation, seen, snapshot, HERE)


def plain_key(key: "Any") -> object:
    """The index or slice with ints for such things as NumPy's. The list would convert them too."""
    if type(key) is slice:
        step = plain_index(key.step)  # a list asks for this one first
        return slice(plain_index(key.start), plain_index(key.stop), step)
    return plain_index(key)


def plain_index(number: "Any") -> object:
    if number is None or type(number) is int or not hasattr(type(number), "__index__"):
        return number
    return index(number)


def inherits(target: object, name: str) -> bool:
    """Does this special method do what a built-in's does, as no subclass has its own?"""
    if type(target) is list:
        return True
    method = getattr(type(target), name, None)
    container = container_of(target)
    if container is target:
        return type(method) is SLOT_WRAPPER
    return type(container) is list and wrappers.passes_on(method)


def load(container: "Any", key: object) -> "Any":
    """`container[key]`, which can insert into a mapping that has `__missing__`."""
    if type(container) is dict or type(registry.find(container)) is not DictWatch:
        return container[key]
    return perform(container, "__getitem__", getitem, (container, key), {}, 1)


def store(target: "Any", key: object, value: object, operation: str) -> None:
    watch = registry.find(target)
    if watch is None:
        target[key] = value
    elif type(target) is list and type(key) is int and type(watch) is ListWatch:
        changing_item(target)[key] = value
    elif type(target) is dict and type(watch) is DictWatch:
        watch.catch_up(target)
        target[key] = value
        if dict_size(target) != watch.size:
            watch.reconcile(target, HERE)
    else:
        operation = operation if inherits(target, "__setitem__") else OVERRIDDEN
        perform(container_of(target), operation, setitem, (target, key, value), {}, 1)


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
