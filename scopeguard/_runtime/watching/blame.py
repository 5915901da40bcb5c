"""Where the user's code is, and the error that names the loop and the change."""

import sys

from scopeguard._errors import LockError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType

SKIPS = "skip an item"
REPEATS = "repeat an item"
LOSES_PLACE = "lose its place"

# The site of a change that the innermost frame of the user's code has just made. Working out a
# line costs more than most changes do, so it waits until a loop is known to be affected.
HERE = "here"


def current_site() -> str:
    """`file:line` of the innermost frame outside this package."""
    frame = sys._getframe()
    while frame.f_back is not None and _is_ours(frame):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def lock_error(container: object, harm: str, culprit: str | None, complaint: str = "") -> LockError:
    """The error for the loop that is advancing now.

    It opens with the `complaint` that CPython would have made, since programs match on that.
    """
    headline = complaint or f"{type(container).__name__} changed during iteration"
    change = f"the change at {culprit}" if culprit else "a change made indirectly or elsewhere"
    return LockError(
        f"{headline}: the loop at {current_site()} would {harm} after {change}. "
        "Loop over a copy, or make the change after the loop"
    )


def complaint(iterator: "Iterator[object]") -> str:
    """What a container's own iterator says at its next step, if it has noticed a change."""
    try:
        next(iterator, None)
    except RuntimeError as error:
        return str(error)
    return ""


def is_native_complaint(error: RuntimeError) -> bool:
    """Did a container's own iterator raise this, and not a generator in the same zip?"""
    traceback = error.__traceback__
    while traceback is not None and _is_ours(traceback.tb_frame):
        traceback = traceback.tb_next
    return (
        traceback is None
        and type(error) is RuntimeError
        and str(error).endswith(" during iteration")
    )


def _is_ours(frame: "FrameType") -> bool:
    return bool(frame.f_globals.get("__package__") == __package__)
