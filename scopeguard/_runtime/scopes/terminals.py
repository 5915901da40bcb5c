"""What a terminal lookup needs in both `with` and `async with`."""

from __future__ import annotations

from types import FunctionType, MethodType

from scopeguard._runtime.scopes.lookups import defines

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

    def __init__(self, scope: Any, method: str, end: Any) -> None:
        self._scope = scope
        self._end = end
        setattr(self, method, end)

    def __call__(self, value: object) -> Any:
        return self._end()


def entered_scope(value: Any, terminal: Any, scope_type: type) -> Any:
    """The scope behind what generated code holds. None where that is the user's own value."""
    for held in (terminal, value):
        if type(held) is StandIn:
            return held._scope
    return value if type(value) is scope_type and terminal is None else None


def is_async_method(method: Any) -> bool:
    function = method.__func__ if type(method) is MethodType else method
    return type(function) is FunctionType and bool(function.__code__.co_flags & _CO_COROUTINE)


def declared_by_proxy(value: object) -> Any:
    """The terminal of the `@affine` class that a mock with a spec, or a proxy, stands for."""
    return getattr(value.__class__, DECLARATION, None)


def ends_asynchronously(value: object, method: str) -> bool:
    """Whether a value that is no context manager needs `async with`. TypeError if it cannot end."""
    if callable(found := getattr(value, method, None)):
        return is_async_method(found)
    if defines(value, "__aenter__") and defines(value, "__aexit__"):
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
