"""Keeps IPython's tracebacks on the line that raised.

Where a frame's file is not on disk, as a Jupyter cell's is not, IPython 9 points at the last line
that the frame ran. After a `finally` that is the cleanup, and the rewrite adds many of those.
"""

from traceback import walk_tb
from types import TracebackType
from typing import Any


def correct_lines(formatter: Any) -> None:
    ordinary = formatter.get_records

    def get_records(traceback: TracebackType | None, *args: Any, **kwargs: Any) -> Any:
        records = ordinary(traceback, *args, **kwargs)
        lines = dict(walk_tb(traceback))
        for record in records:
            if getattr(record, "description", None) == "Raw frame":
                record.lineno = lines.get(record.frame) or record.lineno
        return records

    formatter.get_records = get_records


def leave_lines(formatter: Any) -> None:
    vars(formatter).pop("get_records", None)
