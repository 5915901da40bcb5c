# cython: binding=False
"""Follows each loop's place through the changes to a list.

Contents cannot tell which end of `[0, 0, 0]` went, so an operation is judged by its arguments
wherever they say enough, and by the identity of the items otherwise.
"""

# ruff: noqa: F403, F405
from scopeguard._runtime.watching.blame import REPEATS, SKIPS
from scopeguard._runtime.watching.cursors import Cursor
from scopeguard._runtime.watching.native import *
from scopeguard._runtime.watching.watches import Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The operation of a subclass's own method, whose name says nothing of what it does.
OVERRIDDEN = "overridden"
# These move no item, and change the size, if at all, at the end.
END_OPERATIONS = frozenset(("append", "extend", "clear", "__iadd__", "__imul__"))
INDEX_OPERATIONS = frozenset(("pop", "insert", "__delitem__", "__setitem__"))
# Only a comparison of the items can tell what these did.
OPAQUE_OPERATIONS = frozenset(("sort", "rearrange", "__init__"))
WHOLE_OPERATIONS = OPAQUE_OPERATIONS | {"remove", "reverse", "clear"}
POOL_AFTER = 32


class ListWatch(Watch):
    # Most lists have one loop, and a set would double the cost of starting it.
    first: Cursor | None
    others: set[Cursor] | None
    joined: int  # how many of those are new since the last pooling
    reach: int  # no boundary is past this, so a change beyond it concerns no loop
    stores: int  # counts the replacements of an item

    def reset(self) -> None:
        self.first = self.others = None
        self.joined = self.reach = self.stores = 0

    def join(self, cursor: Cursor) -> None:
        if self.first is None:
            self.first = cursor
            return
        if self.others is None:
            self.others = set()
        self.others.add(cursor)
        self.joined += 1

    def leave(self, cursor: Cursor) -> None:
        shared, cursor.shared = cursor.shared, None
        if shared is not None:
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
        cursors = [] if self.first is None else [self.first]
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
                shared.reset(cursor.backward)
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
        return list_size(container)

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        if operation in WHOLE_OPERATIONS:
            self.remember(container, 0)
            if operation == "remove":
                return list_ids(container, 0, self.size)
            if operation not in OPAQUE_OPERATIONS:
                return None
        elif operation not in INDEX_OPERATIONS:
            return None
        elif not is_plain_key(args):
            self.remember(container, 0)
        elif args and type(args[0]) is slice:
            start, stop, step = args[0].indices(self.size)
            if operation != "__setitem__":
                self.remember(container, start if step > 0 else stop + 1)
                return None
            if stop - start == self.size:  # for a short run, this would cost more than the change
                self.remember(container, 0)
            if step == 1:
                return (start, ids_of(container, start, stop))
        else:
            if operation != "__setitem__":
                index = args[0] if args else -1
                self.remember(container, index + self.size if index < 0 else index)
            return None
        return (0, ids_of(container, 0, self.size))

    def remember(self, items: "Any", start: "Any") -> None:
        """Before a change from `start` on, give each loop that it may harm the state to restore."""
        if start >= self.reach:
            return
        ids = None
        for cursor in self.affected():
            unharmed = cursor.boundary == cursor.position and cursor.reordered is None
            if unharmed and start < cursor.boundary and cursor.original is None:
                cursor.original = ids = ids or list_ids(items, 0, self.size)
                cursor.disturbed = True

    def after(
        self, container: "Any", operation: str, args: "tuple[Any, ...]", snapshot: "Any", site: str
    ) -> None:
        if operation is OVERRIDDEN:
            self.reconcile(container, site)
            self.stores += 1
            return
        size = self.size
        self.size = list_size(container)
        growth = self.size - size
        if type(snapshot) is tuple:
            assigned = operation == "__setitem__"
            self.replaced(container, snapshot[0], snapshot[1], growth, assigned, site)
        elif growth > 0:
            if operation == "insert":
                index = min(max(args[0] + size if args[0] < 0 else args[0], 0), size)
                self.inserted(container, index, growth, site)
        elif growth == 0:
            self.stores += operation == "__setitem__"
            if operation == "reverse":
                self.reversed(site)
        elif type(snapshot) is bytes:
            self.removed(container, removed_index(snapshot, container), 1, 1, site)
        elif not args or operation in END_OPERATIONS:
            self.removed(container, self.size, -growth, 1, site)
        elif type(args[0]) is slice:
            gone = range(size)[args[0]]
            lowest = min(gone.start, gone.start + (len(gone) - 1) * gone.step)
            self.removed(container, lowest, len(gone), abs(gone.step), site)
        else:
            self.removed(container, args[0] % size, 1, 1, site)

    def expect(self, container: "Any", operation: str) -> None:
        if operation not in END_OPERATIONS:
            Watch.expect(self, container, operation)

    def reconcile(self, container: "Any", site: str | None) -> None:
        size = list_size(container)
        growth = size - self.size
        if not growth:
            return
        self.size = size
        only = None if self.others else self.first
        if only is not None and list_item_id(container, only.boundary - 1) == only.left != 0:
            only.right = list_item_id(container, only.boundary)  # a work list, in short
            return
        for cursor in self.affected():
            at = cursor.boundary
            found = cursor.find_boundary(container, growth, cursor.stores != self.stores)
            found = min(found, list_size(container))
            # Uncompiled, another thread can advance the loop during any call.
            if found != at == cursor.boundary:
                cursor.move_boundary(found, site)
        self.survey(container)

    def removed(self, items: "Any", start: int, count: int, step: int, site: str) -> None:
        if start > self.reach:
            return
        for cursor in self.affected():
            if start < cursor.boundary:
                behind = min(count, (cursor.boundary - start - 1) // step + 1)
                cursor.move_boundary(cursor.boundary - behind, site)
        self.survey(items)

    def inserted(self, items: "Any", index: int, count: int, site: str) -> None:
        if index > self.reach:
            return
        for cursor in self.affected():
            if index < cursor.boundary:
                cursor.move_boundary(cursor.boundary + count, site)
            elif index == cursor.boundary < cursor.position:
                # Taking an item out and putting another in its slot is a replacement.
                cursor.refilled = True
                cursor.move_boundary(min(index + count, cursor.position), site)
        self.survey(items)

    def replaced(
        self, items: "Any", start: int, old: "Any", growth: int, assigned: bool, site: str
    ) -> None:
        """The run of items `old`, from `start`, has become one that is longer by `growth`."""
        if not old:
            self.inserted(items, start, growth, site)
            return
        if start > self.reach:
            return
        stop = start + len(old)
        new = ids_of(items, start, stop + growth)
        new_values = assigned and not growth and sorted(old) != sorted(new)
        for cursor in self.affected():
            split = cursor.boundary - start
            if cursor.boundary > stop:
                cursor.move_boundary(cursor.boundary + growth, site)
            elif split > 0 and not new_values:
                cursor.move_boundary(start + min(split, len(new)), site)
                if cursor.reordered is None and old[:split] != new[:split]:
                    crossing = find_crossing(list(old), list(new), split, cursor.backward)
                    if crossing is not None:
                        cursor.reorder(crossing, site)
        self.survey(items)

    def reversed(self, site: str) -> None:
        for cursor in self.affected():
            if 0 < cursor.boundary < self.size:
                cursor.reorder(SKIPS, site)

    def survey(self, items: "Any") -> None:
        """Bring each cursor's neighbours, and the reach, up to date after a change."""
        self.reach = 0
        for cursor in self.cursors():
            at = cursor.boundary
            left, right = list_item_id(items, at - 1), list_item_id(items, at)
            if at == cursor.boundary:  # or another thread has advanced the loop
                cursor.left, cursor.right, cursor.stores = left, right, self.stores
            self.reach = max(self.reach, cursor.boundary, cursor.position)


def is_plain_key(args: "tuple[Any, ...]") -> bool:
    """Can the index or slice be read without running the user's code, and without an error?"""
    if not args or type(args[0]) is int:
        return True
    key = args[0]
    if type(key) is not slice:
        return False
    for part in (key.start, key.stop, key.step):
        if part is not None and type(part) is not int:
            return False
    return bool(key.step != 0)


def ids_of(items: "Any", start: int, stop: int) -> memoryview:
    return memoryview(list_ids(items, start, stop)).cast("P")


def removed_index(packed: bytes, items: "Any") -> int:
    """Which item `remove` took, found without comparing any: the first of a run of one object."""
    old = memoryview(packed).cast("P")
    index, last = 0, len(old) - 1
    while index < last and list_item_id(items, index) == old[index]:
        index += 1
    while index and old[index - 1] == old[index]:
        index -= 1
    return index


def find_crossing(old: list[int], new: list[int], split: int, backward: bool) -> str | None:
    """The harm, if an object that was on one side of the split has gone over to the other."""
    left, right = gains(old[:split], new[:split]), gains(old[split:], new[split:])
    visited, waiting = (right, left) if backward else (left, right)
    harm = None
    for item, gain in visited.items():
        if gain > 0 > waiting.get(item, 0):
            return SKIPS
        if gain < 0 < waiting.get(item, 0):
            harm = REPEATS
    return harm


def gains(old: list[int], new: list[int]) -> dict[int, int]:
    counts = dict.fromkeys(old + new, 0)
    for item in new:
        counts[item] += 1
    for item in old:
        counts[item] -= 1
    return counts
