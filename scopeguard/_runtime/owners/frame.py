# cython: binding=False
"""The resources that one call of a function owns.

They end as nested `with scoped(...)` statements would, by the same code.
"""

from __future__ import annotations

from _functools import partial  # type: ignore[import-not-found]  # quicker than functools
from types import BuiltinFunctionType, CoroutineType, FunctionType

from scopeguard._runtime.owners import awaiting
from scopeguard._runtime.scopes.asynchronous import awaited
from scopeguard._runtime.scopes.coroutines import ready
from scopeguard._runtime.scopes.generators import GeneratorManager
from scopeguard._runtime.scopes.scope import new_scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CO_COROUTINE = 0x80


class Owned:
    name: Any
    value: Any
    bound: Any  # what the name was given: the value, or the result of its `__enter__`
    scope: Any
    terminal: Any
    level: int
    returned_from: int  # the level of the `return` that is carrying it out, or 0
    must_await: bool  # and then `scope` is that of an `async with`

    def end(self) -> Any:
        result = self.scope.close()
        if type(result) is CoroutineType:  # from a lambda, say, which gave no earlier sign
            result.close()
            raise awaiting.cannot_await(self.value)

    def end_async(self, error: Any) -> Any:
        """What to await to end it. That gives True if a context manager swallows `error`."""
        if error is None:
            return self.scope.aclose() if self.must_await else awaited(self.scope.close())
        details = type(error), error, error.__traceback__
        if self.must_await:
            scope = self.scope
        elif (scope := awaiting.async_twin(self.scope, self.value, self.terminal)) is None:
            return ready(self.scope.__exit__(*details))
        return scope.__aexit__(*details)


class Owners:
    """Entered once for the function, and again for each iteration of a loop that has an `own`."""

    def __init__(self) -> None:
        self.resources: list[Any] = []  # oldest first
        self.level = 0

    def __getitem__(self, name: Any) -> OwnerSlot:
        return _new_owner(self, name)

    def __enter__(self) -> Owners:
        self.level += 1
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        try:
            return self.end_level(error)
        finally:
            self.leave_level()
            del error  # a suppressed failure keeps this frame

    def __aenter__(self) -> Any:
        return ready(self.__enter__())

    def __aexit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        return awaiting.leave_level(self, error)

    def cancel_return(self) -> None:
        """Take back what a `return` was carrying, since the function goes on after all."""
        for resource in self.resources:
            resource.returned_from = 0

    def end_level(self, error: Any) -> bool:
        """End this level's resources, newest first. True if no exception is left to propagate."""
        try:
            if error is not None:
                self.reclaim_returned()
            while (resource := self.pop_resource()) is not None:
                try:
                    if error is None:
                        resource.end()
                    elif resource.scope.__exit__(type(error), error, error.__traceback__):
                        error = None
                except BaseException as failure:
                    # A `return` cannot go on once its value has ended, whatever is swallowed.
                    spoils_return = error is None and self.reclaim_returned()
                    # The rest end inside this handler, as they would in the `with` around it.
                    if not self.end_level(failure) or spoils_return:
                        raise
                    return True
            return error is None
        finally:
            del error

    def reclaim_returned(self) -> bool:
        """Take back what was being returned from this level, and say whether there was any."""
        found = False
        for resource in self.resources:
            if resource.returned_from >= self.level:
                resource.returned_from = 0
                found = True
        return found

    def pop_resource(self) -> Any:
        """Remove the next resource that must end and return it, or None."""
        for index in range(len(self.resources) - 1, -1, -1):
            resource = self.resources[index]
            if resource.level >= self.level and not resource.returned_from:
                del self.resources[index]
                return resource
        return None

    def leave_level(self) -> None:
        self.level -= 1
        if not self.level:
            del self.resources[:]
        for resource in self.resources:
            resource.returned_from = min(resource.returned_from, self.level)


class OwnerSlot:
    """One name in `Owners`. Where the name owns nothing just now, only `own` has any effect."""

    owners: Owners
    name: Any

    def own(self, value: Any, terminal: Any = None) -> Any:
        scope = new_scope(value, terminal)
        if scope.needs_async() or (terminal is not None and _is_async(terminal)):
            raise awaiting.cannot_await(value)
        return self.keep(value, terminal, scope, scope.__enter__(), False)

    def own_async(self, value: Any, terminal: Any = None) -> Any:
        """`own` in an `async def`. Returns what to await."""
        scope = new_scope(value, terminal)
        if needs_awaiting(scope, value, terminal):
            return awaiting.acquire(self, value, terminal)
        return ready(self.keep(value, terminal, scope, scope.__enter__(), False))

    def keep(self, value: Any, terminal: Any, scope: Any, bound: Any, must_await: bool) -> Any:
        resource = Owned.__new__(Owned)
        resource.name = self.name
        resource.value = value
        resource.terminal = terminal
        resource.level = self.owners.level
        resource.returned_from = 0
        resource.scope = scope
        resource.bound = bound
        resource.must_await = must_await
        self.owners.resources.append(resource)
        return resource.bound

    def move(self, value: Any) -> Any:
        resource = self.find_movable(value)
        if resource is not None:
            self.owners.resources.remove(resource)
        return value

    def drop(self, value: Any) -> None:
        resource = self.find(value)
        if resource is not None:
            if resource.must_await:  # it stays owned, so it still ends with the function
                raise awaiting.not_awaited(resource.value)
            self.owners.resources.remove(resource)
            resource.end()

    def drop_async(self, value: Any) -> Any:
        """`await drop(value)`. Returns what to await."""
        resource = self.find(value)
        if resource is None:
            return ready(None)
        self.owners.resources.remove(resource)
        return awaiting.discarding(resource.end_async(None))

    def returning(self, value: Any) -> Any:
        """Move `value`, once everything else that the `return` ends has ended well."""
        resource = self.find_movable(value)
        if resource is not None:
            resource.returned_from = self.owners.level
        return value

    def calling(self, value: Any, method: Any) -> Any:
        """Note a call of `value.method()`. If that is the terminal, it will not run again."""
        resource = self.find(value)
        if resource is not None:
            if resource.terminal is None:
                is_terminal = resource.scope.method == method
            else:
                is_terminal = resource.terminal is getattr(type(value), method, None)
            if is_terminal:
                self.owners.resources.remove(resource)
        return value

    def find_movable(self, value: Any) -> Any:
        resource = self.find(value)
        if resource is not None and resource.value is not value and _ends_if_freed(resource.value):
            raise TypeError(
                f"`{self.name}` cannot be moved: it came from entering a "
                f"{type(resource.value).__name__}, which would end behind the receiver's back. "
                "Own the resource itself, with its terminal"
            )
        return resource

    def find(self, value: Any) -> Any:
        # The value alone would not do: every lock binds True.
        for resource in reversed(self.owners.resources):
            if resource.bound is value and resource.name == self.name:
                return resource
        return None


def _is_async(terminal: Any) -> bool:
    """Whether calling `terminal` is known to give a coroutine."""
    if type(terminal) is FunctionType:
        return bool(terminal.__code__.co_flags & _CO_COROUTINE)
    if type(terminal) is BuiltinFunctionType:
        return False
    if isinstance(terminal, partial):
        return _is_async(terminal.func)
    code = getattr(terminal, "__code__", None) or getattr(type(terminal).__call__, "__code__", None)
    flags = getattr(code, "co_flags", 0)
    return isinstance(flags, int) and bool(flags & _CO_COROUTINE)


def needs_awaiting(scope: Any, value: object, terminal: object) -> bool:
    """A value that can end without waiting does so, just as it would in a plain function."""
    if terminal is not None:
        return _is_async(terminal)
    if scope.needs_async():
        return True
    # Some classes have an `__enter__` only to say that it is the wrong one.
    is_dual = scope.method is None and hasattr(value, "__aenter__")
    return is_dual and _is_async(getattr(value, "close", None))


def _new_owner(owners: Owners, name: Any) -> OwnerSlot:
    owner = OwnerSlot.__new__(OwnerSlot)
    owner.owners = owners
    owner.name = name
    return owner


_SELF_ENDING = {("contextlib", "_GeneratorContextManagerBase"), ("tempfile", "TemporaryDirectory")}


def _ends_if_freed(manager: Any) -> bool:
    kind = type(manager)
    bases = {(base.__module__, base.__name__) for base in kind.__mro__}
    return kind is GeneratorManager or hasattr(kind, "__del__") or bool(bases & _SELF_ENDING)
