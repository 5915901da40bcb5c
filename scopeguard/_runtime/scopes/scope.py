# cython: binding=False
"""`scoped` itself, and what a lowered `with` calls.

Compiled, nothing here runs bytecode between the statement and the resource's own methods, so it
opens no window for Ctrl-C and needs no more stack than a hand-written `finally`.
"""

from __future__ import annotations

import _io
import types

from scopeguard._runtime.scopes import terminals
from scopeguard._runtime.scopes.asynchronous import AsyncScope
from scopeguard._runtime.scopes.failures import stays_primary
from scopeguard._runtime.scopes.generators import GeneratorManager
from scopeguard._runtime.scopes.terminals import StandIn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COMPILED = type(lambda: None) is not types.FunctionType
_DECLARATION = terminals.DECLARATION
_FILE_EXIT = _io._IOBase.__exit__
_FunctionType = types.FunctionType
_MethodType = types.MethodType


class Scope:
    """One resource and the way it ends: by `terminal`, by its `method`, or by `exit`."""

    value: Any
    terminal: Any
    method: Any  # its name, or None when the value ends in another way
    enter: Any
    exit: Any
    needs_async: bool
    entered_async: Any

    def __enter__(self) -> Any:
        if self.needs_async:
            raise terminals.needs_async(self.value)
        return self.value if self.exit is None else self.enter()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        if error is None:
            self.close()
            return False
        try:
            return self.end_after(kind, error, traceback)
        finally:
            del error  # a suppressed failure keeps this frame

    def __aenter__(self) -> Any:
        self.entered_async = AsyncScope(self.value, self.terminal)
        return self.entered_async.__aenter__()

    def __aexit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        return self.entered_async.__aexit__(kind, error, traceback)

    def close(self) -> None:
        """Run the terminal after a body that did not fail."""
        if self.exit is not None:
            self.exit(None, None, None)
        elif self.terminal is not None:
            self.terminal(self.value)
        else:
            getattr(self.value, self.method)()

    def end_after(self, kind: Any, error: Any, traceback: Any) -> bool:
        """Run the terminal while `error` propagates. True if a context manager swallows it."""
        before = error.__context__, error.__traceback__
        try:
            if self.exit is not None:
                return bool(self.exit(kind, error, traceback))
            self.close()
        except BaseException as failure:
            if not stays_primary(error, before, failure, self.exit is not None):
                raise
        finally:
            del error  # a suppressed failure keeps this frame
        return False


def _special(value: Any, name: Any) -> Any:
    if _COMPILED:
        return native_special(value, name)  # type: ignore[name-defined]  # noqa: F821
    return terminals.special(value, name)


def is_async_method(method: Any) -> bool:
    if type(method) is _MethodType:
        method = method.__func__
    return type(method) is _FunctionType and bool(method.__code__.co_flags & 0x80)  # CO_COROUTINE


def _new_scope(value: Any, terminal: Any) -> Scope:
    """Find the terminal of `value`."""
    scope = Scope.__new__(Scope)
    scope.value = value
    scope.terminal = terminal
    scope.method = scope.exit = None
    scope.needs_async = False
    if terminal is not None:
        if not callable(terminal):
            raise terminals.not_callable(terminal)
        return scope
    scope.method = _special(value, _DECLARATION)
    if scope.method is None:
        scope.enter = _special(value, "__enter__")
        if scope.enter is not None:
            scope.exit = _special(value, "__exit__")
            if scope.exit is not None:
                return scope
        scope.method = "close"
    method = getattr(value, scope.method, None)
    if callable(method):
        scope.needs_async = is_async_method(method)
    elif terminals.has_async_terminal(value):
        scope.needs_async = True
    else:
        raise terminals.no_terminal(value)
    return scope


def scoped(value: Any, terminal: Any = None) -> Any:
    """scoped(value, terminal=None)
--

Give `value` an exact scope: `with scoped(value) as name:` ends it on every way out.

It ends by the first of these that it has: `terminal`, called with the value; the method that
`@affine` declared; the context-manager protocol; `close()` (under `async with`, `aclose()` first).
"""  # fmt: skip
    return _new_scope(value, terminal)


def manager(value: Any) -> Any:
    """What a real `with` should enter: `value` itself when the protocol is its terminal."""
    if type(value) is GeneratorManager:
        return value
    scope = _new_scope(value, None)
    return scope if scope.exit is None else value


def enter(value: Any) -> Any:
    """Enter `value`. Returns what the name gets, and an object whose close() ends the scope."""
    if type(value) is GeneratorManager:
        generator = value
        return generator.start(), value
    # This __exit__ only calls close().
    is_file = getattr(type(value), "__exit__", None) is _FILE_EXIT
    if is_file and _special(value, _DECLARATION) is None:
        return _special(value, "__enter__")(), value
    scope = _new_scope(value, None)
    return scope.__enter__(), scope


def unwind(error: Any, value: Any, terminal: Any = None) -> Any:
    """End an entered `value` while `error` propagates. True if a context manager swallows it."""
    if type(terminal) is StandIn:
        value, terminal = terminal, None
    if type(value) is StandIn:
        value = value._scope
    scope = value if type(value) is Scope and terminal is None else _new_scope(value, terminal)
    try:
        return scope.__exit__(type(error), error, error.__traceback__)
    finally:
        del error  # a suppressed failure keeps this frame
