# cython: binding=False
"""Follows each loop's place through the changes to a list.

Contents cannot tell which end of `[0, 0, 0]` went, so an operation is judged by its arguments
wherever they say enough, and by the identity of the items otherwise.
"""

# ruff: noqa: F403, F405
from scopeguard._runtime.watching.blame import HERE, REPEATS, SKIPS, current_site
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


class Cursor:
    """One loop's place, as two gaps between items. Gap `n` is the one before index `n`.

    `position` is where the native iterator stands, which no change moves. `boundary` divides
    the visited items from the others, and moves with them. The loop is safe while the two agree.
    """

    backward: bool
    position: int
    boundary: int
    reordered: str | None  # the harm done by items that have crossed the boundary
    culprit: str | None
    # The items on either side of the boundary, for finding it again after an unseen change.
    left: int
    right: int
    stores: int  # the watch's count when those were noted

    def move_boundary(self, boundary: int, site: str | None) -> None:
        if self.boundary == self.position != boundary and self.reordered is None:
            self.culprit = current_site() if site is HERE else site
        self.boundary = boundary

    def reorder(self, harm: str, site: str) -> None:
        if self.reordered is None:
            self.culprit = current_site() if site is HERE else site
            self.reordered = harm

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

    def find_boundary(self, items: "Any", growth: int, replaced: bool) -> int:
        """Where the boundary is after an unseen change. It moves only on positive evidence."""
        at = self.boundary
        if not at or list_item_id(items, at - 1) == self.left:
            return at
        if self.right and list_item_id(items, at) == self.right:
            return at
        if growth < 0:
            for index in range(at - 1, max(at + growth, 0) - 1, -1):
                if self.right and list_item_id(items, index) == self.right:
                    return index
                if index and list_item_id(items, index - 1) == self.left:
                    return index
        elif not replaced:  # an item that was replaced may have been appended since
            for index in range(at + 1, at + growth + 1):
                if list_item_id(items, index - 1) == self.left:
                    return index
        return at


class ListWatch(Watch):
    def __init__(self) -> None:
        self.cursors: set[Cursor] = set()
        self.reach = 0  # no boundary is past this, so a change beyond it concerns no loop
        self.stores = 0

    def measure(self, container: "Any") -> int:
        return list_size(container)

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        if operation in END_OPERATIONS or operation == "reverse" or operation == OVERRIDDEN:
            return None
        if operation == "remove":
            return list.copy(container)
        if operation not in INDEX_OPERATIONS or not is_plain_key(args):
            return (0, ids_of(container, 0, self.size))
        if operation == "__setitem__" and args and type(args[0]) is slice:
            start, stop, step = args[0].indices(self.size)
            if step != 1:
                start, stop = 0, self.size
            return (start, ids_of(container, start, stop))
        return None

    def after(
        self, container: "Any", operation: str, args: "tuple[Any, ...]", snapshot: "Any", site: str
    ) -> None:
        if operation == OVERRIDDEN:
            self.stores += 1
            self.reconcile(container, site)
            return
        size = self.size
        self.size = list_size(container)
        growth = self.size - size
        if type(snapshot) is tuple:
            assigned = operation == "__setitem__"
            self.replaced(container, snapshot[0], snapshot[1], growth, assigned, site)
        elif operation == "reverse":
            self.reversed(site)
        elif growth > 0:
            if operation == "insert":
                index = min(max(args[0] + size if args[0] < 0 else args[0], 0), size)
                self.inserted(container, index, growth, site)
        elif growth == 0:
            self.stores += operation == "__setitem__"
        elif operation == "remove":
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
        if growth:
            self.size = size
            for cursor in tuple(self.cursors):
                found = cursor.find_boundary(container, growth, cursor.stores != self.stores)
                cursor.move_boundary(min(found, size), site)
            self.survey(container)

    def removed(self, items: "Any", start: int, count: int, step: int, site: str) -> None:
        if start > self.reach:
            return
        for cursor in tuple(self.cursors):
            if start < cursor.boundary:
                behind = min(count, (cursor.boundary - start - 1) // step + 1)
                cursor.move_boundary(cursor.boundary - behind, site)
        self.survey(items)

    def inserted(self, items: "Any", index: int, count: int, site: str) -> None:
        if index > self.reach:
            return
        for cursor in tuple(self.cursors):
            if index < cursor.boundary:
                cursor.move_boundary(cursor.boundary + count, site)
            elif index == cursor.boundary < cursor.position:
                # Taking an item out and putting another in its slot is a replacement.
                cursor.move_boundary(min(index + count, cursor.position), site)
        self.survey(items)

    def replaced(
        self, items: "Any", start: int, old: list[int], growth: int, assigned: bool, site: str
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
        for cursor in tuple(self.cursors):
            split = cursor.boundary - start
            if cursor.boundary > stop:
                cursor.move_boundary(cursor.boundary + growth, site)
            elif split > 0 and not new_values:
                cursor.move_boundary(start + min(split, len(new)), site)
                crossing = find_crossing(old, new, split, cursor.backward)
                if crossing is not None:
                    cursor.reorder(crossing, site)
        self.survey(items)

    def reversed(self, site: str) -> None:
        for cursor in tuple(self.cursors):
            if 0 < cursor.boundary < self.size:
                cursor.reorder(SKIPS, site)

    def survey(self, items: "Any") -> None:
        """Bring each cursor's neighbours, and the reach, up to date after a change."""
        self.reach = 0
        for cursor in tuple(self.cursors):
            cursor.left = list_item_id(items, cursor.boundary - 1)
            cursor.right = list_item_id(items, cursor.boundary)
            cursor.stores = self.stores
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


def ids_of(items: "Any", start: int, stop: int) -> list[int]:
    return [list_item_id(items, index) for index in range(start, stop)]


def removed_index(old: "list[Any]", items: "Any") -> int:
    """Which item `remove` took, found without comparing any: the first of a run of one object."""
    index = 0
    while index < len(old) - 1 and list_item_id(items, index) == id(old[index]):
        index += 1
    while index and old[index - 1] is old[index]:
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
