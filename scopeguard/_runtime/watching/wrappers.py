# cython: binding=False
"""The standard library's collections that keep their items in a plain container.

None of their modules is imported here: an instance can exist only once the program has done that.
"""

# ruff: noqa: F403, F405
import sys
from _collections_abc import MappingView

from scopeguard._runtime.watching.native import *

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The generators that iterate these collections: the module and the class of each collection, and
# the special method that must be that class's own, or the generator would read something else.
USER_LIST = ("collections", "UserList", "__getitem__")
USER_DICT = ("collections", "UserDict", "__iter__")
WEAK_KEYS = ("weakref", "WeakKeyDictionary", "")
WEAK_VALUES = ("weakref", "WeakValueDictionary", "")
GENERATORS = {
    "Sequence.__iter__": USER_LIST,
    "Sequence.__reversed__": USER_LIST,
    "KeysView.__iter__": USER_DICT,
    "ItemsView.__iter__": USER_DICT,
    "ValuesView.__iter__": USER_DICT,
    "WeakSet.__iter__": ("_weakrefset", "WeakSet", ""),
    "WeakKeyDictionary.keys": WEAK_KEYS,
    "WeakKeyDictionary.items": WEAK_KEYS,
    "WeakKeyDictionary.values": WEAK_KEYS,
    "WeakValueDictionary.keys": WEAK_VALUES,
    "WeakValueDictionary.items": WEAK_VALUES,
    "WeakValueDictionary.values": WEAK_VALUES,
    "WeakValueDictionary.itervaluerefs": WEAK_VALUES,
}


def loaded_class(module: str, name: str) -> "Any":
    found = getattr(sys.modules.get(module), name, None)
    return found if isinstance(found, type) else None


def wrapper_behind(generator: "Any") -> "Any":
    """The collection whose `data` this generator is about to go through, or None."""
    row = GENERATORS.get(generator.__qualname__)
    kind = None if row is None else loaded_class(row[0], row[1])
    if row is None or kind is None:
        return None
    if row is USER_DICT:
        view = first_referent(generator, MappingView)
        wrapper = None if view is None else first_referent(view, kind)
    else:
        wrapper = first_referent(generator, kind)
    if wrapper is None or generator.gi_suspended or generator.gi_running:
        return None
    if not row[2]:  # from Python 3.14, a weak collection iterates a copy and needs no guard
        return wrapper if "_IterationGuard" in generator.gi_code.co_names else None
    is_library = generator.gi_frame.f_globals is MappingView.__init__.__globals__
    return wrapper if is_library and getattr(type(wrapper), row[2]) is vars(kind)[row[2]] else None


def data_of(wrapper: object) -> "Any":
    """Its container, if that is a built-in one which can be had without running any code."""
    data = object.__getattribute__(wrapper, "__dict__").get("data")
    kind = type(data)
    return data if kind is list or kind is dict or kind is set or kind is OrderedDict else None


def is_backward(generator: "Any") -> bool:
    return bool(generator.__qualname__ == "Sequence.__reversed__")


def generator_position(generator: "Any") -> int:
    """The gap at which one of `Sequence`'s generators stands, or -1 unless it is suspended."""
    if not generator.gi_suspended:
        return -1
    return int(generator.gi_frame.f_locals.get("i", -2)) + (not is_backward(generator))


def passes_on(method: object) -> bool:
    """Is this a method of UserList itself, which calls the list's method of the same name?"""
    kind = loaded_class("collections", "UserList")
    function = getattr(method, "__func__", method)
    return kind is not None and vars(kind).get(getattr(function, "__name__", "")) is function


def element_behind(iterator: object) -> "Any":
    """The ElementTree element whose children this iterator reads by index, or None."""
    kind = loaded_class("_elementtree", "Element")
    element = None if kind is None else first_referent(iterator, kind)
    if element is None:
        return None
    own = type(element)
    return element if own.__getitem__ is kind.__getitem__ and own.__len__ is kind.__len__ else None
