"""Where the user's code is, and the error that names the loop and the change."""

import sys

from scopeguard._errors import LockError

SKIPS = "skip an item"
REPEATS = "repeat an item"
LOSES_PLACE = "lose its place"


def current_site() -> str:
    """`file:line` of the innermost frame outside this package."""
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def lock_error(container: object, harm: str, culprit: str | None) -> LockError:
    """The error for the loop that is advancing now."""
    where = f"at {culprit}" if culprit else "made outside watched code"
    return LockError(
        f"{type(container).__name__} changed during iteration: the loop at {current_site()} "
        f"would {harm} after the change {where}. "
        "Loop over a copy, or make the change after the loop"
    )
