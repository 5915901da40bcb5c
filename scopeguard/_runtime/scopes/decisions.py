"""Whether a context manager's own `raise` statement ran because the body had failed."""

from __future__ import annotations

from functools import lru_cache

from scopeguard._runtime.scopes.bytecode import Listing
from scopeguard._runtime.scopes.rehearsal import may_reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType

_EXITS = ("__exit__", "__aexit__")
_CO_ANY_GENERATOR = 0x20 | 0x200
# How a `with` shows its manager an exception: as written, and once it is lowered.
_CALLS_A_MANAGER = ("WITH_EXCEPT_START", "throw_into", "unwind", "unwind_async")


def decided_to_raise(failure: BaseException, handled: list[BaseException]) -> bool:
    """Whether a manager that was shown one of `handled` raised `failure` for that reason.

    It may be a manager that the scope's own has entered, or has passed the exception on to.
    """
    shown = {frame: offset for each in handled for frame, offset in _positions(each).items()}
    for frame, offset in _positions(failure).items():
        code = frame.f_code
        if frame.f_globals.get("__name__") == "contextlib":  # it only complains of misuse
            continue
        if code.co_flags & _CO_ANY_GENERATOR:
            if frame in shown and _needs_a_failure(code, offset, shown[frame]):
                return True
        elif code.co_name in _EXITS and _needs_a_failure(code, offset, None):
            return True
    return False


def _positions(error: BaseException) -> dict[FrameType, int]:
    """The offset at which the exception first came to each frame."""
    found = {}
    traceback = error.__traceback__
    while traceback is not None:
        found[traceback.tb_frame] = traceback.tb_lasti
        traceback = traceback.tb_next
    return found


@lru_cache(maxsize=256)
def _needs_a_failure(code: CodeType, offset: int, suspended_at: int | None) -> bool:
    """Whether the instruction is a `raise`, outside any `finally`, that success would not reach."""
    listing = Listing(code)
    if offset not in listing.at or listing.at[offset].opname != "RAISE_VARARGS":
        return False
    copies = listing.copies_of(offset)
    running = [handler for each in copies for handler in listing.handlers_running(each)]
    if running:
        return not any(map(listing.is_finally, running))
    if suspended_at is None:
        return not may_reach(listing, copies, None, asks=False)
    if suspended_at not in listing.at:
        return False
    asks = any(
        instruction.opname in _CALLS_A_MANAGER or instruction.argval in _CALLS_A_MANAGER
        for handler in listing.handlers_protecting(suspended_at)
        for instruction in listing.code_of(handler)
    )
    return not may_reach(listing, copies, suspended_at, asks)
