"""Keeps the runtime within reach of finalizers that run while Python shuts down.

Python's last act is to set the globals of every surviving module to None, those that begin with an
underscore first. A `__del__` that only needs its own object would work as written, and fail once
rewritten, for want of `_sg` or of the runtime's own globals. Python wipes only the keys that are
strings, so just before that we store ours under keys that merely compare equal to their names.
"""

from __future__ import annotations

import atexit
import sys
from _weakref import ref
from types import ModuleType

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any

# The hook gives a module the smallest of these that has all that it calls.
_RUNTIMES = (
    "scopeguard.rt",
    "scopeguard._runtime.unwatched",
    "scopeguard._runtime.watching.generated",
)
_PREFIX = "_sg"
# The compiler counts on from the prefix where the program has taken that name.
_RUNTIME_NAMES = (_PREFIX, *(f"{_PREFIX}{number}" for number in range(2, 10)))


class _LastingName:
    __slots__ = ("name",)

    def __init__(self, name: object) -> None:
        self.name = name

    def __hash__(self) -> int:
        return self.name.__hash__()

    def __eq__(self, other: object) -> bool:
        return self.name == other


class _Trigger(ModuleType):
    """Dies when Python empties `sys.modules`: after every exit handler and thread has stopped."""

    def __init__(self) -> None:
        super().__init__(f"{__name__}.trigger")
        self.runtimes = [sys.modules[name] for name in _RUNTIMES if name in sys.modules]
        self.modules = [
            (name, ref(module))
            for name, module in sys.modules.copy().items()
            if issubclass(type(module), ModuleType)
        ]

    def __del__(self) -> None:
        if not sys.is_finalizing():
            return
        for name, reference in self.modules:
            if (module := reference()) is None:
                continue
            namespace = object.__getattribute__(module, "__dict__")  # wakes no lazy module
            if name == "scopeguard.rt" or name.startswith("scopeguard._runtime."):
                _keep_runtime(namespace)
            elif any(namespace.get(n) is each for n in _RUNTIME_NAMES for each in self.runtimes):
                _keep(namespace, [key for key in namespace if str(key).startswith(_PREFIX)])


def _keep_runtime(namespace: dict[object, Any]) -> None:
    for value in namespace.values():
        if type(value).__name__ == "_lru_cache_wrapper":
            value.cache_clear()  # or what it holds of the program's would never be finalized
    # Python itself looks these up while an exception is set, when no `__eq__` of ours may run.
    _keep(namespace, [key for key in namespace if not str(key).startswith("__")])


def _keep(namespace: dict[object, Any], names: list[object]) -> None:
    for name in names:
        key = _LastingName(name)
        namespace[key] = namespace.pop(name)


def _arm() -> None:
    trigger = _Trigger()
    sys.modules[trigger.__name__] = trigger


atexit.register(_arm)
