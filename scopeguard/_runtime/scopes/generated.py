"""What lowered scopes call. docs/scopes.md shows each name in its place."""

from __future__ import annotations

import builtins
from sys import exception

from scopeguard._runtime.scopes import failures
from scopeguard._runtime.scopes.asynchronous import new_async_scope
from scopeguard._runtime.scopes.generators import did_not_stop, did_not_yield
from scopeguard._runtime.scopes.scope import new_scope
from scopeguard._runtime.scopes.terminals import DECLARATION, StandIn, is_async_method

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from scopeguard._runtime.scopes.signatures import (
        as_terminal,
        awaited,
        enter,
        enter_async,
        generator_of,
        manager,
        manager_async,
        throw_into,
        unwind,
        unwind_async,
    )

    T = TypeVar("T")
else:
    from scopeguard._runtime.scopes.asynchronous import (
        awaited,
        enter_async,
        manager_async,
        unwind_async,
    )
    from scopeguard._runtime.scopes.scope import (
        as_terminal,
        enter,
        generator_of,
        manager,
        throw_into,
        unwind,
    )

__all__ = [
    "BodyError",
    "affine_class",
    "as_terminal",
    "awaited",
    "builtins",
    "did_not_stop",
    "did_not_yield",
    "enter",
    "enter_async",
    "generator_of",
    "manager",
    "manager_async",
    "raise_primary",
    "stand_in",
    "stand_in_async",
    "throw_into",
    "unwind",
    "unwind_async",
]


def affine_class(cls: object, method: str, *, is_async: bool = False) -> Any:
    """`cls`, if calling `method` is how its instances end. Otherwise None, which is no type."""
    declared = getattr(cls, DECLARATION, None) == method
    return cls if declared and (is_async or not is_async_method(getattr(cls, method))) else None


def stand_in(value: T, terminal: object = None, *, method: str = "close") -> tuple[T, Any]:
    """Enter a value that failed a run-time test. Returns what the name gets, and its `StandIn`."""
    scope = new_scope(value, terminal)
    return scope.__enter__(), StandIn(scope, method, scope.close)


async def stand_in_async(
    value: T, terminal: object = None, *, method: str = "close"
) -> tuple[T, Any]:
    """`stand_in` for `async with`."""
    scope = new_async_scope(value, terminal)
    return await scope.__aenter__(), StandIn(scope, method, scope.aclose)


class BodyError:
    """The exception being handled, noted on its way to the `__exit__` of a real `with`."""

    __slots__ = ("before", "error", "raised_again")

    def __init__(self) -> None:
        error: Any = exception()
        self.error: BaseException = error
        self.before = failures.snapshot(error)
        self.raised_again = False

    def release(self) -> None:
        """Undo the marks that `raise_primary` left on the exception, and let go of it."""
        if self.raised_again:
            failures.restore(self.error, self.before)
        del self.error, self.before


def raise_primary(body: BodyError | None) -> None:
    """Raise the body's exception again if the one being handled is only a cleanup failure."""
    if body is None:
        return
    failure: Any = exception()
    if failures.stays_primary(body.error, body.before, failure, by_manager=True):
        body.raised_again = True
        raise body.error
