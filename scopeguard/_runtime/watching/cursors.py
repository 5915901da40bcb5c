# cython: binding=False
"""A loop's place in a list, and what a step from there would do."""

# ruff: noqa: F403, F405
from scopeguard._runtime.watching.blame import REPEATS, SKIPS
from scopeguard._runtime.watching.native import *

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import cython  # type: ignore[import-untyped, no-redef]

    from scopeguard._runtime.watching.blame import Site


@cython.no_gc
@cython.freelist(8)
@cython.cclass
class Cursor:
    """One loop's place, as two gaps between items. Gap `n` is the one before index `n`.

    `position` is where the native iterator stands, which no change moves. `boundary` divides
    the visited items from the others, and moves with them. The loop is safe while the two agree.
    """

    backward: bool
    position: int
    boundary: int
    reordered: str | None  # the harm done by items that have crossed the boundary
    culprit: "Site | None"
    original: bytes | None  # `item_ids` from before the first change behind it in this step
    refilled: bool  # an insertion has taken the slot of a removed item in this step
    disturbed: bool  # the loop must look closely before its next step
    # The items on either side of the boundary, for finding it again after an unseen change.
    left: int
    right: int
    stores: int  # the watch's count when those were noted
    # Suspended loops at one place can hand their state to a shared cursor, which counts them.
    shared: "Cursor | None"
    sharers: int

    def reset(self) -> None:
        self.reordered = self.culprit = self.shared = self.original = None
        self.disturbed = self.refilled = False
        self.sharers = 0

    def copy_place(self, other: "Cursor") -> None:
        self.position, self.boundary = other.position, other.boundary
        self.reordered, self.culprit, self.original = other.reordered, other.culprit, other.original
        self.refilled = other.refilled
        self.left, self.right, self.stores = other.left, other.right, other.stores

    def move_boundary(self, boundary: int, site: "Site | None") -> None:
        if self.boundary == self.position != boundary and self.reordered is None:
            self.culprit = site
            self.disturbed = True
        self.boundary = boundary

    def reorder(self, harm: str, site: "Site | None") -> None:
        if self.reordered is None:
            self.culprit = site
            self.reordered = harm
            self.disturbed = True

    def is_unharmed(self) -> bool:
        return self.boundary == self.position and self.reordered is None

    def harm(self, size: int) -> str | None:
        """What the next step would do wrong, if anything."""
        if self.reordered is not None or self.boundary == self.position:
            return self.reordered
        if self.boundary > self.position:
            return SKIPS if self.backward else REPEATS
        if not self.backward:
            return SKIPS if self.boundary < size else None
        if self.position <= size:
            return REPEATS
        return SKIPS if self.boundary else None  # an iterator past the end gives up

    def is_restored(self, items: "Any") -> bool:
        """Have this step's changes put every item back, as backtracking does?

        An object that stands on both sides of the cursor could have crossed it all the same, as
        when `[0, 0]` is rotated. After a refill, it is the boundary that we cannot trust.
        """
        size = sequence_size(items)
        if self.original is None or id_count(self.original) != size:
            return False
        if self.original != item_ids(items, 0, size):
            return False
        ids = memoryview(self.original).cast("P")
        return self.refilled or set(ids[: self.position]).isdisjoint(ids[self.position :])

    def find_boundary(self, items: "Any", growth: int, replaced: bool) -> int:
        """Where the boundary is after an unseen change. It moves only on positive evidence."""
        at = self.boundary
        # A neighbour that was replaced is no evidence: it may have a twin, or be appended again.
        if not at or replaced or item_id(items, at - 1) == self.left:
            return at
        if self.right and item_id(items, at) == self.right:
            return at
        if growth < 0:
            for index in range(at - 1, max(at + growth, 0) - 1, -1):
                if self.right and item_id(items, index) == self.right:
                    return index
                if index and item_id(items, index - 1) == self.left:
                    return index
        else:
            for index in range(at + 1, at + growth + 1):
                if item_id(items, index - 1) == self.left:
                    return index
        return at


start_blank(
    Cursor,
    ("reordered", "culprit", "original", "shared"),
    ("backward", "refilled", "disturbed", "sharers"),
)
