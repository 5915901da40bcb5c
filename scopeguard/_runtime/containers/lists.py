# cython: binding=False
"""LockedList."""

from __future__ import annotations

import _operator as operator  # built in, unlike `operator`

from scopeguard._runtime.containers import copying, iterators, primitives
from scopeguard._runtime.containers.locks import CONTAINER_TYPES, Locks, keep_positions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, SupportsIndex

__tracebackhide__ = True  # pytest ends a LockError's report at the user's line


class LockedList(list["Any"]):
    """A list that refuses to add, remove or reorder while it is being iterated."""

    __slots__ = ("__weakref__", "_locks")

    def __cinit__(self) -> None:
        self._locks = Locks()

    def __init__(self, iterable: Iterable[Any] = (), /) -> None:
        self._clear()
        self._extend(iterable)

    def __iter__(self) -> iterators.LockedIterator:
        return iterators.forwards(self, self._locks)

    def __reversed__(self) -> iterators.LockedIterator:
        return iterators.locking(self, self._locks, list.__reversed__(self))

    def append(self, value: Any, /) -> None:
        # The tests repeat what the calls would find, which makes the usual append a third faster.
        if self._locks.count or self._locks.handle is not None:
            self._locks.check_resize(self, "append to")
        primitives.list_append(self, value)
        if primitives.may_be_lock_counted(value):
            self._locks.adopt(value)

    def insert(self, index: SupportsIndex, value: Any, /) -> None:
        position = operator.index(index)
        self._locks.check_resize(self, "insert into")
        list.insert(self, position, value)
        self._locks.adopt(value)

    def extend(self, iterable: Iterable[Any], /) -> None:
        self._extend(iterable)

    def __iadd__(self, iterable: Iterable[Any], /) -> LockedList:  # type: ignore[misc]
        self._extend(iterable)
        return self

    def __imul__(self, times: SupportsIndex, /) -> LockedList:
        copies = operator.index(times)
        if copies <= 0:
            self._clear()
        elif copies > 1:
            self._extend(list.copy(self) * (copies - 1))
        return self

    def pop(self, index: SupportsIndex = -1, /) -> Any:
        if not self._locks.is_simple() and self._select(operator.index(index)):
            self._locks.check_resize(self, "pop from")
        value = _pop(self, index)
        self._locks.disown(value)
        return value

    def remove(self, value: Any, /) -> None:
        if self._locks.is_simple():
            list.remove(self, value)
            return
        for position, element in enumerate(list.__iter__(self)):
            if element is value or element == value:
                self._delete(slice(position, position + 1), "remove from")
                return
        raise ValueError("list.remove(x): x not in list")

    def clear(self) -> None:
        self._clear()

    def __delitem__(self, index: Any, /) -> None:
        self._delete(index, "delete from")

    def __setitem__(self, index: Any, value: Any, /) -> None:
        self._locks.stores += 1
        if isinstance(index, slice):
            self._assign_slice(index, value)
        elif self._locks.handle is None and not primitives.may_be_lock_counted(value):
            primitives.list_store(self, index, value)
        else:
            replaced = self._select(index)
            primitives.list_store(self, index, value)
            self._locks.adopt(value)
            self._locks.disown_all(replaced)

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        self._locks.check_reorder(self, "sort")
        list.sort(self, key=key, reverse=reverse)

    def reverse(self) -> None:
        self._locks.check_reorder(self, "reverse")
        list.reverse(self)

    def copy(self) -> LockedList:
        return self._copy()

    def __copy__(self) -> LockedList:
        return self._copy()

    def __getstate__(self) -> Any:
        return copying.attributes(self)

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        return copying.reduce(self, protocol)

    # As in list, no public method calls another, which a subclass may have overridden.

    def _copy(self) -> LockedList:
        twin = LockedList() if type(self) is LockedList else copying.empty_twin(self, LockedList)
        twin._extend(list.copy(self))
        return twin

    def _extend(self, values: Any) -> None:
        if type(values) is not list and type(values) is not tuple:
            values = self._append_while_admitted(values)
        if values:
            self._locks.check_resize(self, "extend")
            list.extend(self, values)
            self._locks.adopt_all(values)

    def _append_while_admitted(self, values: Iterable[Any]) -> list[Any]:
        """Append as the values come, since an iterator may look at the list as it grows.

        Return those from the first that meets a lock. It may be the iterator's own, and end
        with it.
        """
        held_back: list[Any] = []
        for value in values:
            if held_back or not self._locks.admits(value):
                held_back.append(value)
            else:
                primitives.list_append(self, value)
                self._locks.adopt(value)
        return held_back

    def _assign_slice(self, index: slice, iterable: Iterable[Any]) -> None:
        values = list(iterable)  # first, so that a generator over this list lets go of it
        replaced = list.__getitem__(self, index)
        if len(values) != len(replaced) and index.indices(0)[2] == 1:
            self._locks.check_resize(self, "resize a slice of")
        primitives.list_store(self, index, values)
        self._locks.stores += 1  # again, since reading the values may have begun a loop
        self._locks.adopt_all(values)
        self._locks.disown_all(replaced)

    def _clear(self) -> None:
        if primitives.list_size(self):
            self._delete(slice(None), "clear")

    def _delete(self, index: Any, action: str) -> None:
        removed = [] if self._locks.is_simple() else self._select(index)
        if removed:
            self._locks.check_resize(self, action)
        list.__delitem__(self, index)
        self._locks.disown_all(removed)

    def _select(self, index: Any) -> list[Any]:
        """The elements at an index or in a slice. For a bad index none: the caller raises."""
        try:
            found = list.__getitem__(self, index)
        except (IndexError, TypeError):
            return []
        return found if isinstance(index, slice) else [found]


_pop = list.pop  # Cython's inline form calls the subclass's `pop` when it has to raise or shrink

keep_positions(LockedList, "insert", "pop", "remove", "reverse", "_delete")
primitives.publish(LockedList, "scopeguard.LockedList")
CONTAINER_TYPES.append(LockedList)
iterators.LOCKING_TYPES.add(LockedList)
