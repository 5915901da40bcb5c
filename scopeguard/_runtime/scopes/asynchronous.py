"""`async with scoped(...)`, and what its lowered forms call."""

from __future__ import annotations

from _collections_abc import Awaitable
from types import GeneratorType

from scopeguard._runtime.scopes import terminals
from scopeguard._runtime.scopes.failures import snapshot, stays_primary
from scopeguard._runtime.scopes.terminals import StandIn, special

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CO_ITERABLE_COROUTINE = 0x100


class AsyncScope:
    """One resource and the way it ends: by `terminal`, by its `method`, or by `exit`."""

    __slots__ = ("enter", "exit", "is_async_manager", "method", "terminal", "value")

    def __init__(self, value: Any, terminal: Any = None) -> None:
        self.value = value
        self.terminal = terminal
        self.enter: Any = None
        self.exit: Any = None
        self.is_async_manager = False
        if terminal is None:
            self.method = special(value, terminals.DECLARATION) or self._find_undeclared_terminal()
        elif not callable(terminal):
            raise terminals.not_callable(terminal)

    def _find_undeclared_terminal(self) -> str:
        """The name of the method that ends the value. What can be awaited comes first."""
        if self._use_protocol("__aenter__", "__aexit__"):
            self.is_async_manager = True
            return "__aexit__"
        if callable(getattr(self.value, "aclose", None)):
            return "aclose"
        if self._use_protocol("__enter__", "__exit__"):
            return "__exit__"
        if callable(getattr(self.value, "close", None)):
            return "close"
        raise terminals.no_terminal(self.value)

    def _use_protocol(self, enter: str, exit: str) -> bool:
        self.enter = special(self.value, enter)
        self.exit = None if self.enter is None else special(self.value, exit)
        return self.exit is not None

    async def __aenter__(self) -> Any:
        if self.exit is None:
            return self.value
        return await self.enter() if self.is_async_manager else self.enter()

    async def __aexit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        if error is None:
            await self.close()
            return False
        before = snapshot(error)
        try:
            if self.is_async_manager:
                return bool(await self.exit(kind, error, traceback))
            if self.exit is not None:
                return bool(self.exit(kind, error, traceback))
            await self.close()
        except BaseException as failure:
            if not stays_primary(error, before, failure, self.exit is not None):
                raise
        finally:
            del error  # a suppressed failure keeps this frame
        return False

    async def close(self) -> None:
        """Run the terminal after a body that did not fail."""
        if self.is_async_manager:
            await self.exit(None, None, None)
        elif self.exit is not None:
            self.exit(None, None, None)
        elif self.terminal is not None:
            await awaited(self.terminal(self.value))
        else:
            await awaited(getattr(self.value, self.method)())

    aclose = close


async def awaited(result: object) -> None:
    """Await what a terminal returned, if it can be awaited."""
    if isinstance(result, Awaitable) or (
        isinstance(result, GeneratorType) and result.gi_code.co_flags & _CO_ITERABLE_COROUTINE
    ):
        await result  # type: ignore[misc]


def manager_async(value: Any) -> Any:
    """What a real `async with` should enter: `value` itself when the protocol is its terminal."""
    scope = AsyncScope(value)
    return value if scope.is_async_manager else scope


async def enter_async(value: Any) -> Any:
    """Enter `value`. Returns what the name gets, and an object whose aclose() ends the scope."""
    scope = AsyncScope(value)
    return await scope.__aenter__(), scope


async def unwind_async(error: Any, value: Any, terminal: Any = None) -> Any:
    """End an entered `value` while `error` propagates. True if a context manager swallows it."""
    if type(terminal) is StandIn:
        value, terminal = terminal, None
    if type(value) is StandIn:
        value = value._scope
    is_entered = type(value) is AsyncScope and terminal is None
    scope = value if is_entered else AsyncScope(value, terminal)
    try:
        return await scope.__aexit__(type(error), error, error.__traceback__)
    finally:
        del error  # a suppressed failure keeps this frame
