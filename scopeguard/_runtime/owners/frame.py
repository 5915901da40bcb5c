# cython: binding=False
"""The resources that one call of a function owns.

They end as nested `with scoped(...)` statements would, by the same code.
"""

from __future__ import annotations

from scopeguard._runtime.scopes import scoped
from scopeguard._runtime.scopes.generators import GeneratorManager

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Resource:
    name: Any
    value: Any
    bound: Any  # what the name was given: the value, or the result of its `__enter__`
    scope: Any
    terminal: Any
    level: int
    returned_from: int  # the level of the `return` that is carrying it out, or 0


class Owners:
    """Entered once for the function, and again for each iteration of a loop that has an `own`."""

    def __init__(self) -> None:
        self.resources: list[Any] = []  # oldest first
        self.level = 0

    def __getitem__(self, name: Any) -> Owner:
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

    def cancel_return(self) -> None:
        """Take back what a `return` was carrying, since the function goes on after all."""
        for resource in self.resources:
            resource.returned_from = 0

    def end_level(self, error: Any) -> bool:
        """End this level's resources, newest first. True if no exception is left to propagate."""
        try:
            if error is not None:
                self.reclaim_returned()
            while (scope := self.pop_scope()) is not None:
                try:
                    if error is None:
                        scope.close()
                    elif scope.__exit__(type(error), error, error.__traceback__):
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

    def pop_scope(self) -> Any:
        """Remove the next resource that must end, and return its scope, or None."""
        for index in range(len(self.resources) - 1, -1, -1):
            resource = self.resources[index]
            if resource.level >= self.level and not resource.returned_from:
                del self.resources[index]
                return resource.scope
        return None

    def leave_level(self) -> None:
        self.level -= 1
        if not self.level:
            del self.resources[:]
        for resource in self.resources:
            resource.returned_from = min(resource.returned_from, self.level)


class Owner:
    """One name in `Owners`. Where the name owns nothing just now, only `own` has any effect."""

    owners: Owners
    name: Any

    def own(self, value: Any, terminal: Any = None) -> Any:
        resource = Resource.__new__(Resource)
        resource.name = self.name
        resource.value = value
        resource.terminal = terminal
        resource.level = self.owners.level
        resource.returned_from = 0
        resource.scope = scoped(value, terminal)
        resource.bound = resource.scope.__enter__()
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
            self.owners.resources.remove(resource)
            resource.scope.close()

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


def _new_owner(owners: Owners, name: Any) -> Owner:
    owner = Owner.__new__(Owner)
    owner.owners = owners
    owner.name = name
    return owner


_SELF_ENDING = {("contextlib", "_GeneratorContextManager"), ("tempfile", "TemporaryDirectory")}


def _ends_if_freed(manager: Any) -> bool:
    kind = type(manager)
    bases = {(base.__module__, base.__name__) for base in kind.__mro__}
    return kind is GeneratorManager or hasattr(kind, "__del__") or bool(bases & _SELF_ENDING)
