# cython: binding=False
"""Iterators that hold their container's lock, and the guard that stands in for them in a loop."""

from __future__ import annotations

from scopeguard._runtime.containers import messages, primitives
from scopeguard._runtime.containers.locks import Hold, Locks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")

__tracebackhide__ = True  # pytest ends a LockError's report at the user's line

# The classes whose `__iter__` and `__reversed__` make a new LockedIterator. Each adds itself.
LOCKING_TYPES: set[type] = set()


class LockedIterator:
    """A built-in iterator, and a lock that lasts until it is exhausted or freed."""

    def start(self, container: object, locks: Locks, native: object) -> LockedIterator:
        self.hold: Any = None  # and again once finished
        self.native: Any = native
        self.hold = _new_hold(container)
        self.hold.acquire(locks)
        return self

    def finish(self) -> None:
        hold = self.hold
        if hold is not None:
            hold.release()
            self.hold = self.native = None

    def end(self, hold: Hold) -> None:
        self.finish()
        if hold.was_reordered:
            hold.was_reordered = False  # so that a guard does not say it again
            raise messages.reordered(hold)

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
            self.end(hold)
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

    position: int

    def unchecked(self) -> Any:
        return primitives.list_iterator(self.hold.container)

    def __next__(self) -> Any:
        hold = self.hold
        if hold is None:
            raise StopIteration
        if primitives.list_size(hold.container) != hold.size:
            self.fail(hold)
        if self.position >= hold.size:
            self.end(hold)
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


def locking(container: object, locks: Locks, native: object) -> LockedIterator:
    iterator = LockedIterator.__new__(LockedIterator)
    return iterator.start(container, locks, native)


def forwards(container: object, locks: Locks) -> LockedIterator:
    iterator = ListIterator.__new__(ListIterator)
    iterator.position = 0
    return iterator.start(container, locks, None)


class ListSteps:
    """A list that a `for` statement reads by index, where `primitives.STEPS_BY_INDEX` says so.

    A step cannot raise, so one that finds the list resized ends the loop and makes `size` negative.
    """

    items: Any
    size: int

    def __iter__(self) -> Any:
        """The same steps, for anything but a `for` statement."""
        index = 0
        while primitives.list_size(self.items) == self.size:
            if index == self.size:
                return
            yield list.__getitem__(self.items, index)
            index += 1
        self.size = -1


primitives.step_by_index(ListSteps)


class LoopGuard:
    """The lock of one `for` statement on one container.

        guard = LoopGuard()
        try:
            for x in guard.each(items): ...
        finally:
            guard.release()

    The lock is taken when the loop asks for its iterator, so at the same moment and from the same
    line as without a guard.
    """

    def __init__(self) -> None:
        self.iterable: Any = None
        self.stepwise = False
        self.hold: Hold | None = None
        self.steps: ListSteps | None = None
        self.handled: BaseException | None = None

    def each(self, iterable: T, /, *, stepwise: bool = False) -> T:
        """What to loop over in place of `iterable`: itself, unless it is lock-counted.

        The loop runs on the built-in iterator, and `release` notices a resize. With `stepwise`
        it runs on the container's own, which notices at the next step.
        """
        if not _is_locking(type(iterable)):
            return iterable
        self.stepwise = stepwise
        if isinstance(iterable, list) and (primitives.STEPS_BY_INDEX or not stepwise):
            return self._lock_list(iterable)  # type: ignore[no-any-return]
        return self._take_over(iter(iterable))  # type: ignore[no-any-return, call-overload]

    def over(self, iterable: T, /, *, stepwise: bool = False) -> T:
        """As `each`, for an argument of `enumerate`, `zip` or `reversed`, which then locks it."""
        if not _is_locking(type(iterable)):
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

    def _lock_list(self, items: Any) -> Any:
        self.handled = primitives.handled_exception()
        self.hold = _new_hold(items)
        self.hold.acquire(items._locks)
        if not primitives.STEPS_BY_INDEX:
            return primitives.list_iterator(items)
        self.steps = ListSteps.__new__(ListSteps)
        self.steps.items = items
        self.steps.size = self.hold.size
        return self.steps

    def release(self) -> None:
        """Give the lock back. Raise LockError if the container was changed in spite of it,
        unless the loop is ending with an exception of its own. Only the first call acts.
        """
        hold = self.hold
        handled = self.handled
        was_cut_short = self.steps is not None and self.steps.size < 0
        self.hold = self.iterable = self.handled = self.steps = None
        if hold is None:
            return
        hold.release()
        was_resized = was_cut_short or hold.was_resized
        if was_resized and _may_report(primitives.handled_exception(), handled):
            raise messages.resized(hold)
        if hold.was_reordered and _may_report(primitives.handled_exception(), handled):
            raise messages.reordered(hold)

    def __del__(self) -> None:
        # Only if an interrupt kept `release` from running.
        if self.hold is not None:
            self.hold.release()


def _new_hold(container: object) -> Hold:
    hold = Hold.__new__(Hold)
    hold.prepare(container, True)
    return hold


def _is_locking(kind: type) -> bool:
    if kind in LOCKING_TYPES:
        return True
    for base in kind.__mro__:
        if base in LOCKING_TYPES:
            return True
        if "__iter__" in base.__dict__ or "__reversed__" in base.__dict__:
            break
    return False


def _may_report(current: BaseException | None, at_start: BaseException | None) -> bool:
    if current is None or current is at_start:
        return True
    # The built-in iterator of a dict or a set has noticed first.
    return type(current) is RuntimeError and "changed size during iteration" in str(current)
