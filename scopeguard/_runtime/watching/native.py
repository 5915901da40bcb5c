"""Raw access to containers, which no subclass can override or observe.

`c_native.pxd` gives the functions' names to C macros, and the compiled modules call those.
Cython lets only a star import bind such a name, so that is how this module is imported.

A sequence is a list, or an Element of ElementTree that is read by its own slots.
"""

import sys
from gc import get_referents

from scopeguard._runtime.mutex import new_mutex, take_turns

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
    "advance",
    "cython",
    "deque",
    "dict_size",
    "first_referent",
    "free_by_finaliser",
    "id_at",
    "id_count",
    "is_only_thread",
    "is_subtype",
    "item_id",
    "item_ids",
    "iterates_itself",
    "last_key_id",
    "list_item_id",
    "list_item_or",
    "list_size",
    "make_atomic",
    "offset_of",
    "sequence_size",
    "start_blank",
    "user_frame",
]

_ID_WIDTH = (sys.maxsize.bit_length() + 1) // 8
_OUR_MODULES = (f"{__package__}.", take_turns.__module__)
_mutex = new_mutex()


def _coroutine_type() -> type:
    async def sample() -> None: ...

    coroutine = sample()
    coroutine.close()
    return type(coroutine)


COROUTINE = _coroutine_type()
GENERATOR: type = type(each for each in "")


class cython:
    """Stands in for the directives on classes. Cython ignores these in a `.pxd`, in silence.

    It finds them by an `import cython` that never runs. `cclass` must be the innermost.
    """

    cclass = no_gc = no_gc_clear = staticmethod(lambda kind: kind)
    freelist = staticmethod(lambda size: lambda kind: kind)


def make_atomic(kind: type, methods: str) -> None:
    """Keep other threads out of these methods, as the GIL does where they are compiled."""
    take_turns(_mutex, kind, *methods.split())


def start_blank(kind: type, objects: tuple[str, ...], numbers: tuple[str, ...]) -> None:
    """Have these fields start as None and as 0, as Cython's do, so that no code need set them."""
    for name in objects:
        setattr(kind, name, None)
    for name in numbers:
        setattr(kind, name, 0)


def free_by_finaliser(kind: "Any") -> None:
    """Run the class's `__dealloc__` as Cython would."""
    kind.__del__ = kind.__dealloc__


def is_subtype(kind: type, base: type) -> bool:
    return type.__subclasscheck__(base, kind)


def list_size(items: "Any") -> int:
    return list.__len__(items)


def list_item_or(items: "Any", index: int, missing: object) -> "Any":
    try:
        return list.__getitem__(items, index) if index >= 0 else missing
    except IndexError:
        return missing


def sequence_size(items: "Any") -> int:
    return list.__len__(items) if issubclass(type(items), list) else len(items)


def _run(items: "Any", start: int, stop: int) -> "Any":
    run = slice(start, max(start, stop))
    return list.__getitem__(items, run) if issubclass(type(items), list) else items[run]


def item_id(items: "Any", index: int) -> int:
    """The identity of an item, or 0 outside the sequence."""
    found = _run(items, index, index + 1) if index >= 0 else ()
    return id(found[0]) if found else 0


list_item_id = item_id


def item_ids(items: "Any", start: int, stop: int) -> bytes:
    """The identities of `items[start:stop]`, packed as pointers. `start` is not negative."""
    ids = map(id, _run(items, start, stop))
    return b"".join([each.to_bytes(_ID_WIDTH, sys.byteorder) for each in ids])


def id_count(packed: bytes) -> int:
    return len(packed) // _ID_WIDTH


def id_at(packed: bytes, index: int) -> int:
    """One of the identities, or 0 past the end."""
    return int.from_bytes(packed[index * _ID_WIDTH : (index + 1) * _ID_WIDTH], sys.byteorder)


def dict_size(mapping: "Any") -> int:
    return dict.__len__(mapping)


def last_key_id(mapping: "Any") -> int:
    try:
        return id(next(dict.__reversed__(mapping)))
    except (StopIteration, RuntimeError):  # it is empty, or another thread has just changed it
        return 0


def first_referent(iterator: object, base: type) -> "Any":
    """The first instance of `base` that a built-in iterator holds, or None."""
    for referent in get_referents(iterator):
        if is_subtype(type(referent), base):
            return referent
    return None


def iterates_itself(iterator: object) -> bool:
    """Is `iter(iterator)` sure to return it, and run no other code? Only C can tell."""
    return type(iterator) is GENERATOR


def is_only_thread() -> bool:
    """Is this sure to be the interpreter's only thread? Only C can tell."""
    return False


def advance(steps: "Any", end: object, loop: "Any") -> "Any":
    """The next item, or `end`. The loop hears of an error, which then goes on unchanged."""
    try:
        return next(steps, end)
    except BaseException as error:
        loop.step_failed(error)
        raise


def user_frame() -> "Any":
    """The innermost frame outside this package, or None if C code started the thread."""
    frame = sys._getframe().f_back
    while frame is not None and is_ours(frame):
        frame = frame.f_back
    return frame


def is_ours(frame: "Any") -> bool:
    return str(frame.f_globals.get("__name__")).startswith(_OUR_MODULES)


def offset_of(frame: "Any") -> int:
    return int(frame.f_lasti)
