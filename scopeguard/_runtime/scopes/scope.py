# cython: binding=False, always_allow_keywords=False
"""`scoped` itself, and what a lowered `with` calls.

Compiled, nothing here runs bytecode between the statement and the resource's own methods, so it
opens no window for Ctrl-C and needs no more stack than a hand-written `finally`.
"""

from __future__ import annotations

import _io

from scopeguard._runtime.scopes import lookups, terminals
from scopeguard._runtime.scopes.asynchronous import new_async_scope
from scopeguard._runtime.scopes.declarations import ACQUIRE_CODE
from scopeguard._runtime.scopes.failures import stays_primary
from scopeguard._runtime.scopes.generators import new_manager

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ACQUIRE_CODE = ACQUIRE_CODE
_CLOSE = "close"
_DECLARATION = terminals.DECLARATION
_FILE_EXIT = _io._IOBase.__exit__
_NO_MORE_STEPS = iter(())


class SyncScope:
    """One resource and the way it ends: by `terminal`, by its `method`, or by `exit`."""

    value: Any
    terminal: Any
    method: Any  # its name, or None when the value ends in another way
    enter: Any
    exit: Any
    is_unbound: bool  # `enter` and `exit` take the value, which saves making two bound methods
    is_settled: bool  # `method` and `is_async` are final
    is_async: bool
    entered_async: Any

    def __enter__(self) -> Any:
        if self.exit is None:
            if self.needs_async():
                raise terminals.needs_async(self.value)
            return self.value
        return self.enter(self.value) if self.is_unbound else self.enter()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        if error is None:
            self.close()
            return False
        try:
            return self.end_after(kind, error, traceback)
        finally:
            del error  # a suppressed failure keeps this frame

    def __aenter__(self) -> Any:
        self.entered_async = new_async_scope(self.value, self.terminal)
        return self.entered_async.start()

    def __aexit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        if error is None:
            return self.entered_async.aclose()
        return self.entered_async.__aexit__(kind, error, traceback)

    def use_protocol(self) -> bool:
        """Take `__enter__` and `__exit__`, if the value has both."""
        self.enter = lookups.unbound(self.value, "__enter__")
        if self.enter is not None:
            self.exit = lookups.unbound(self.value, "__exit__")
        self.is_unbound = self.exit is not None
        if not self.is_unbound:
            self.enter = lookups.special(self.value, "__enter__")
            if self.enter is not None:
                self.exit = lookups.special(self.value, "__exit__")
        return self.exit is not None

    def needs_async(self) -> bool:
        """Whether the value can end only by being awaited. TypeError if it cannot end at all."""
        if not self.is_settled:
            self.method = terminals.declared_by_proxy(self.value) or self.method
            self.is_async = terminals.ends_asynchronously(self.value, self.method)
            self.is_settled = True
        return self.is_async

    def call_exit(self, kind: Any, error: Any, traceback: Any) -> Any:
        if self.is_unbound:
            return self.exit(self.value, kind, error, traceback)
        return self.exit(kind, error, traceback)

    def close(self) -> Any:
        """Run the terminal after a body that did not fail, and give its result."""
        if self.exit is not None:
            return self.call_exit(None, None, None)
        if self.terminal is not None:
            return self.terminal(self.value)
        self.needs_async()  # settles `method`, where the scope was never entered
        if self.method is _CLOSE:
            return self.value.close()  # without the bound method that getattr() makes
        return getattr(self.value, self.method)()

    def end_after(self, kind: Any, error: Any, traceback: Any) -> bool:
        """Run the terminal while `error` propagates. True if a context manager swallows it."""
        before = error.__context__, error.__traceback__
        try:
            if self.exit is not None:
                return bool(self.call_exit(kind, error, traceback))
            self.close()
        except BaseException as failure:
            if not stays_primary(error, before, failure, self.exit is not None):
                raise
        finally:
            del error  # a suppressed failure keeps this frame
        return False


class GeneratorStandIn:
    """Stands in for a generator function that turned out not to be `@affine`, and its generator.

    The first loop over it enters the scope, and the second ends it. CPython does not look for
    signals after `__iter__` as it does after a call, so a lock is as safe here as under `with`.
    """

    function: Any
    scope: SyncScope
    is_entered: bool

    def __call__(self, /, *args: Any, **kwargs: Any) -> GeneratorStandIn:
        self.scope = new_scope(self.function(*args, **kwargs), None)
        return self

    def __iter__(self) -> Any:
        if self.is_entered:
            self.scope.close()
            return _NO_MORE_STEPS
        self.is_entered = True
        return iter((self.scope.__enter__(),))


def new_scope(value: Any, terminal: Any) -> SyncScope:
    """Find the terminal of `value`."""
    scope = SyncScope.__new__(SyncScope)
    scope.value = value
    scope.terminal = terminal
    scope.method = scope.exit = None
    scope.is_settled = True
    scope.is_async = False
    if terminal is not None:
        if not callable(terminal):
            raise terminals.not_callable(terminal)
        return scope
    scope.method = lookups.special(value, _DECLARATION)
    if scope.method is None:
        if scope.use_protocol():
            return scope
        scope.method = _CLOSE
    if not lookups.has_plain_method(value, scope.method):
        scope.is_settled = False
        # A value that surely has a terminal is spared the slow lookup, unless `with` enters it.
        if not lookups.defines(value, "__aexit__") and not lookups.defines(value, "aclose"):
            scope.needs_async()
    return scope


def scoped(value: Any, terminal: Any = None) -> Any:
    """scoped(value, terminal=None)
--

Give `value` an exact scope: `with scoped(value) as name:` ends it on every way out.

It ends by the first of these that it has: `terminal`, called with the value; the method that
`@affine` declared; the context-manager protocol; `close()` (under `async with`, `aclose()` first).
"""  # fmt: skip
    return lookups.uninterruptible(new_scope(value, terminal))


def manager(value: Any) -> Any:
    """What a real `with` should enter: `value` itself when the protocol is its terminal."""
    is_manager = lookups.defines(value, "__enter__") and lookups.defines(value, "__exit__")
    if is_manager and not lookups.defines(value, _DECLARATION):
        return value
    return new_scope(value, None)


def enter(value: Any) -> Any:
    """Enter `value`. Returns what the name gets, and an object whose close() ends the scope."""
    # This __exit__ only calls close().
    is_file = getattr(type(value), "__exit__", None) is _FILE_EXIT
    if is_file and not lookups.defines(value, _DECLARATION):
        return lookups.special(value, "__enter__")(), value
    scope = new_scope(value, None)
    return scope.__enter__(), scope


def unwind(error: Any, value: Any, terminal: Any = None) -> Any:
    """End an entered `value` while `error` propagates. True if a context manager swallows it."""
    scope = terminals.entered_scope(value, terminal, SyncScope)
    if scope is None:
        scope = new_scope(value, terminal)
    try:
        return scope.__exit__(type(error), error, error.__traceback__)
    finally:
        del error  # a suppressed failure keeps this frame


def as_terminal(function: Any) -> Any:
    """`function` itself. The call gives a lambda a type, without which mypy refuses to call it."""
    return function


def generator_of(function: Any) -> Any:
    """The generator function behind an `@affine` one. For any other, what can be driven alike."""
    found = lookups.generator_behind(function, _ACQUIRE_CODE)
    if found is not None:
        return found
    steps = GeneratorStandIn.__new__(GeneratorStandIn)
    steps.function = function
    steps.is_entered = False
    return steps


def throw_into(generator: Any, error: Any) -> Any:
    """`unwind` for what `generator_of` made."""
    if type(generator) is GeneratorStandIn:
        steps = generator
        scope = steps.scope
    else:
        scope = new_scope(new_manager(generator, None, None, None), None)
    try:
        return scope.end_after(type(error), error, error.__traceback__)
    finally:
        del error  # a suppressed failure keeps this frame
