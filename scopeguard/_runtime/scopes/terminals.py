"""What a terminal lookup needs in both `with` and `async with`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The class attribute in which @affine records the name of the terminal method.
DECLARATION = "__affine__"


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


def has_async_terminal(value: object) -> bool:
    if special(value, "__aenter__") is not None and special(value, "__aexit__") is not None:
        return True
    return callable(getattr(value, "aclose", None))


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
