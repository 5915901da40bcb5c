"""The public functions that read and take locks."""

from __future__ import annotations

from scopeguard._runtime.containers import primitives
from scopeguard._runtime.containers.locks import Hold, Locks, locks_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from typing import Any, TypeVar

    Container = list[Any] | dict[Any, Any] | set[Any]
    C = TypeVar("C", bound=Container)


def is_lock_counted(value: object) -> bool:
    return locks_of(value) is not None


def lock_count(container: Container) -> int:
    """How many loops, iterators and `locked` blocks hold the container's lock."""
    return _locks_for("lock_count", container).count


def set_verify_locks(container: Container, verify: bool) -> None:
    """Say whether a resize of `container` is refused while a container inside it is locked."""
    _locks_for("set_verify_locks", container).verify = bool(verify)


def locked(container: C) -> AbstractContextManager[C, None]:
    """A context manager that holds the container's lock, and gives the container to `as`."""
    return _Locked(container, _locks_for("locked", container))


class _Locked:
    def __init__(self, container: Any, locks: Locks) -> None:
        self._container = container
        self._locks = locks
        # Noted now, because `__enter__` may be called from a library, as by ExitStack.
        self._origin = primitives.caller_code(), primitives.caller_offset()
        self._holds: list[Hold] = []

    def __enter__(self) -> Any:
        hold = Hold()
        hold.prepare(self._container, False)
        hold.code, hold.offset = self._origin
        self._holds.append(hold)
        hold.acquire(self._locks)
        return self._container

    def __exit__(self, *exception: object) -> None:
        self._holds.pop().release()


def _locks_for(function: str, container: object) -> Locks:
    locks = locks_of(container)
    if locks is None:
        raise TypeError(
            f"{function}() needs a LockedList, LockedDict or LockedSet, "
            f"not {type(container).__name__!r}"
        )
    return locks
