"""For cleanup that the hook compiles with no line, so that coverage does not see it."""

import sys
from types import TracebackType


def place_failure() -> None:
    """Put the exception being handled at the caller's line, if it was raised on none."""
    _, error, entry = sys.exc_info()
    if error is not None and entry is not None and (entry.tb_lineno or -1) < 0:
        frame = entry.tb_frame
        placed = TracebackType(entry.tb_next, frame, frame.f_lasti, frame.f_lineno)
        BaseException.with_traceback(error, placed)
