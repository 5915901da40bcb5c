"""The lookups that C does better, as plain Python.

A compiled module gets `c_lookups.pxd` under this module's name, so keep the two alike.
"""

from __future__ import annotations

from _thread import LockType, RLock
from types import FunctionType, MethodDescriptorType, MethodType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CO_COROUTINE = 0x80


def _on_type(value: object, name: str) -> Any:
    for base in type(value).__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return None


def special(value: object, name: str) -> Any:
    """Look `name` up as the interpreter does `__enter__`: on the type alone. None if absent."""
    found = _on_type(value, name)
    bind = None if found is None else getattr(type(found), "__get__", None)
    return found if bind is None else bind(found, value, type(value))


def unbound(value: object, name: str) -> Any:
    """The method, if calling it with `value` first is the same as binding it. Otherwise None."""
    found = _on_type(value, name)
    return found if type(found) in (FunctionType, MethodDescriptorType) else None


def defines(value: object, name: str) -> bool:
    return _on_type(value, name) is not None


def has_plain_method(value: object, name: str) -> bool:
    """Whether the class has `name` as a `def`, which is no `async def`."""
    found = _on_type(value, name)
    return type(found) is FunctionType and not found.__code__.co_flags & _CO_COROUTINE


def generator_behind(callee: Any, acquire_code: object) -> Any:
    """The generator function that `@affine` wrapped, bound as `callee` is. None for any other."""
    function = callee.__func__ if type(callee) is MethodType else callee
    if type(function) is not FunctionType or function.__code__ is not acquire_code:
        return None
    inner = function.__closure__[0].cell_contents  # type: ignore[index]
    return inner if function is callee else MethodType(inner, callee.__self__)


def uninterruptible(scope: Any) -> Any:
    """A scope that Ctrl-C cannot come between a lock and its block. Compiled, any scope is that."""
    is_lock = type(scope.value) in (LockType, RLock) and scope.terminal is None
    return _LockScope(scope) if is_lock else scope


class _LocksOwn:
    """Gives `with` the lock's own method, so that none of our bytecode runs around it."""

    def __set_name__(self, cls: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: Any, cls: type) -> Any:
        return self if holder is None else getattr(holder.scope.value, self._name)

    def __call__(self, holder: Any, *details: object) -> Any:  # as `ExitStack` calls it
        return getattr(holder.scope, self._name)(*details)


class _LockScope:
    __enter__ = _LocksOwn()
    __exit__ = _LocksOwn()

    def __init__(self, scope: Any) -> None:
        self.scope = scope

    def __aenter__(self) -> Any:
        return self.scope.__aenter__()

    def __aexit__(self, *details: object) -> Any:
        return self.scope.__aexit__(*details)
