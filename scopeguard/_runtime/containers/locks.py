# cython: binding=False
"""Who holds a container's lock, and which containers hold the container.

The nested check works on a graph with a node, `Locks`, for each container. An edge says how
often a parent holds a child, and is filed at the end that has to act next:

- In `child.parents` at first. When the child is locked it warns those parents, and they theirs.
- In `parent.suspects` once warned. The next resize of the parent follows those edges and, if it
  finds no lock, files them back.

So neither side repeats work that the other has not undone. Warnings wait until some resize needs
them, which most loops never see. Nodes never refer to an unlocked container, and only weakly to
parents, so the graph keeps nothing alive.

Under the GIL, taking and releasing a lock needs no mutex: the statements that update a count, a
link or an edge contain no call and no loop, which are the only places where CPython switches
threads. A walk that refiles edges has many steps, so walks take turns. Without the GIL, so does
every update.
"""

from __future__ import annotations

import sys
from _weakref import ref  # already loaded, unlike `weakref`

from scopeguard._runtime.containers import messages, primitives
from scopeguard._runtime.mutex import new_mutex, take_turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

__tracebackhide__ = True  # pytest ends a LockError's report at the user's line

CONTAINER_TYPES: list[type] = []  # each class adds itself

_FREE_THREADED = "free-threading" in sys.version  # where this package is never compiled
_FIRST_PRUNING = 8
_yet_to_warn: set[Locks] = set()
_walking = new_mutex()


def locks_of(value: Any) -> Locks | None:
    """The node of a lock-counted container, or None for any other value."""
    if primitives.may_be_lock_counted(value):
        for kind in CONTAINER_TYPES:
            if primitives.has_type(value, kind):
                return value._locks  # type: ignore[no-any-return]
    return None


def heap_children(container: object) -> int:
    """A mark of the second and third items of a list."""
    return primitives.front_id(container, 1) ^ (primitives.front_id(container, 2) >> 1)


class Hold:
    """One lock on a container, and the code that asked for it."""

    def prepare(self, container: Any, by_loop: bool) -> None:
        """In place of `__init__`, which compiled code could reach only by a slow call."""
        self.container = container
        self.by_loop = by_loop
        self.code = primitives.caller_code()
        self.offset = primitives.caller_offset()
        self.was_resized = self.was_reordered = False
        self.locks: Locks | None = None
        self.newer: Hold | None = None

    def acquire(self, locks: Locks) -> None:
        self.size = primitives.size(self.container)
        self.stores = locks.stores
        self.root = primitives.front_id(self.container, 0)
        self.children = heap_children(self.container)
        self.locks = locks
        self.older: Hold | None = locks.newest
        if self.older is not None:
            self.older.newer = self
        locks.newest = self
        locks.count += 1
        if locks.parents is not None:  # even if empty: a walk may be about to file an edge back
            _yet_to_warn.add(locks)

    def release(self) -> None:
        """Give the lock back, if that has not been done yet."""
        size = primitives.size(self.container)
        # A heap operation that moves any item moves the root and one of its children.
        sifted = self.root != primitives.front_id(self.container, 0) and (
            self.children != heap_children(self.container)
        )
        locks = self.locks
        if locks is None:
            return
        self.locks = None
        self.was_resized = size != self.size
        self.was_reordered = sifted and self.stores == locks.stores
        locks.count -= 1
        if self.older is not None:
            self.older.newer = self.newer
        if self.newer is not None:
            self.newer.older = self.older
        else:
            locks.newest = self.older
        self.older = self.newer = None
        if locks.parents is not None and not locks.count:
            _yet_to_warn.discard(locks)


class Locks:
    """The lock count of one container, and its place among those that hold one another."""

    def __init__(self) -> None:
        self.count = 0
        self.stores = 0  # counts the assignments to a list's items, which a lock allows
        self.newest: Hold | None = None
        self.verify = True
        self.handle: Any = None  # a weak reference to this node, made for its first child
        self.parents: Any = None  # the handle of each parent: how often it holds this container
        self.suspects: Any = None  # the node of each child: how often this container holds it
        self.prune_at = _FIRST_PRUNING

    def is_simple(self) -> bool:
        """Whether any change is allowed, and no removal needs recording."""
        return not self.count and self.handle is None

    def check_reorder(self, container: object, action: str) -> None:
        if self.count:
            raise messages.refusal(container, action)

    def check_resize(self, container: object, action: str) -> None:
        if self.count:
            raise messages.refusal(container, action)
        while self.verify and self._suspects_a_lock():
            inner = self._scan_for_lock(container)
            if inner is not None:
                raise messages.nested_refusal(container, action, inner)

    def admits(self, value: object) -> bool:
        """Whether a resize is sure to be allowed, both before `value` is added and after."""
        if self.count:
            return False
        if not self.verify:
            return True
        child = locks_of(value)
        if child is not None and (child.count or child._suspects_a_lock()):
            return False
        return not self._suspects_a_lock()

    def adopt(self, value: object) -> None:
        """Record that the container has gained `value`."""
        child = locks_of(value)
        if child is None:
            return
        if self.handle is None:
            self.suspects = {} if self.suspects is None else self.suspects
            self.handle = ref(self)
        if child.parents is None:
            child.parents = {}
        if child in self.suspects:
            self.suspects[child] += 1
        elif self.handle in child.parents:
            child.parents[self.handle] += 1
        else:
            child.parents[self.handle] = 1
            if len(child.parents) >= child.prune_at:
                child._forget_dead_parents()
        if child.count or child.suspects:
            with _walking:
                child._warn_parents()

    def disown(self, value: object) -> None:
        """Record that the container has lost `value`."""
        child = None if self.handle is None else locks_of(value)
        if child is None:
            return
        if child in self.suspects:
            self.suspects[child] -= 1
            if not self.suspects[child]:
                del self.suspects[child]
        elif child.parents and self.handle in child.parents:
            child.parents[self.handle] -= 1
            if not child.parents[self.handle]:
                del child.parents[self.handle]

    def adopt_all(self, values: Iterable[object]) -> None:
        for value in values:
            if primitives.may_be_lock_counted(value):
                self.adopt(value)

    def disown_all(self, values: Iterable[object]) -> None:
        if self.handle is not None:
            for value in values:
                self.disown(value)

    def _forget_dead_parents(self) -> None:
        for handle in list(self.parents):
            if handle() is None:
                self.parents.pop(handle, None)
        self.prune_at = 2 * len(self.parents) + _FIRST_PRUNING

    def _warn_parents(self) -> None:
        """Make this node a suspect of every container that holds it, however indirectly."""
        waiting = [self]
        while waiting:
            child = waiting.pop()
            for handle in list(child.parents or ()):
                parent = handle()
                if handle in child.parents:
                    if parent is not None:
                        parent.suspects[child] = child.parents[handle]
                    del child.parents[handle]
                    if parent is not None:
                        waiting.append(parent)

    def _suspects_a_lock(self) -> bool:
        """Whether the graph shows a locked container below this one."""
        if self.handle is None or not (_yet_to_warn or self.suspects):
            return False
        with _walking:
            _deliver_warnings()
            return bool(self.suspects) and self._follow_suspects()

    def _follow_suspects(self) -> bool:
        """Whether they lead to a lock. If none does, their edges are filed back."""
        reached = [self]
        seen = {self}
        for node in reached:
            for child in list(node.suspects or ()):
                if child not in seen:
                    if child.count:
                        return True
                    seen.add(child)
                    reached.append(child)
        for node in reached:
            node._clear_suspects()
        for node in reached:
            if node.count or node.suspects:  # a finaliser has taken a lock meanwhile
                node._warn_parents()
        return False

    def _clear_suspects(self) -> None:
        for child in list(self.suspects or ()):
            if child in self.suspects:
                child.parents[self.handle] = self.suspects[child]
                del self.suspects[child]

    def _scan_for_lock(self, container: object) -> object:
        """A locked container that really is inside `container`, or None.

        An edge outlives its element if that left by a way around the methods, as with
        `heapq.heappop`. Those found here are dropped.
        """
        reached: list[Any] = [container]
        seen = {self}
        for outer in reached:
            node: Locks = outer._locks
            unconfirmed = set(node.suspects)
            for value in list(dict.values(outer)) if isinstance(outer, dict) else list.copy(outer):
                child = locks_of(value)
                if child is not None and child in unconfirmed:
                    unconfirmed.remove(child)
                    if child.count:
                        return value
                    if child.suspects and child not in seen:
                        seen.add(child)
                        reached.append(value)
            for child in unconfirmed:
                node.suspects.pop(child, None)
        return None


def _deliver_warnings() -> None:
    # Each node stays listed until its parents know, so that no other thread overlooks it.
    for node in list(_yet_to_warn):
        node._warn_parents()
        _yet_to_warn.discard(node)


def keep_positions(kind: type, *names: str) -> None:
    """Without the GIL, make these methods take turns where they look an item up and then act."""

    def in_turn(method: Any) -> Any:
        def call(container: Any, /, *arguments: object) -> object:
            if container._locks.is_simple():  # the built-in method does it all in one step
                return method(container, *arguments)
            with _walking:
                return method(container, *arguments)

        return call

    if _FREE_THREADED:
        for name in names:
            setattr(kind, name, in_turn(getattr(kind, name)))


if _FREE_THREADED:
    take_turns(_walking, Hold, "acquire", "release")
    take_turns(_walking, Locks, "adopt", "disown")
