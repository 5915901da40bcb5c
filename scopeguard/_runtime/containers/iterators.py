# cython: binding=False
"""Iterators that hold their container's lock, and the guard that stands in for them in a loop."""

from __future__ import annotations

from scopeguard._runtime.containers import messages, primitives
from scopeguard._runtime.containers.locks import Hold, Locks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")

# The classes whose `__iter__` and `__reversed__` make a new LockedIterator. Each adds itself.
LOCKING_TYPES: set[type] = set()


class LockedIterator:
    """A built-in iterator, and a lock that lasts until it is exhausted or freed."""

    def __init__(self) -> None:
        self.hold: Any = None  # None once finished
        self.native: Any = None

    def start(self, container: object, locks: Locks, native: object) -> LockedIterator:
        self.native = native
        self.hold = Hold(container, True)
        self.hold.acquire(locks)
        return self

    def finish(self) -> None:
        hold = self.hold
        if hold is not None:
            hold.release()
            self.hold = self.native = None

    def fail(self, hold: Hold) -> None:
        self.finish()
        raise messages.resized(hold)

    def unchecked(self) -> Any:
        """The built-in iterator that yields the same, from the start."""
        return self.native

    def __del__(self) -> None:
        self.finish()

    def __iter__(self) -> LockedIterator:
        return self

    def __next__(self) -> Any:
        native = self.native
        hold = self.hold
        if hold is None:
            raise StopIteration
        if primitives.size(hold.container) != hold.size:
            self.fail(hold)
        value = next(native, native)
        if value is native:
            self.finish()
            raise StopIteration
        return value

    def __length_hint__(self) -> Any:
        return 0 if self.hold is None else self.native.__length_hint__()

    def __reduce__(self) -> Any:
        return (iter, ((),)) if self.hold is None else self.native.__reduce__()

    def __setstate__(self, position: int) -> None:
        if self.hold is not None:
            self.native.__setstate__(position)


class ListIterator(LockedIterator):
    """The commonest case, a list from the front, with no built-in iterator in between."""

    def __init__(self) -> None:
        self.hold = self.native = None
        self.position = 0

    def unchecked(self) -> Any:
        return list.__iter__(self.hold.container)

    def __next__(self) -> Any:
        hold = self.hold
        if hold is None:
            raise StopIteration
        if primitives.list_size(hold.container) != hold.size:
            self.fail(hold)
        if self.position >= hold.size:
            self.finish()
            raise StopIteration
        self.position += 1
        return primitives.list_item(hold.container, self.position - 1)

    def __length_hint__(self) -> Any:
        return 0 if self.hold is None else self.hold.size - self.position

    def __reduce__(self) -> Any:
        return (iter, ((),)) if self.hold is None else (iter, (self.hold.container,), self.position)

    def __setstate__(self, position: int) -> None:
        if self.hold is not None:
            self.position = min(max(position, 0), self.hold.size)


class LoopGuard:
    """The lock of one `for` statement on one container.

        guard = LoopGuard()
        try:
            for x in guard.over(items): ...
        finally:
            guard.release()

    The lock is taken when the loop asks for its iterator, so at the same moment and from the same
    line as without a guard.
    """

    def __init__(self) -> None:
        self.iterable: Any = None
        self.stepwise = False
        self.hold: Hold | None = None
        self.handled: BaseException | None = None

    def over(self, iterable: T, /, *, stepwise: bool = False) -> T:
        """What to loop over in place of `iterable`: itself, unless it is lock-counted.

        The loop runs on the built-in iterator, and `release` notices a resize. With `stepwise`
        it runs on the container's own, which notices at the next step.
        """
        if type(iterable) not in LOCKING_TYPES and not _inherits_locking(type(iterable)):
            return iterable
        self.iterable = iterable
        self.stepwise = stepwise
        return self  # type: ignore[return-value]

    def __iter__(self) -> Any:
        return self._take_over(iter(self.iterable))

    def __reversed__(self) -> Any:
        return self._take_over(reversed(self.iterable))

    def _take_over(self, iterator: Any) -> Any:
        self.iterable = None
        self.handled = primitives.handled_exception()
        self.hold = iterator.hold
        if self.stepwise:
            return iterator
        native = iterator.unchecked()
        iterator.hold = None
        return native

    def release(self) -> None:
        """Give the lock back. Raise LockError if the container was resized in spite of it,
        unless the loop is ending with an exception of its own. Only the first call acts.
        """
        hold = self.hold
        handled = self.handled
        self.hold = self.iterable = self.handled = None
        if hold is None:
            return
        hold.release()
        if hold.was_resized and _may_report_resize(primitives.handled_exception(), handled):
            raise messages.resized(hold)

    def __del__(self) -> None:
        # Only if an interrupt kept `release` from running.
        if self.hold is not None:
            self.hold.release()


def _inherits_locking(kind: type) -> bool:
    for base in kind.__mro__:
        if base in LOCKING_TYPES:
            return True
        if "__iter__" in base.__dict__ or "__reversed__" in base.__dict__:
            break
    return False


def _may_report_resize(current: BaseException | None, at_start: BaseException | None) -> bool:
    if current is None or current is at_start:
        return True
    # The built-in iterator of a dict or a set has noticed first.
    return type(current) is RuntimeError and "changed size during iteration" in str(current)
