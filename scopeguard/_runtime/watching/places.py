# cython: binding=False
"""The places of all the loops over one list, and how each kind of edit moves them."""

# ruff: noqa: F403, F405
from scopeguard._runtime.watching import watches
from scopeguard._runtime.watching.cursors import Cursor
from scopeguard._runtime.watching.native import *
from scopeguard._runtime.watching.watches import Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import cython  # type: ignore[import-untyped, no-redef]

    from scopeguard._runtime.watching.blame import Site

POOL_AFTER = 32


@cython.no_gc
@cython.cclass
class Places(Watch):
    # Most lists have one loop, and a set would double the cost of starting it.
    first: Cursor | None
    others: set[Cursor] | None
    joined: int  # how many of those are new since the last pooling
    reach: int  # no boundary is past this, so a change beyond it concerns no loop
    stores: int  # counts the replacements of an item

    def join(self, cursor: Cursor) -> None:
        if self.first is None:
            self.first = cursor
            return
        if self.others is None:
            self.others = set()
        self.others.add(cursor)
        self.joined += 1

    def leave(self, cursor: Cursor) -> None:
        shared = cursor.shared
        if shared is not None:
            cursor.shared = None
            shared.sharers -= 1
            if shared.sharers:
                return
            cursor = shared
        if cursor is self.first:
            self.first = None
        elif self.others is not None:
            self.others.discard(cursor)

    def resume(self, cursor: Cursor) -> None:
        """Give a pooled cursor its own state back, for its loop is about to move."""
        if cursor.shared is not None:
            cursor.copy_place(cursor.shared)
            self.join(cursor)
            self.leave(cursor)

    def cursors(self) -> list[Cursor]:
        first = self.first
        cursors = [] if first is None else [first]
        if self.others:
            cursors.extend(self.others)
        return cursors

    def affected(self) -> list[Cursor]:
        """The cursors that a change has to update: one for each place, where there are many."""
        if self.joined > POOL_AFTER:
            self.pool()
            self.joined = 0
        return self.cursors()

    def pool(self) -> None:
        others = self.others or set()
        pools: dict[tuple[int, bool], Cursor] = {}
        for cursor in self.cursors():
            if cursor.sharers or cursor.disturbed:
                continue
            shared = pools.get((cursor.position, cursor.backward))
            if shared is None:
                shared = pools[cursor.position, cursor.backward] = Cursor.__new__(Cursor)
                shared.backward = cursor.backward
                shared.copy_place(cursor)
            if cursor is self.first or cursor in others:  # or a collection has just ended its loop
                self.leave(cursor)
                cursor.shared = shared
                cursor.disturbed = True
                shared.sharers += 1
                if shared.sharers == 1:
                    self.join(shared)
        others.difference_update(())  # shrinks the table, which every change walks

    def measure(self, container: "Any") -> int:
        return sequence_size(container)

    def remember(self, items: "Any", start: int) -> None:
        """Before a change from `start` on, give each loop that it may harm the state to restore."""
        if start >= self.reach:
            return
        ids = None
        for cursor in self.affected():
            if cursor.is_unharmed() and start < cursor.boundary and cursor.original is None:
                cursor.original = ids = ids or item_ids(items, 0, self.size)
                cursor.disturbed = True

    def reconcile(self, container: "Any", site: "Site | None") -> None:
        size = sequence_size(container)
        growth = size - self.size
        if not growth:
            return
        self.size = size
        only = None if self.others else self.first
        if only is not None and item_id(container, only.boundary - 1) == only.left != 0:
            only.right = item_id(container, only.boundary)  # a work list, in short
            return
        for cursor in self.affected():
            found = cursor.find_boundary(container, growth, cursor.stores != self.stores)
            found = min(found, sequence_size(container))
            if found != cursor.boundary:
                cursor.move_boundary(found, watches.settled(site))
        self.survey(container)

    def removed(self, items: "Any", start: int, count: int, step: int, site: "Any") -> None:
        if start > self.reach:
            return
        for cursor in self.affected():
            if start < cursor.boundary:
                behind = min(count, (cursor.boundary - start - 1) // step + 1)
                cursor.move_boundary(cursor.boundary - behind, watches.settled(site))
        self.survey(items)

    def inserted(self, items: "Any", index: int, count: int, site: "Any") -> None:
        if index > self.reach:
            return
        for cursor in self.affected():
            if index < cursor.boundary:
                cursor.move_boundary(cursor.boundary + count, watches.settled(site))
            elif index == cursor.boundary < cursor.position:
                # Taking an item out and putting another in its slot is a replacement.
                cursor.refilled = True
                cursor.move_boundary(min(index + count, cursor.position), watches.settled(site))
        self.survey(items)

    def survey(self, items: "Any") -> None:
        """Bring each cursor's neighbours, and the reach, up to date after a change."""
        self.reach = 0
        for cursor in self.cursors():
            at = cursor.boundary
            cursor.left, cursor.right = item_id(items, at - 1), item_id(items, at)
            cursor.stores = self.stores
            self.reach = max(self.reach, at, cursor.position)


start_blank(Places, ("first", "others"), ("joined", "reach", "stores"))
make_atomic(Places, "join leave resume pool reconcile removed inserted survey")
