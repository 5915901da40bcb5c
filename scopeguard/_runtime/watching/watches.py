# cython: binding=False, boundscheck=False, wraparound=False
"""What the loops over one container share, and the registry that finds it from the container.

A watch never refers to its container or to an item. The registry is global, so either would
keep alive a container that holds a generator that is looping over it.
"""

# ruff: noqa: F403, F405
from scopeguard._runtime.watching.blame import HERE
from scopeguard._runtime.watching.native import *

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    import cython  # type: ignore[import-untyped, no-redef]

    from scopeguard._runtime.watching.blame import Site

SLOT_MASK = 0x3FFF

# An operation is named for its method, or is one of these.
OVERRIDDEN = "overridden"  # a method written in Python, whose name says nothing of what it does
REARRANGE = "rearrange"  # anything that may move items and keep the size


@cython.no_gc
@cython.cclass
class Watch:
    """The last known state of a container that has a loop over it."""

    address: int
    next: "Watch | None"
    is_strict: bool
    size: int
    loops: int
    pending: "tuple[str, Any, Site | None] | None"
    # The latest call in the body of a loop that traces its calls.
    call_code: "CodeType | None"
    call_offset: int

    def measure(self, container: "Any") -> int:
        return 0

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        """A snapshot that lets `after` tell what the operation did."""
        return None

    def after(
        self,
        container: "Any",
        operation: str,
        args: "tuple[Any, ...]",
        snapshot: "Any",
        site: "Any",
    ) -> None:
        """Tell the loops what an operation did, whether it returned or raised."""

    def reconcile(self, container: "Any", site: "Site | None") -> None:
        """Account for a change of size whose operation is unknown."""

    def catch_up(self, container: "Any") -> None:
        """Account for all that has happened so far, so that the next change is judged alone."""
        pending = self.pending
        if pending is not None:
            self.pending = None
            self.after(container, pending[0], (), pending[1], pending[2])
        if self.measure(container) != self.size:
            code = self.call_code
            self.reconcile(container, None if code is None else (code, self.call_offset, True))

    def expect(self, container: "Any", operation: str) -> None:
        """Note an operation that is about to run, and whose end we will not see."""
        self.catch_up(container)
        self.pending = (operation, self.before(container, operation, ()), settled(HERE))


def settled(site: "Any") -> "Site | None":
    """The site itself, or the one that `HERE` stands for now."""
    if site is not HERE:
        return site  # type: ignore[no-any-return]
    frame = user_frame()
    return None if frame is None else (frame.f_code, offset_of(frame), False)


@cython.no_gc
@cython.cclass
class Facade(Watch):
    """Stands at the address of an object that keeps its items in a watched container."""

    loop: "Any"  # a weak reference to one of the loops, which has the container

    def inner(self) -> "Any":
        loop = self.loop()
        return None if loop is None else loop.container

    def expect(self, container: "Any", operation: str) -> None:
        inner = self.inner()
        watch = _registry.find(inner)
        if watch is not None:
            watch.expect(inner, REARRANGE if operation == REARRANGE else OVERRIDDEN)


@cython.no_gc
@cython.cclass
class StrictWatch(Watch):
    """For containers whose iterators cannot survive any addition, removal or move."""

    broken: bool
    culprit: "Site | None"

    def stamp(self, container: "Any") -> int:
        """A cheap mark that a removal and an insertion alter, though they cancel in size."""
        return 0

    def reconcile(self, container: "Any", site: "Site | None") -> None:
        self.breach(site)

    def breach(self, site: "Site | None") -> None:
        """Doom every current loop at once. Later loops start a new watch."""
        if not self.broken:
            self.culprit = settled(site)
            self.broken = True
            _registry.discard(self)


@cython.no_gc
@cython.cclass
class DictWatch(StrictWatch):
    def measure(self, container: "Any") -> int:
        return dict_size(container)

    def stamp(self, container: "Any") -> int:
        return last_key_id(container)  # a new key goes last

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        if operation in ONE_WAY_OPERATIONS:
            return None
        if operation == "move_to_end" and is_subtype(type(container), OrderedDict):
            return OrderedDict.__iter__(container)
        return self.stamp(container)

    def after(
        self,
        container: "Any",
        operation: str,
        args: "tuple[Any, ...]",
        snapshot: "Any",
        site: "Any",
    ) -> None:
        if type(snapshot) is int:
            moved = snapshot != self.stamp(container)
        else:
            moved = snapshot is not None and is_stale(snapshot)
        if moved or dict_size(container) != self.size:
            self.breach(site)


@cython.no_gc
@cython.cclass
class SetWatch(StrictWatch):
    def measure(self, container: "Any") -> int:
        return len(container) if type(container) is set else set.__len__(container)

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        if operation not in SET_TOGGLES or (args and type(args[0]) is set and not args[0]):
            return None
        return member_ids(container)

    def after(
        self,
        container: "Any",
        operation: str,
        args: "tuple[Any, ...]",
        snapshot: "Any",
        site: "Any",
    ) -> None:
        resized = self.measure(container) != self.size
        if resized or (snapshot is not None and snapshot != member_ids(container)):
            self.breach(site)


@cython.no_gc
@cython.cclass
class DequeWatch(StrictWatch):
    def measure(self, container: "Any") -> int:
        return len(container) if type(container) is deque else deque.__len__(container)

    def before(self, container: "Any", operation: str, args: "tuple[Any, ...]") -> "Any":
        return deque.__iter__(container)

    def after(
        self,
        container: "Any",
        operation: str,
        args: "tuple[Any, ...]",
        snapshot: "Any",
        site: "Any",
    ) -> None:
        if is_stale(snapshot):
            self.breach(site)


# Each of these only adds keys to a dict or only removes them, so its size tells all.
ONE_WAY_OPERATIONS = frozenset(
    ("__getitem__", "__setitem__", "__delitem__", "pop", "popitem", "setdefault", "update", "clear")
)
# Only these can change a set's members and leave its size as it was.
SET_TOGGLES = frozenset(("__ixor__", "symmetric_difference_update"))


def member_ids(members: "Any") -> set[int]:
    return {id(member) for member in set.union(members)}  # a copy, which no thread can change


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

    def is_vacant(self, container: object) -> bool:
        """A quicker look than `find`, which is enough for nearly every object."""
        return self.slots[(id(container) >> 4) & SLOT_MASK] is None

    def find(self, container: object) -> "Watch | None":
        address = id(container)
        watch = self.slots[(address >> 4) & SLOT_MASK]
        while watch is not None and watch.address != address:
            watch = watch.next
        return watch

    def share(self, container: object, kind: type) -> "Any":
        """The container's watch of this kind, counted for one more loop. Or None."""
        watch = self.find(container)
        if watch is None or type(watch) is not kind:
            return None
        watch.loops += 1
        return watch

    def add(self, watch: Watch, container: object, size: int) -> "Any":
        """Count one loop for this new watch, or for one that another thread has just added."""
        slot = (id(container) >> 4) & SLOT_MASK
        if self.slots[slot] is not None:
            rival = self.share(container, type(watch))
            if rival is not None:
                return rival
        watch.size = size
        watch.loops = 1
        watch.address = id(container)
        self.strict += watch.is_strict
        watch.next = self.slots[slot]
        self.slots[slot] = watch
        return watch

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
        self.strict -= watch.is_strict
        earlier = self.slots[slot]
        if earlier is watch:
            self.slots[slot] = watch.next
            return
        while earlier is not None and earlier.next is not watch:
            earlier = earlier.next
        if earlier is not None:
            earlier.next = watch.next


start_blank(Watch, ("pending", "call_code"), ("is_strict",))
start_blank(StrictWatch, ("culprit",), ("broken",))
make_atomic(Registry, "share add release discard")
registry = _registry = Registry()  # Cython keeps a typed global out of the module's dict
