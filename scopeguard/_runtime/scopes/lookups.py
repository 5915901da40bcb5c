"""The lookups that C does better, as plain Python.

A compiled module gets `c_lookups.pxd` under this module's name, so keep the two alike.
"""

from __future__ import annotations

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
