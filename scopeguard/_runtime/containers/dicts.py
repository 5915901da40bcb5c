# cython: binding=False
"""LockedDict and its views."""

from __future__ import annotations

import _collections_abc as abc  # already loaded, unlike `collections`

from scopeguard._runtime.containers import copying, iterators, primitives
from scopeguard._runtime.containers.locks import CONTAINER_TYPES, Locks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

__tracebackhide__ = True  # pytest ends a LockError's report at the user's line

_MISSING = object()


class LockedDict(dict["Any", "Any"]):
    """A dict that refuses to add or remove keys while it is being iterated."""

    __slots__ = ("__weakref__", "_locks")

    def __cinit__(self) -> None:
        self._locks = Locks()

    def __init__(self, source: Any = (), /, **named: Any) -> None:
        self._update(source, named)

    @classmethod
    def fromkeys(cls, keys: Iterable[Any], value: Any = None, /) -> Any:
        if cls is LockedDict:  # all at once, because `value` may be locked
            return LockedDict(dict.fromkeys(keys, value))
        return dict.__dict__["fromkeys"](cls, keys, value)

    def __iter__(self) -> iterators.LockedIterator:
        return iterators.locking(self, self._locks, dict.__iter__(self))

    def __reversed__(self) -> iterators.LockedIterator:
        return iterators.locking(self, self._locks, dict.__reversed__(self))

    def keys(self) -> Any:
        return LockedKeys(self, dict.keys(self))

    def values(self) -> Any:
        return LockedValues(self, dict.values(self))

    def items(self) -> Any:
        return LockedItems(self, dict.items(self))

    def __setitem__(self, key: Any, value: Any, /) -> None:
        if not self._locks.is_simple() and not dict.__contains__(self, key):
            self._locks.check_resize(self, "add a key to")
        self._store(key, value)

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        value = dict.get(self, key, _MISSING)
        if value is _MISSING:
            self._locks.check_resize(self, "add a key to")
            value = dict.setdefault(self, key, default)
            self._locks.adopt(value)
        return value

    def update(self, source: Any = (), /, **named: Any) -> None:
        self._update(source, named)

    def __or__(self, other: Any, /) -> Any:
        return _merged(self, other) if isinstance(other, dict) else NotImplemented

    def __ror__(self, other: Any, /) -> Any:
        return _merged(other, self) if isinstance(other, dict) else NotImplemented

    def __ior__(self, source: Any, /) -> LockedDict:
        self._update(source, {})
        return self

    def __delitem__(self, key: Any, /) -> None:
        hash(key)  # an empty dict's `pop` lets an unhashable key pass
        self._pop(key, _MISSING, "delete from")

    def pop(self, key: Any, default: Any = _MISSING, /) -> Any:
        return self._pop(key, default, "pop from")

    def popitem(self) -> tuple[Any, Any]:
        if primitives.size(self):
            self._locks.check_resize(self, "pop from")
        pair = dict.popitem(self)
        self._locks.disown(pair[1])
        return pair

    def clear(self) -> None:
        removed = [] if self._locks.is_simple() else list(dict.values(self))
        if removed:
            self._locks.check_resize(self, "clear")
        dict.clear(self)
        self._locks.disown_all(removed)

    def copy(self) -> LockedDict:
        return self._copy()

    def __copy__(self) -> LockedDict:
        return self._copy()

    def __getstate__(self) -> Any:
        return copying.attributes(self)

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        return copying.reduce(self, protocol)

    # As in dict, no public method calls another, which a subclass may have overridden.

    def _copy(self) -> LockedDict:
        twin = LockedDict() if type(self) is LockedDict else copying.empty_twin(self, LockedDict)
        twin._store_all(dict(dict.items(self)))
        return twin

    def _store(self, key: Any, value: Any) -> None:
        replaced = None if self._locks.handle is None else dict.get(self, key)
        primitives.dict_store(self, key, value)
        if primitives.may_be_lock_counted(value):
            self._locks.adopt(value)
        if replaced is not None:
            self._locks.disown(replaced)

    def _pop(self, key: Any, default: Any, action: str) -> Any:
        if not self._locks.is_simple() and dict.__contains__(self, key):
            self._locks.check_resize(self, action)
        value = dict.pop(self, key, _MISSING)
        if value is not _MISSING:
            self._locks.disown(value)
            return value
        if default is _MISSING:
            raise KeyError(key)
        return default

    def _update(self, source: Any, named: dict[str, Any]) -> None:
        if type(source) is dict or hasattr(source, "keys"):
            batch = dict(_stored(source))
        else:
            batch = self._store_while_admitted(source)
        batch.update(named)
        self._store_all(batch)

    def _store_while_admitted(self, pairs: Iterable[Any]) -> dict[Any, Any]:
        """Store as the pairs come, since an iterator may look at the dict as it grows.

        Return those from the first that meets a lock. It may be the iterator's own, and end
        with it.
        """
        held_back: dict[Any, Any] = {}
        for key, value in pairs:
            if held_back or not self._locks.admits(value):
                held_back[key] = value
            else:
                self._store(key, value)
        return held_back

    def _store_all(self, batch: dict[Any, Any]) -> None:
        if self._locks.is_simple():
            dict.update(self, batch)
            self._locks.adopt_all(batch.values())
            return
        for key in batch:
            if not dict.__contains__(self, key):
                self._locks.check_resize(self, "add a key to")
                break
        # One by one: dict.update may rebuild the table under an iterator, even for old keys.
        for key, value in batch.items():
            self._store(key, value)


class LockedView:
    """A built-in view whose iterators lock the dict. The built-in ones cannot be subclassed."""

    def __init__(self, owner: LockedDict, native: Any) -> None:
        self._owner = owner
        self._native = native

    @property
    def mapping(self) -> Any:
        return self._native.mapping

    def __iter__(self) -> iterators.LockedIterator:
        return iterators.locking(self._owner, self._owner._locks, iter(self._native))

    def __reversed__(self) -> iterators.LockedIterator:
        return iterators.locking(self._owner, self._owner._locks, reversed(self._native))

    def __len__(self) -> int:
        return len(self._native)

    def __contains__(self, value: object) -> bool:
        return value in self._native

    def __repr__(self) -> str:
        return repr(self._native)

    def __reduce__(self) -> Any:
        raise TypeError(f"cannot pickle {type(self._native).__name__!r} object")


class LockedSetView(LockedView):
    def isdisjoint(self, other: Iterable[Any], /) -> Any:
        return self._native.isdisjoint(_native(other))

    def __eq__(self, other: object) -> Any:
        return self._native == _native(other)

    def __lt__(self, other: object) -> Any:
        return self._native < _native(other)

    def __le__(self, other: object) -> Any:
        return self._native <= _native(other)

    def __gt__(self, other: object) -> Any:
        return self._native > _native(other)

    def __ge__(self, other: object) -> Any:
        return self._native >= _native(other)

    def __and__(self, other: object) -> Any:
        return self._native & _native(other)

    def __rand__(self, other: object) -> Any:
        return other & self._native

    def __or__(self, other: object) -> Any:
        return self._native | _native(other)

    def __ror__(self, other: object) -> Any:
        return other | self._native

    def __sub__(self, other: object) -> Any:
        return self._native - _native(other)

    def __rsub__(self, other: object) -> Any:
        return other - self._native

    def __xor__(self, other: object) -> Any:
        native = self._native
        if isinstance(self, LockedItems):  # `^` copies the dict, through a subclass's overrides
            native = dict(native).items()
        return native ^ _native(other)

    def __rxor__(self, other: object) -> Any:
        return other ^ self._native


class LockedKeys(LockedSetView):
    pass


class LockedItems(LockedSetView):
    pass


class LockedValues(LockedView):
    pass


def _stored(mapping: Any) -> Any:
    """What `dict` would read from this mapping, if a LockedDict did not define `__iter__`.

    It passes over a subclass's `keys` and `__getitem__`, unless that has its own `__iter__`.
    """
    if primitives.has_type(mapping, LockedDict) and type(mapping).__iter__ is LockedDict.__iter__:
        return dict.items(mapping)
    return mapping


def _merged(left: Any, right: Any) -> dict[Any, Any]:
    merged = dict(_stored(left))
    merged.update(_stored(right))
    return merged


def _native(operand: Any) -> Any:
    if isinstance(operand, LockedView):
        view = operand
        return view._native
    return operand


abc.KeysView.register(LockedKeys)
abc.ItemsView.register(LockedItems)
abc.ValuesView.register(LockedValues)

primitives.publish(LockedDict, "scopeguard.LockedDict")
CONTAINER_TYPES.append(LockedDict)
iterators.LOCKING_TYPES.update((LockedDict, LockedKeys, LockedItems, LockedValues))
