"""The text of each LockError. Line numbers are worked out here, not when a lock is taken."""

from __future__ import annotations

from scopeguard._errors import LockError
from scopeguard._runtime.interactive import name_of_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, Protocol

    class Holder(Protocol):
        """What a message reads from a `locks.Hold`."""

        container: Any
        by_loop: bool
        code: CodeType | None
        offset: int

        @property
        def older(self) -> Holder | None: ...


_MOST_HOLDERS_NAMED = 3


def refusal(container: object, action: str) -> LockError:
    return LockError(
        f"cannot {action} this {type(container).__name__}: it is locked by {_holders(container)}. "
        "Loop over a copy, or make the change afterwards"
    )


def nested_refusal(container: object, action: str, inner: Any) -> LockError:
    return LockError(
        f"cannot {action} this {type(container).__name__}: it holds a {type(inner).__name__} "
        f"that is locked by {_holders(inner)}. "
        "Make the change afterwards, or allow it with set_verify_locks(container, False)"
    )


def resized(hold: Holder) -> LockError:
    return LockError(
        f"this {type(hold.container).__name__} was resized while it was locked by {_holder(hold)}, "
        "by a call that goes around its methods, as heapq.heappush and list.append(a, x) do"
    )


def reordered(hold: Holder) -> LockError:
    return LockError(
        f"this {type(hold.container).__name__} was reordered while it was locked by "
        f"{_holder(hold)}, by a call that goes around its methods, as heapq.heapreplace does"
    )


def _holders(container: Any) -> str:
    """The places that hold the lock, the latest first."""
    named: list[str] = []
    unnamed = container._locks.count
    hold: Holder | None = container._locks.newest
    while hold is not None and len(named) < _MOST_HOLDERS_NAMED:
        named.append(_holder(hold))
        unnamed -= 1
        hold = hold.older
    if not named:
        return "a loop in another thread, which has just ended"
    more = [f"{unnamed} more"] if unnamed > 0 else []
    return " and ".join([*dict.fromkeys(named), *more])


def _holder(hold: Holder) -> str:
    what = "the loop or iterator" if hold.by_loop else "locked()"
    if hold.code is None:
        return f"{what} in native code"
    lines = (line for start, end, line in hold.code.co_lines() if start <= hold.offset < end)
    line = next(lines, None) or hold.code.co_firstlineno
    return f"{what} at {name_of_line(hold.code.co_filename, line)}"
