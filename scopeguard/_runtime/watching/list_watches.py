# cython: binding=False
"""Works out which edit each operation on a list has made.

Contents cannot tell which end of `[0, 0, 0]` went, so an operation is judged by its arguments
wherever they say enough, and by the identity of the items otherwise. A snapshot of those takes
no more than the operation may touch, or a linear loop would become quadratic.
"""

# ruff: noqa: F403, F405
from scopeguard._runtime.watching import crossings, watches
from scopeguard._runtime.watching.blame import REPEATS, SKIPS
from scopeguard._runtime.watching.native import *
from scopeguard._runtime.watching.places import Places
from scopeguard._runtime.watching.watches import OVERRIDDEN, REARRANGE, Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import cython  # type: ignore[import-untyped, no-redef]

# An assignment to a slice, whose value is written as a reordering of the list's own items.
REORDER = "reorder"
# These move no item, and change the size, if at all, at the end.
END_OPERATIONS = frozenset(("append", "extend", "clear", "__iadd__", "__imul__"))
STORES = frozenset(("__setitem__", REORDER))
INDEX_OPERATIONS = STORES | {"pop", "insert", "__delitem__"}
# Only a comparison of all the items can tell what these did.
OPAQUE_OPERATIONS = frozenset(("sort", REARRANGE, "__init__"))
WHOLE_OPERATIONS = OPAQUE_OPERATIONS | {"remove", "reverse", "clear", "heappop"}
# How far behind a loop an `insort` is looked for. Only so long a run of one object can hide it.
INSORT_WINDOW = 64


@cython.no_gc
@cython.cclass
class ListWatch(Places):
    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        if operation in INDEX_OPERATIONS:
            return self.before_indexing(container, operation, args[0] if args else -1)
        if operation in WHOLE_OPERATIONS:
            self.remember(container, 0)
            if operation == "remove":
                return item_ids(container, 0, self.size)
            if operation in OPAQUE_OPERATIONS:
                return (range(self.size), item_ids(container, 0, self.size))
        elif operation == "insort":
            lowest = min([cursor.boundary for cursor in self.affected()], default=0)
            start = max(lowest - INSORT_WINDOW, 0)
            return (start, item_ids(container, start, self.reach))
        elif operation == "heappush":
            path = path_from_root(self.size)
            return (path, crossings.ids_at(container, path))
        return None

    def before_indexing(self, items: "Any", operation: str, key: "Any") -> "Any":
        if type(key) is int:
            if operation not in STORES and key < self.size:
                self.remember(items, max(key + self.size if key < 0 else key, 0))
            return None
        if not is_plain_slice(key):
            return OVERRIDDEN  # it is about to fail
        run = range(self.size)[key]
        positions = run if run.step > 0 else run[::-1]
        if positions and (operation not in STORES or len(positions) == self.size):
            self.remember(items, positions[0])  # for a short run, more than the store would cost
        if operation not in STORES:
            return positions
        if run.step == 1:
            return (run, item_ids(items, run.start, run.stop))
        if positions and positions[0] <= self.reach:
            return (positions, crossings.ids_at(items, positions))
        return None

    def after(
        self,
        container: "Any",
        operation: str,
        args: "tuple[Any, ...]",
        snapshot: "Any",
        site: "Any",
    ) -> None:
        if operation == OVERRIDDEN or snapshot is OVERRIDDEN:
            self.reconcile(container, site)
            self.stores += 1
            return
        size = self.size
        self.size = sequence_size(container)
        growth = self.size - size
        if operation == "insort":
            start, old = snapshot
            index = crossings.first_difference(
                old, item_ids(container, start, start + id_count(old))
            )
            if growth == 1:
                self.inserted(container, start + index, 1, site)
        elif type(snapshot) is tuple:
            positions, old = snapshot
            if type(positions) is range and positions.step == 1:
                self.replaced(container, operation, positions.start, old, growth, site)
            else:
                self.permuted(container, operation, positions, old, site)
        elif growth > 0:
            if operation == "insert" and args and type(args[0]) is int:
                index = min(max(args[0] + size if args[0] < 0 else args[0], 0), size)
                self.inserted(container, index, 1, site)
        elif growth == 0:
            self.stores += operation in STORES
            if operation == "reverse":
                self.crossed_everywhere(size, SKIPS, site)
        else:
            self.shrunk(container, operation, args, snapshot, size, site)

    def shrunk(
        self,
        items: "Any",
        operation: str,
        args: "tuple[Any, ...]",
        snapshot: "Any",
        size: int,
        site: "Any",
    ) -> None:
        if type(snapshot) is bytes:
            self.removed(items, crossings.removed_index(snapshot, items), 1, 1, site)
        elif type(snapshot) is range:
            if snapshot:
                self.removed(items, snapshot[0], len(snapshot), snapshot.step, site)
        elif args and type(args[0]) is int and operation in ("pop", "__delitem__"):
            if -size <= args[0] < size:  # or it failed, and another thread took the item
                self.removed(items, args[0] % size, 1, 1, site)
        else:
            if operation == "heappop":  # the root's place is filled from the far side of any loop
                self.crossed_everywhere(size, None, site)
            self.removed(items, self.size, size - self.size, 1, site)

    def expect(self, container: "Any", operation: str) -> None:
        if operation not in END_OPERATIONS:
            Watch.expect(self, container, operation)

    def replaced(
        self, items: "Any", operation: str, start: int, old: bytes, growth: int, site: "Any"
    ) -> None:
        """The run of items `old`, from `start`, has become one that is longer by `growth`."""
        if not old:
            self.inserted(items, start, max(growth, 0), site)
            return
        if start > self.reach:
            return
        stop = start + id_count(old)
        new = item_ids(items, start, stop + growth)
        if old == new:
            return
        moved = growth != 0 or moves_items(items, operation, range(start, stop), old, new)
        for cursor in self.affected():
            split = cursor.boundary - start
            if cursor.boundary > stop:
                cursor.move_boundary(cursor.boundary + growth, watches.settled(site))
            elif split > 0 and moved:
                cursor.move_boundary(start + min(split, id_count(new)), watches.settled(site))
                if cursor.reordered is None:
                    harm = crossings.find_crossing(old, new, split, cursor.backward)
                    if harm is not None:
                        cursor.reorder(harm, watches.settled(site))
        self.survey(items)

    def permuted(
        self, items: "Any", operation: str, positions: "Any", old: bytes, site: "Any"
    ) -> None:
        """The items `old`, at these ascending positions, may have changed places."""
        new = crossings.ids_at(items, positions)
        if moves_items(items, operation, positions, old, new):
            for cursor in self.affected():
                split = len([each for each in positions if each < cursor.boundary])
                harm = crossings.find_crossing(old, new, split, cursor.backward)
                if harm is not None:
                    if cursor.is_unharmed() and cursor.original is None:
                        cursor.original = self.as_it_was(items, positions, old)
                    cursor.reorder(harm, watches.settled(site))
        self.survey(items)

    def as_it_was(self, items: "Any", positions: "Any", old: bytes) -> bytes:
        """What `remember` would have kept. The positions past the end of `old` are new."""
        size = self.size - (len(positions) - id_count(old))
        ids = memoryview(bytearray(item_ids(items, 0, size))).cast("P")
        for index in range(id_count(old)):
            if positions[index] < len(ids):
                ids[positions[index]] = id_at(old, index)
        return ids.tobytes()

    def crossed_everywhere(self, size: int, harm: str | None, site: "Any") -> None:
        for cursor in self.affected():
            if 0 < cursor.boundary < size:
                cursor.reorder(
                    harm or (REPEATS if cursor.backward else SKIPS), watches.settled(site)
                )


def moves_items(items: "Any", operation: str, positions: "Any", old: bytes, new: bytes) -> bool:
    """An assignment to as many places may have replaced their items, and not moved them."""
    if operation not in STORES:
        return True
    if not crossings.has_same_items(old, new):
        return False
    return operation == REORDER or crossings.moved_own_object(old, new, items, positions)


def is_plain_slice(key: "Any") -> bool:
    """Can it be read without running the user's code, and without an error?"""
    if type(key) is not slice:
        return False
    for part in (key.start, key.stop, key.step):
        if part is not None and type(part) is not int:
            return False
    return bool(key.step != 0)


def path_from_root(index: int) -> list[int]:
    """The places in a heap that a new item at this index can pass through."""
    path = [index]
    while index:
        index = (index - 1) >> 1
        path.append(index)
    path.reverse()
    return path


make_atomic(ListWatch, "after")
