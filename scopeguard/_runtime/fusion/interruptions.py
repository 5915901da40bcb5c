"""Tells the errors of an attempt from those of a signal handler that has interrupted it."""

import sys
from traceback import walk_tb

# An attempt runs no code but theirs.
_CALLED = frozenset({"scopeguard", "numpy", "llvmlite", *sys.stdlib_module_names})


def pass_on_interruption(error: BaseException) -> None:
    """Call it wherever an error is dropped. A handler's must reach the program, like a timeout."""
    for frame, _ in walk_tb(error.__traceback__):
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _CALLED:
            raise error
