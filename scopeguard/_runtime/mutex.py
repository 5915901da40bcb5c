"""Mutexes for the runtime's own records. Only built-in modules and `os` are imported."""

import os
from _thread import RLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# In seconds. A finaliser can run under our mutex and wait for a lock of the program's, whose
# holder is waiting for ours. A race in our records is the lesser evil then.
_PATIENCE = 1.0


def new_mutex() -> RLock:
    """Re-entrant, since a finaliser can run at any point. A fork waits until it is free."""
    mutex = RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=mutex.acquire, after_in_parent=mutex.release, after_in_child=mutex.release
        )
    return mutex


def after_fork(action: "Callable[[], object]") -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


def take_turns(mutex: RLock, kind: type, *names: str) -> None:
    """Make these methods of an uncompiled class hold the mutex while they run."""

    def holding(method: "Callable[..., Any]") -> "Callable[..., Any]":
        def in_turn(*arguments: object) -> object:
            try:
                mutex.acquire(timeout=_PATIENCE)
                return method(*arguments)
            finally:
                try:  # noqa: SIM105
                    mutex.release()
                except RuntimeError:  # we gave up waiting
                    pass

        return in_turn

    for name in names:
        setattr(kind, name, holding(getattr(kind, name)))
