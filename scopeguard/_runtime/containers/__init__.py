"""Lock-counted containers: a list, a dict and a set that refuse to change under a loop.

The modules with a `.pxd` are compiled by Cython, and run the same uncompiled.
"""

from scopeguard._runtime.containers.functions import (
    is_lock_counted,
    lock_count,
    locked,
    set_verify_locks,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self, TypeVar

    K = TypeVar("K")
    T = TypeVar("T")

    # To a type checker the classes are their bases, with all the overloads that those have.

    class LockedList(list[T]):
        """A list that refuses to add, remove or reorder while it is being iterated."""

        def copy(self) -> Self: ...

    class LockedDict(dict[K, T]):
        """A dict that refuses to add or remove keys while it is being iterated."""

        def copy(self) -> Self: ...

    class LockedSet(set[T]):
        """A set that refuses to add or remove elements while it is being iterated."""

        def copy(self) -> Self: ...

else:
    from scopeguard._runtime.containers.dicts import LockedDict
    from scopeguard._runtime.containers.lists import LockedList
    from scopeguard._runtime.containers.sets import LockedSet

__all__ = [
    "LockedDict",
    "LockedList",
    "LockedSet",
    "is_lock_counted",
    "lock_count",
    "locked",
    "set_verify_locks",
]
