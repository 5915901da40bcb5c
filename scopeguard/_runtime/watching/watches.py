# cython: binding=False, boundscheck=False, wraparound=False
"""What the loops over one container share, and the registry that finds it from the container.

A watch never refers to its container or to an item. The registry is global, so either would
keep alive a container that holds a generator that is looping over it.
"""

# ruff: noqa: F403, F405
from scopeguard._runtime.watching.blame import HERE, current_site
from scopeguard._runtime.watching.native import *

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SLOT_MASK = 0x3FFF

reversed_keys = dict.__reversed__


class Watch:
    """The last known state of a container that has a loop over it."""

    address: int
    next: "Watch | None"
    size: int
    loops: int
    pending: "tuple[str, Any, str] | None"

    def measure(self, container: "Any") -> int:
        raise NotImplementedError

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        """A snapshot that lets `after` tell what the operation did."""
        raise NotImplementedError

    def after(
        self, container: "Any", operation: str, args: "tuple[Any, ...]", snapshot: "Any", site: str
    ) -> None:
        """Tell the loops what an operation did, whether it returned or raised."""
        raise NotImplementedError

    def reconcile(self, container: "Any", site: str | None) -> None:
        """Account for a change of size whose operation is unknown."""
        raise NotImplementedError

    def catch_up(self, container: "Any") -> None:
        """Account for all that has happened so far, so that the next change is judged alone."""
        pending = self.pending
        if pending is not None:
            self.pending = None
            self.after(container, pending[0], (), pending[1], pending[2])
        if self.measure(container) != self.size:
            self.reconcile(container, None)

    def expect(self, container: "Any", operation: str) -> None:
        """Note an operation that is about to run, and whose end we will not see."""
        self.catch_up(container)
        self.pending = (operation, self.before(container, operation, ()), current_site())


class StrictWatch(Watch):
    """For containers whose iterators cannot survive any addition, removal or move."""

    broken: bool
    culprit: str | None

    def stamp(self, container: "Any") -> int:
        """A cheap mark that a removal and an insertion alter, though they cancel in size."""
        return 0

    def reconcile(self, container: "Any", site: str | None) -> None:
        self.breach(site)

    def breach(self, site: str | None) -> None:
        """Doom every current loop at once. Later loops start a new watch."""
        if not self.broken:
            self.culprit = current_site() if site is HERE else site
            self.broken = True
            _registry.discard(self)


class DictWatch(StrictWatch):
    def measure(self, container: "Any") -> int:
        return dict_size(container)

    def stamp(self, container: "Any") -> int:
        return id(next(reversed_keys(container), None))  # a new key goes last

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        if operation == "move_to_end" and is_subtype(type(container), OrderedDict):
            return OrderedDict.__iter__(container)
        return self.stamp(container)

    def after(
        self, container: "Any", operation: str, args: "tuple[Any, ...]", snapshot: "Any", site: str
    ) -> None:
        moved = snapshot != self.stamp(container) if type(snapshot) is int else is_stale(snapshot)
        if moved or dict_size(container) != self.size:
            self.breach(site)


class SetWatch(StrictWatch):
    def measure(self, container: "Any") -> int:
        return len(container) if type(container) is set else set.__len__(container)

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        return set_order(container) if operation in SET_REBUILDERS else None

    def after(
        self, container: "Any", operation: str, args: "tuple[Any, ...]", snapshot: "Any", site: str
    ) -> None:
        resized = self.measure(container) != self.size
        if resized or (snapshot is not None and snapshot != set_order(container)):
            self.breach(site)


class DequeWatch(StrictWatch):
    def measure(self, container: "Any") -> int:
        return len(container) if type(container) is deque else deque.__len__(container)

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        return deque.__iter__(container)

    def after(
        self, container: "Any", operation: str, args: "tuple[Any, ...]", snapshot: "Any", site: str
    ) -> None:
        if is_stale(snapshot):
            self.breach(site)


# These can change a set's members or their order, and leave its size as it was.
SET_REBUILDERS = frozenset(
    ("__iand__", "__ixor__", "intersection_update", "rearrange", "symmetric_difference_update")
)


def set_order(members: "Any") -> list[int]:
    return [id(member) for member in set.__iter__(members)]


def is_stale(probe: "Any") -> bool:
    """Ask a spare iterator of a deque or OrderedDict whether anything changed in its lifetime."""
    try:
        next(probe, None)
    except RuntimeError:
        return True
    return False


class Registry:
    """The watches by their container's address.

    Every change in watched code looks here, and nearly all find nothing. A dict would allocate
    an int for each look; this table of chains answers with one load.
    """

    def __init__(self) -> None:
        self.slots: list[Watch | None] = [None] * (SLOT_MASK + 1)
        self.strict = 0  # how many of the watches are strict

    def find(self, container: object) -> "Watch | None":
        address = id(container)
        watch = self.slots[(address >> 4) & SLOT_MASK]
        while watch is not None and watch.address != address:
            watch = watch.next
        return watch

    def add(self, watch: Watch, container: object) -> None:
        watch.size = watch.measure(container)
        watch.loops = 0
        watch.pending = None
        watch.address = id(container)
        self.strict += isinstance(watch, StrictWatch)
        slot = (watch.address >> 4) & SLOT_MASK
        watch.next = self.slots[slot]
        self.slots[slot] = watch

    def release(self, watch: Watch) -> None:
        """One of its loops has ended."""
        watch.loops -= 1
        if not watch.loops:
            self.discard(watch)

    def discard(self, watch: Watch) -> None:
        if not watch.address:
            return
        slot = (watch.address >> 4) & SLOT_MASK
        watch.address = 0  # from here it matches nothing, even if a race leaves it in its chain
        self.strict -= isinstance(watch, StrictWatch)
        earlier = self.slots[slot]
        if earlier is watch:
            self.slots[slot] = watch.next
            return
        while earlier is not None and earlier.next is not watch:
            earlier = earlier.next
        if earlier is not None:
            earlier.next = watch.next


registry = _registry = Registry()  # Cython keeps a typed global out of the module's dict
