"""What watched code calls. Each returns its last argument, or a stand-in that acts like it."""

from scopeguard._runtime.watching.changes import (
    changing,
    changing_by,
    changing_item,
    changing_part,
    changing_via,
    rearranging,
)
from scopeguard._runtime.watching.loops import watched
from scopeguard._runtime.watching.marker import watching

__all__ = [
    "changing",
    "changing_by",
    "changing_item",
    "changing_part",
    "changing_via",
    "rearranging",
    "watched",
    "watching",
]
