# cython: binding=False
"""LockedSet. Its elements are hashable, so it takes part in the nested check only as a child."""

from __future__ import annotations

from scopeguard._runtime.containers import copying, iterators, primitives
from scopeguard._runtime.containers.locks import CONTAINER_TYPES, Locks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

__tracebackhide__ = True  # pytest ends a LockError's report at the user's line

# Reading one of these runs no code of the user's, so no lock can be taken half-way.
_INERT_TYPES = (list, tuple, dict, range, str)


class LockedSet(set["Any"]):
    """A set that refuses to add or remove elements while it is being iterated."""

    # CPython's tests ask attributes of any kind of set. In a list they would slow `append`.
    __slots__ = ("__dict__", "_locks")

    def __cinit__(self) -> None:
        self._locks = Locks()

    def __init__(self, iterable: Iterable[Any] = (), /) -> None:
        self._clear()
        self._update((iterable,))

    def __iter__(self) -> iterators.LockedIterator:
        return iterators.locking(self, self._locks, set.__iter__(self))

    def __repr__(self) -> str:
        return set.__repr__(self).removeprefix("scopeguard.")

    def add(self, value: Any, /) -> None:
        if self._locks.count and not set.__contains__(self, value):
            self._locks.check_resize(self, "add to")
        set.add(self, value)

    def discard(self, value: Any, /) -> None:
        if self._locks.count and set.__contains__(self, value):
            self._locks.check_resize(self, "discard from")
        set.discard(self, value)

    def remove(self, value: Any, /) -> None:
        if self._locks.count and set.__contains__(self, value):
            self._locks.check_resize(self, "remove from")
        set.remove(self, value)

    def pop(self) -> Any:
        if primitives.size(self):
            self._locks.check_resize(self, "pop from")
        return set.pop(self)

    def clear(self) -> None:
        self._clear()

    def update(self, *others: Iterable[Any]) -> None:
        self._update(others)

    def difference_update(self, *others: Iterable[Any]) -> None:
        self._difference_update(others)

    def intersection_update(self, *others: Iterable[Any]) -> None:
        self._intersection_update(others)

    def symmetric_difference_update(self, other: Iterable[Any], /) -> None:
        self._symmetric_difference_update(other)

    def __ior__(self, other: Any, /) -> Any:  # type: ignore[misc]
        if not isinstance(other, (set, frozenset)):
            return NotImplemented
        self._update((other,))
        return self

    def __isub__(self, other: Any, /) -> Any:  # type: ignore[misc]
        if not isinstance(other, (set, frozenset)):
            return NotImplemented
        self._difference_update((other,))
        return self

    def __iand__(self, other: Any, /) -> Any:  # type: ignore[misc]
        if not isinstance(other, (set, frozenset)):
            return NotImplemented
        self._intersection_update((other,))
        return self

    def __ixor__(self, other: Any, /) -> Any:  # type: ignore[misc]
        if not isinstance(other, (set, frozenset)):
            return NotImplemented
        self._symmetric_difference_update(other)
        return self

    def copy(self) -> LockedSet:
        return self._copy()

    def __copy__(self) -> LockedSet:
        return self._copy()

    def __getstate__(self) -> Any:
        return copying.attributes(self)

    # As in set, no public method calls another, which a subclass may have overridden.
    # A bulk change that alters nothing is skipped under a lock, since it may rebuild the table.

    def _copy(self) -> LockedSet:
        twin: LockedSet = copying.empty_twin(self, LockedSet)
        twin._update((self,))
        return twin

    def _clear(self) -> None:
        if primitives.size(self):
            self._locks.check_resize(self, "clear")
            set.clear(self)

    def _update(self, others: tuple[Any, ...]) -> None:
        held_back = self._apply_while_unlocked(set.update, others)
        if held_back and not held_back.issubset(self):
            self._locks.check_resize(self, "add to")
            set.update(self, held_back)

    def _difference_update(self, others: tuple[Any, ...]) -> None:
        held_back = self._apply_while_unlocked(set.difference_update, others)
        if held_back and not held_back.isdisjoint(self):
            self._locks.check_resize(self, "remove from")
            set.difference_update(self, held_back)

    def _intersection_update(self, others: tuple[Any, ...]) -> None:
        if len(others) == 1 and not self._locks.count and _is_inert(others[0]):
            set.intersection_update(self, others[0])  # one step, so no other thread's add is lost
            return
        kept = set.intersection(self, *others)
        if len(kept) != primitives.size(self):
            self._locks.check_resize(self, "remove from")
        if not self._locks.count:
            set.intersection_update(self, kept)

    def _symmetric_difference_update(self, other: Iterable[Any]) -> None:
        toggled = set(other)
        if toggled:
            self._locks.check_resize(self, "add to or remove from")
            set.symmetric_difference_update(self, toggled)

    def _apply_while_unlocked(
        self, change: Callable[..., None], others: tuple[Any, ...]
    ) -> set[Any]:
        """Apply `change` as the elements come, since an iterator may look at the set meanwhile.

        Return those from the first that meets a lock. It may be the iterator's own, and end
        with it.
        """
        held_back: set[Any] = set()
        for other in others:
            if held_back or self._locks.count:
                held_back.update(other)
            elif _is_inert(other):
                change(self, other)
            else:
                for value in other:
                    if held_back or self._locks.count:
                        held_back.add(value)
                    else:
                        change(self, (value,))
        return held_back


def _is_inert(elements: object) -> bool:
    return isinstance(elements, (set, frozenset)) or type(elements) in _INERT_TYPES


primitives.publish(LockedSet, "scopeguard.LockedSet")
CONTAINER_TYPES.append(LockedSet)
iterators.LOCKING_TYPES.add(LockedSet)
