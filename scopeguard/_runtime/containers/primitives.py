"""The few operations that C does better, as plain Python.

A compiled module gets `c_primitives.pxd` under this module's name, so keep the two alike.
None of them calls a subclass's override.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_RUNTIME = "scopeguard._runtime."

# CPython 3.15 runs a `for` at full speed only on a type that it can step through by index.
STEPS_BY_INDEX = False

list_size = list.__len__
list_append = list.append
list_item = list.__getitem__
list_iterator = list.__iter__
list_store = list.__setitem__
dict_store = dict.__setitem__
handled_exception = sys.exception


def size(container: Any) -> int:
    if isinstance(container, list):
        return list.__len__(container)
    return dict.__len__(container) if isinstance(container, dict) else set.__len__(container)


def front_id(container: Any, index: int) -> int:
    """The identity of an item of a list. It is 0 past the end, and for a dict or a set."""
    found = (
        list.__getitem__(container, slice(index, index + 1)) if has_type(container, list) else ()
    )
    return id(found[0]) if found else 0


def may_be_lock_counted(value: object) -> bool:
    """A quick test that rules out most values."""
    return issubclass(type(value), (list, dict, set))


def has_type(value: object, kind: type) -> bool:
    """`isinstance`, except that a mock or a proxy is not asked for its `__class__`."""
    return issubclass(type(value), kind)


def caller_code() -> CodeType | None:
    """The code that called into the runtime, if Python code did."""
    frame = _caller()
    return frame and frame.f_code


def caller_offset() -> int:
    frame = _caller()
    return frame.f_lasti if frame else -1


def _caller() -> FrameType | None:
    frame = sys._getframe().f_back
    while frame and str(frame.f_globals.get("__name__")).startswith(_RUNTIME):
        frame = frame.f_back
    return frame


def step_by_index(kind: type) -> None:
    """Make `ListSteps` such a type. Only C can."""


def publish(kind: Any, name: str) -> None:
    """Give a container class its public name, and run its `__cinit__` as Cython would."""

    def create(cls: type, /, *args: object, **kwargs: object) -> object:
        container = super(kind, cls).__new__(cls)
        container.__cinit__()
        return container

    kind.__module__ = name.rpartition(".")[0]
    kind.__new__ = staticmethod(create)
