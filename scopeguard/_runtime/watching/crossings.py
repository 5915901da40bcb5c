# cython: binding=False
"""What two snapshots of a list's items say about the items that moved between them."""

# ruff: noqa: F403, F405
import sys

from scopeguard._runtime.watching.blame import REPEATS, SKIPS
from scopeguard._runtime.watching.native import *

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Python hands out the same object for equal values of these types, so a value that turns up in
# another place may have been computed anew.
SHARED_TYPES = (int, bool, float, str, bytes, tuple, type(None))


def ids_at(items: "Any", positions: "Any") -> bytes:
    return b"".join([item_ids(items, position, position + 1) for position in positions])


def first_difference(old: bytes, new: bytes) -> int:
    index, count = 0, min(id_count(old), id_count(new))
    while index < count and id_at(old, index) == id_at(new, index):
        index += 1
    return index


def removed_index(old: bytes, items: "Any") -> int:
    """Which item `remove` took, found without comparing any: the first of a run of one object.

    The next item must have taken its place, or a replacement in another thread would mislead.
    """
    index, last = 0, id_count(old) - 1
    while index < last and (
        item_id(items, index) == id_at(old, index) or item_id(items, index) != id_at(old, index + 1)
    ):
        index += 1
    while index and id_at(old, index - 1) == id_at(old, index):
        index -= 1
    return index


def find_crossing(old: bytes, new: bytes, split: int, backward: bool) -> str | None:
    """The harm, if an object that was on one side of the split has gone over to the other."""
    left = gains(old, new, 0, split)
    if not left:
        return None
    right = gains(old, new, split, max(id_count(old), id_count(new)))
    visited, waiting = (right, left) if backward else (left, right)
    harm = None
    for item, gain in visited.items():
        if gain > 0 > waiting.get(item, 0):
            return SKIPS
        if gain < 0 < waiting.get(item, 0):
            harm = REPEATS
    return harm


def gains(old: bytes, new: bytes, start: int, stop: int) -> dict[int, int]:
    """How much more often each object stands between these indices than it did."""
    counts: dict[int, int] = {}
    for index in range(start, stop):
        lost, gained = id_at(old, index), id_at(new, index)
        if lost != gained:
            counts[lost] = counts.get(lost, 0) - 1
            counts[gained] = counts.get(gained, 0) + 1
    counts.pop(0, None)  # one snapshot is the shorter
    return counts


def has_same_items(old: bytes, new: bytes) -> bool:
    return not any(gains(old, new, 0, id_count(old)).values())


def moved_own_object(old: bytes, new: bytes, items: "Any", positions: "Any") -> bool:
    """Does one of these positions now hold an object that cannot have been computed anew?"""
    enum = getattr(sys.modules.get("enum"), "Enum", bool)
    for index, position in enumerate(positions):
        if id_at(old, index) != id_at(new, index):
            if not is_subtype(type(items), list):
                return True
            kind = type(list_item_or(items, position, None))
            if kind not in SHARED_TYPES and not is_subtype(kind, enum):
                return True
    return False
