"""Raw access to containers, which no subclass can override or observe.

`watches.pxd` gives the functions' names to C macros, and the compiled modules call those.
Cython lets only a star import bind such a name, so that is how this module is imported.
"""

from gc import get_referents
from sys import byteorder, maxsize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import OrderedDict, deque
    from typing import Any
else:
    from _collections import OrderedDict, deque

__all__ = [
    "COROUTINE",
    "GENERATOR",
    "OrderedDict",
    "deque",
    "dict_size",
    "first_referent",
    "is_subtype",
    "iterates_itself",
    "list_ids",
    "list_item_id",
    "list_size",
]


def _coroutine_type() -> type:
    async def sample() -> None: ...

    coroutine = sample()
    coroutine.close()
    return type(coroutine)


COROUTINE = _coroutine_type()
GENERATOR: type = type(each for each in "")


def is_subtype(kind: type, base: type) -> bool:
    return issubclass(kind, base)


def list_size(items: "Any") -> int:
    return list.__len__(items)


def list_item_id(items: "Any", index: int) -> int:
    """The identity of an item, or 0 outside the list."""
    try:
        return id(list.__getitem__(items, index)) if index >= 0 else 0
    except IndexError:
        return 0


def list_ids(items: "Any", start: int, stop: int) -> bytes:
    """The identities of `items[start:stop]`, packed as pointers. `start` is not negative."""
    width = (maxsize.bit_length() + 1) // 8
    run = list.__getitem__(items, slice(start, max(start, stop)))
    return b"".join([id(item).to_bytes(width, byteorder) for item in run])


def first_referent(iterator: object, base: type) -> "Any":
    """The first instance of `base` that a built-in iterator holds, or None."""
    for referent in get_referents(iterator):
        if issubclass(type(referent), base):
            return referent
    return None


def iterates_itself(iterator: object) -> bool:
    """Is `iter(iterator)` sure to return it, and run no other code? Only C can tell."""
    return type(iterator) is GENERATOR


def dict_size(mapping: "Any") -> int:
    return dict.__len__(mapping)
