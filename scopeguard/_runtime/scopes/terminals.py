"""What a terminal lookup needs in both `with` and `async with`."""

from __future__ import annotations

from types import FunctionType, MethodType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The class attribute in which @affine records the name of the terminal method.
DECLARATION = "__affine__"

_CO_COROUTINE = 0x80


class StandIn:
    """Ends a scope by the call that generated code makes, when the value was not the one expected.

    That call is either `terminal(value)` or a method of the value, so this serves as either.
    """

    def __init__(self, scope: Any, method: str) -> None:
        self._scope = scope
        setattr(self, method, scope.close)

    def __call__(self, value: object) -> Any:
        return self._scope.close()


def special(value: object, name: str) -> Any:
    """Look `name` up as the interpreter does `__enter__`: on the type alone. None if absent."""
    kind = type(value)
    for base in kind.__mro__:
        if name in base.__dict__:
            found = base.__dict__[name]
            bind = getattr(type(found), "__get__", None)
            return found if bind is None else bind(found, value, kind)
    return None


def generator_behind(callee: Any, acquire_code: object) -> Any:
    """The generator function that `@affine` wrapped, bound as `callee` is. None for any other."""
    function = callee.__func__ if type(callee) is MethodType else callee
    if type(function) is not FunctionType or function.__code__ is not acquire_code:
        return None
    inner = function.__closure__[0].cell_contents  # type: ignore[index]
    return inner if function is callee else MethodType(inner, callee.__self__)


def is_async_method(method: Any) -> bool:
    function = method.__func__ if type(method) is MethodType else method
    return type(function) is FunctionType and bool(function.__code__.co_flags & _CO_COROUTINE)


def ends_asynchronously(value: object, method: str) -> bool:
    """Whether a value that is no context manager needs `async with`. TypeError if it cannot end."""
    if callable(found := getattr(value, method, None)):
        return is_async_method(found)
    if special(value, "__aenter__") is not None and special(value, "__aexit__") is not None:
        return True
    if callable(getattr(value, "aclose", None)):
        return True
    raise no_terminal(value)


def no_terminal(value: object) -> TypeError:
    return TypeError(
        f"{type(value).__name__!r} object has no terminal: pass one as the second argument, "
        "or give its class @affine, the context-manager protocol or close()"
    )


def needs_async(value: object) -> TypeError:
    return TypeError(
        f"{type(value).__name__!r} object ends asynchronously: use `async with scoped(...)`"
    )


def not_callable(terminal: object) -> TypeError:
    return TypeError(f"a terminal must be callable, not {type(terminal).__name__!r}")
