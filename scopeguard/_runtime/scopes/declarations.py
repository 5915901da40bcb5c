"""The decorators `affine` and `noraise`."""

from __future__ import annotations

from scopeguard._runtime.scopes.generators import new_manager
from scopeguard._runtime.scopes.terminals import DECLARATION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., object])

_CO_GENERATOR = 0x20
_CO_ASYNC_GENERATOR = 0x200


def affine(target: Any, /) -> Any:
    """Declare how a resource ends.

    `@affine("release")` on a class names its terminal method; bare `@affine` means `close`.
    On a generator function it replaces `@contextmanager` or `@asynccontextmanager`.
    """
    if isinstance(target, str):
        return lambda cls: _declare_terminal(cls, target)
    if isinstance(target, type):
        return _declare_terminal(target, "close")
    return _manage_generator(target)


def noraise(function: Function, /) -> Function:
    """Promise that `function` never raises, not even for a signal or for lack of memory or stack.

    The compiler may then end a scope without `try`. Nothing changes at run time.
    """
    if not callable(function) and not isinstance(function, classmethod):
        raise TypeError(f"@noraise applies to a function, not {type(function).__name__!r}")
    return function


def _declare_terminal(cls: object, method: str) -> object:
    if not isinstance(cls, type):
        raise TypeError(f"@affine({method!r}) applies to a class; a generator takes bare @affine")
    if not callable(getattr(cls, method, None)):
        raise TypeError(
            f"{cls.__name__!r} has no method {method!r} to be its terminal: "
            'name one, as in @affine("release")'
        )
    setattr(cls, DECLARATION, method)
    return cls


def _manage_generator(function: Any) -> object:
    from functools import update_wrapper

    flags = _generator_flags(function)
    if flags & _CO_ASYNC_GENERATOR:
        from contextlib import asynccontextmanager

        return asynccontextmanager(function)
    if flags & _CO_GENERATOR:
        return update_wrapper(_acquirer(function), function)
    name = getattr(function, "__qualname__", function)
    raise TypeError(f"@affine applies to a class or to a function that yields, not to {name!r}")


def _acquirer(function: Any) -> Any:
    """A real function, as `inspect` and `mock` expect. Its closure holds `function` alone."""

    def acquire(*args: Any, **kwargs: Any) -> Any:
        generator = function(*args, **kwargs) if kwargs else function(*args)
        return new_manager(generator, function, args, kwargs)

    return acquire


ACQUIRE_CODE = _acquirer(None).__code__


def _generator_flags(function: Any) -> int:
    """The code flags of the generator function behind any decorators and partials, or 0."""
    from functools import partial

    while function is not None:
        flags: int = getattr(getattr(function, "__code__", None), "co_flags", 0)
        if flags & (_CO_GENERATOR | _CO_ASYNC_GENERATOR):
            return flags
        inner = "func" if isinstance(function, partial) else "__wrapped__"
        function = getattr(function, inner, None)
    return 0
