# cython: binding=False, always_allow_keywords=False
"""`async with scoped(...)`, and what its lowered forms call.

Where it can, each step hands over the resource's own awaitable, and adds no coroutine around it.
"""

from __future__ import annotations

from _collections_abc import Awaitable
from types import CoroutineType, GeneratorType

from scopeguard._runtime.scopes import coroutines, lookups, terminals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CO_ITERABLE_COROUTINE = 0x100
_DECLARATION = terminals.DECLARATION
_NO_STEPS = iter(())


class Done:
    """Awaiting it does nothing."""

    def __await__(self) -> Any:
        return _NO_STEPS


_DONE = Done()


class AsyncScope:
    """One resource and the way it ends: by `terminal`, by its `method`, or by `exit`."""

    value: Any
    terminal: Any
    method: Any
    enter: Any
    exit: Any
    is_async_manager: bool
    is_unbound: bool  # as in `SyncScope`, and only for an asynchronous manager

    def find_undeclared_terminal(self) -> None:
        """What can be awaited comes first."""
        self.enter = lookups.unbound(self.value, "__aenter__")
        self.exit = None if self.enter is None else lookups.unbound(self.value, "__aexit__")
        self.is_unbound = self.exit is not None
        if self.is_unbound or self.use_protocol("__aenter__", "__aexit__"):
            self.is_async_manager = True
        elif self.value.__class__ is not type(self.value) and (
            declared := terminals.declared_by_proxy(self.value)
        ):
            self.method = declared
        elif callable(getattr(self.value, "aclose", None)):
            self.method = "aclose"
        elif not self.use_protocol("__enter__", "__exit__"):
            if not callable(getattr(self.value, "close", None)):
                raise terminals.no_terminal(self.value)
            self.method = "close"

    def use_protocol(self, enter: Any, exit: Any) -> bool:
        self.enter = lookups.special(self.value, enter)
        self.exit = None if self.enter is None else lookups.special(self.value, exit)
        return self.exit is not None

    def __aenter__(self) -> Any:
        return self.start()

    def start(self) -> Any:
        if self.is_async_manager:
            return self.enter(self.value) if self.is_unbound else self.enter()
        return coroutines.ready(self.value if self.exit is None else self.enter())

    def __aexit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        if error is None:
            return self.aclose()
        return coroutines.end_after(self, self.exit is not None, kind, error, traceback)

    def aclose(self) -> Any:
        """Start the terminal after a body that did not fail. Returns what to await."""
        return self.start_ending(None, None, None)

    def start_ending(self, kind: Any, error: Any, traceback: Any) -> Any:
        if self.is_async_manager:
            if self.is_unbound:
                return self.exit(self.value, kind, error, traceback)
            return self.exit(kind, error, traceback)
        if self.exit is not None:
            return coroutines.ready(self.exit(kind, error, traceback))
        del error  # a suppressed failure keeps this frame
        if self.terminal is not None:
            return awaited(self.terminal(self.value))
        return awaited(getattr(self.value, self.method)())


def new_async_scope(value: Any, terminal: Any) -> Any:
    """Find the terminal of `value`."""
    scope = AsyncScope.__new__(AsyncScope)
    scope.value = value
    scope.terminal = terminal
    scope.exit = None
    scope.is_async_manager = False
    if terminal is None:
        scope.method = lookups.special(value, _DECLARATION)
        if scope.method is None:
            scope.find_undeclared_terminal()
    elif not callable(terminal):
        raise terminals.not_callable(terminal)
    return scope


def awaited(result: Any) -> Any:
    """What to await for a terminal that returned `result`, which need not be awaitable."""
    if result is None:
        return _DONE
    if type(result) is CoroutineType or isinstance(result, Awaitable):
        return result
    is_generator = isinstance(result, GeneratorType)
    return result if is_generator and result.gi_code.co_flags & _CO_ITERABLE_COROUTINE else _DONE


def manager_async(value: Any) -> Any:
    """What a real `async with` should enter: `value` itself when the protocol is its terminal."""
    is_manager = lookups.defines(value, "__aenter__") and lookups.defines(value, "__aexit__")
    if is_manager and not lookups.defines(value, _DECLARATION):
        return value
    return new_async_scope(value, None)


def enter_async(value: Any) -> Any:
    """Enter `value`. Gives what the name gets, and an object whose aclose() ends the scope."""
    scope = new_async_scope(value, None)
    return coroutines.paired(scope.__aenter__(), scope)


def unwind_async(error: Any, value: Any, terminal: Any = None) -> Any:
    """End an entered `value` while `error` propagates. True if a context manager swallows it."""
    scope = terminals.entered_scope(value, terminal, AsyncScope)
    if scope is None:
        scope = new_async_scope(value, terminal)
    return scope.__aexit__(type(error), error, error.__traceback__)
