"""What watched code calls. Each returns its last argument, or a stand-in that acts like it."""

from scopeguard._runtime.watching.calls import calling, watched_with_calls
from scopeguard._runtime.watching.changes import (
    appending,
    changing,
    changing_by,
    changing_item,
    changing_part,
    changing_via,
    rearranging,
    rearranging_by,
)
from scopeguard._runtime.watching.marker import watching
from scopeguard._runtime.watching.sources import watched, watched_for_threads, watched_via

__all__ = [
    "appending",
    "calling",
    "changing",
    "changing_by",
    "changing_item",
    "changing_part",
    "changing_via",
    "rearranging",
    "rearranging_by",
    "watched",
    "watched_for_threads",
    "watched_via",
    "watched_with_calls",
    "watching",
]
