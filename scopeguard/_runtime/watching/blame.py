"""From a harmed loop and the site of a change to a finding, and in the raising mode an error."""

import sys

from scopeguard._runtime.watching.ledger import LoopFinding, ledger
from scopeguard._runtime.watching.native import is_ours, user_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    # An instruction, and whether it is only a call during which other code made the change.
    # Working out its line costs more than most changes do, so that waits until a loop is harmed.
    Site = tuple[CodeType, int, bool]

__tracebackhide__ = True  # pytest ends a LockError's report at the user's line

SKIPS = "skip an item"
REPEATS = "repeat an item"
LOSES_PLACE = "lose its place"

_COMPREHENSIONS = ("<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>")
_BACK_TO_CALL = 4  # bytes from FOR_ITER, past GET_ITER

# Stands for the site of a change that the innermost frame of the user's code has just made.
HERE: "Any" = object()


def blame(kind: type, harm: str, culprit: "Site | None", complaint: str) -> None:
    """Record that the loop which is advancing now is harmed, and raise unless in report mode.

    The `complaint` is what the container's own iterator has said, if anything.
    """
    try:
        frame = user_frame()
        loop = _loop_line(frame.f_code, frame.f_lasti) if frame else ("<native code>", 0)
        change = culprit and _line(culprit[0], culprit[1])
        finding = LoopFinding(loop, change, bool(culprit and culprit[2]), kind.__name__, harm)
        error = ledger.record(finding, complaint)
    except RecursionError:  # the program itself may have had just enough room
        if ledger.raises:
            raise
        return
    if error is not None:
        try:
            if complaint:
                raise error from None
            raise error
        finally:
            del error, frame  # or the traceback would hold them in a cycle


def _loop_line(code: "CodeType", offset: int) -> tuple[str, int]:
    if sys.version_info < (3, 12) and code.co_name in _COMPREHENSIONS:
        # There a step has the line of the `if` before its clause. Our call has the right one.
        return max(_line(code, offset), _line(code, offset - _BACK_TO_CALL))
    return _line(code, offset)


def _line(code: "CodeType", offset: int) -> tuple[str, int]:
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    return code.co_filename, next(lines, None) or code.co_firstlineno


def is_native_complaint(error: BaseException, source: object) -> bool:
    """Did a container's own iterator raise this, and not the user's code?

    The `source` is that iterator, or a generator of the standard library that runs on it.
    """
    library = getattr(source, "gi_code", None)
    traceback = error.__traceback__
    while traceback and (is_ours(traceback.tb_frame) or traceback.tb_frame.f_code is library):
        traceback = traceback.tb_next
    return traceback is None and type(error) is RuntimeError
