# cython: binding=False, always_allow_keywords=False
"""The iterators that watched loops run on: the native steps, with a check before each."""

# ruff: noqa: F403, F405
from _weakref import ref

from scopeguard._runtime.watching import wrappers
from scopeguard._runtime.watching.blame import LOSES_PLACE, blame, is_native_complaint
from scopeguard._runtime.watching.cursors import Cursor
from scopeguard._runtime.watching.list_watches import ListWatch
from scopeguard._runtime.watching.native import *
from scopeguard._runtime.watching.watches import (
    DequeWatch,
    DictWatch,
    Facade,
    SetWatch,
    StrictWatch,
    registry,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import cython  # type: ignore[import-untyped, no-redef]

    from scopeguard._runtime.watching.blame import Site

__tracebackhide__ = True  # pytest ends a LockError's report at the user's line

END = object()
NO_ITEMS: list[object] = []  # what a finished loop over a list holds in its place


@cython.freelist(8)
@cython.no_gc_clear  # `close` needs the fields
@cython.cclass
class WatchedLoop:
    container: "Any"
    source: "Any"  # the container's native iterator, or a library's generator that runs on that
    steps: "Any"  # what gives the loop its items: the source, or an enumerate or zip around it
    zipped: bool
    is_open: bool  # until it is exhausted; a RecursionError can also stop it from opening
    facade: Facade | None
    trace: "Any"  # a `calls.Trace`, which ends when it is freed

    def show_through(self, wrapper: object) -> None:
        """Have the changes that watched code makes to this object count as the container's."""
        facade = registry.share(wrapper, Facade)
        if facade is None:
            facade = Facade.__new__(Facade)
            facade.loop = ref(self)
            facade = registry.add(facade, wrapper, 0)
        if facade.inner() is not self.container:
            facade.loop = ref(self)
        self.facade = facade

    def close(self) -> None:
        """Leave the container's watch."""

    def __dealloc__(self) -> None:
        self.close()

    def close_extras(self) -> None:
        facade, self.facade = self.facade, None
        self.trace = None
        if facade is not None:
            registry.release(facade)

    def __iter__(self) -> "WatchedLoop":
        return self

    def __getattr__(self, name: str) -> "Any":
        # `yield from` looks for `send`, and must fail as it would on the native iterator.
        return getattr(iter(NO_ITEMS) if self.steps is None else self.steps, name)

    def __reduce__(self) -> "Any":
        """Pickling or copying a `map` that holds this loop gives an unwatched one."""
        return self.steps.__reduce__()

    def step_failed(self, error: BaseException) -> None:
        """Hear of an error from `steps`. It goes on, unless this raises another."""

    def step_in_spite_of(self, harm: str, culprit: "Site | None") -> "Any":
        """Take a harmful step, and blame it unless another operand of a zip ends the loop."""
        kind = type(self.container)
        try:
            item = advance(self.steps, END, self)
        except ValueError:
            if self.zipped:  # it is strict, and the operands no longer match
                blame(kind, harm, culprit, "")
            raise
        if item is not END or not self.zipped or self.is_exhausted():
            blame(kind, harm, culprit, "")
        return item

    def is_exhausted(self) -> bool:
        if type(self.source) is GENERATOR:
            return self.source.gi_frame is None  # type: ignore[attr-defined]
        return first_referent(self.source, type(self.container)) is None


@cython.no_gc_clear
@cython.cclass
class ListLoop(WatchedLoop):
    watch: ListWatch
    cursor: Cursor

    def open(self, position: int, backward: bool) -> None:
        watch: Any = None
        if not registry.is_vacant(self.container):
            watch = registry.find(self.container)
            if watch is not None:
                watch.catch_up(self.container)
            watch = registry.share(self.container, ListWatch)
        if watch is None:
            fresh = ListWatch.__new__(ListWatch)
            watch = registry.add(fresh, self.container, sequence_size(self.container))
        self.watch = watch
        self.cursor = Cursor.__new__(Cursor)
        self.cursor.backward = backward
        self.is_open = True
        self.stand_at(position)
        self.watch.join(self.cursor)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.watch.leave(self.cursor)
            registry.release(self.watch)
            if self.facade is not None or self.trace is not None:
                self.close_extras()

    def __next__(self) -> "Any":
        harm = self.check() if self.is_in_doubt(sequence_size(self.container)) else None
        if harm is None:
            item = advance(self.steps, END, self)
        elif self.zipped:
            item = self.step_in_spite_of(harm[0], harm[1])
        else:
            blame(type(self.container), harm[0], harm[1], "")
            item = advance(self.steps, END, self)
        if item is END:
            self.close()
            self.container = NO_ITEMS  # a `map` can outlive its last step, and must not keep it
            raise StopIteration
        if self.cursor.backward:
            self.stand_at(self.cursor.position - 1)
        else:
            self.step_forward()
        return item

    def step_forward(self) -> None:
        """Keep the effect of a change that another operand of a zip has made during the step."""
        boundary = self.cursor.boundary
        self.stand_at(self.cursor.position + 1)
        self.cursor.boundary = boundary + 1

    def is_in_doubt(self, size: int) -> bool:
        return self.cursor.disturbed or self.watch.size != size or self.watch.pending is not None

    def stand_at(self, position: int) -> None:
        left, right = item_id(self.container, position - 1), item_id(self.container, position)
        self.note_place(position, left, right)

    def note_place(self, position: int, left: int, right: int) -> None:
        # The loads come first: after each store, the C compiler would follow the pointers again.
        stores, reach = self.watch.stores, self.watch.reach
        self.cursor.position = self.cursor.boundary = position
        self.cursor.left, self.cursor.right, self.cursor.stores = left, right, stores
        if position > reach:
            self.watch.reach = position

    def check(self) -> "tuple[str, Site | None] | None":
        """The harm that the next step would do, and its cause. Each is reported once."""
        cursor, items = self.cursor, self.container
        if not self.is_open:
            return None
        self.watch.catch_up(items)
        if not cursor.disturbed:
            return None
        self.watch.resume(cursor)
        harm = cursor.harm(sequence_size(items))
        found = None
        if harm is not None:
            position = cursor.position
            if not cursor.is_restored(items):
                position = self.native_position()
                # If not, other code has advanced the iterator, and we judged from the wrong place.
                if position == cursor.position:
                    found = (harm, cursor.culprit)
            self.stand_at(position)
        cursor.reset()
        return found

    def native_position(self) -> int:
        if type(self.source) is GENERATOR:
            return wrappers.generator_position(self.source)
        if self.source is None:
            return self.cursor.position
        state = self.source.__reduce__()
        return state[2] + self.cursor.backward if len(state) > 2 else -1


@cython.no_gc_clear
@cython.cclass
class IndexLoop(ListLoop):
    """The commonest case: one loop's own way through a list, with no native iterator between."""

    def __next__(self) -> "Any":
        # Cython inlines a method that is called through its class, and would box a local index.
        if ListLoop.is_in_doubt(self, list_size(self.container)):
            self.judge()
        item = list_item_or(self.container, self.cursor.position, END)
        if item is END:
            raise StopIteration
        following = list_item_id(self.container, self.cursor.position + 1)
        ListLoop.note_place(self, self.cursor.position + 1, id(item), following)
        return item

    def judge(self) -> None:
        harm = self.check()
        if harm is not None:
            blame(list, harm[0], harm[1], "")


@cython.no_gc_clear
@cython.cclass
class StrictLoop(WatchedLoop):
    strict: StrictWatch
    is_under_way: bool  # it has taken a step, and its watch is sound as far as it knows
    was_blamed: bool
    stamp: int

    def open(self) -> None:
        container = self.container
        kind: Any = DictWatch
        if not is_subtype(type(container), dict):
            kind = SetWatch if is_subtype(type(container), set) else DequeWatch
        watch: Any = None
        if not registry.is_vacant(container):
            watch = registry.find(container)
            if watch is not None:
                watch.catch_up(container)
            watch = registry.share(container, kind)
        if watch is None:
            if kind is DictWatch:
                watch = DictWatch.__new__(DictWatch)
            elif kind is SetWatch:
                watch = SetWatch.__new__(SetWatch)
            else:
                watch = DequeWatch.__new__(DequeWatch)
            watch.is_strict = True
            watch = registry.add(watch, container, watch.measure(container))
        self.strict = watch
        self.is_open = True

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            registry.release(self.strict)
            if self.facade is not None or self.trace is not None:
                self.close_extras()

    def __next__(self) -> "Any":
        if self.is_under_way and not self.strict.broken and self.strict.pending is None:
            item = advance(self.steps, END, self)  # the native iterator checks the size for us
        else:
            item = self.careful_step()
        if item is END:
            self.finish()
            raise StopIteration
        return item

    def careful_step(self) -> "Any":
        container = self.container
        if container is None:
            return advance(self.steps, END, self)
        self.strict.catch_up(container)
        # Before its first step a loop has no place to lose, unless the native iterator objects.
        if self.strict.broken and self.is_under_way:
            item = self.step_in_spite_of(LOSES_PLACE, self.strict.culprit)
            self.was_blamed = True
        else:
            item = advance(self.steps, END, self)
        if self.strict.broken and self.is_open:
            broken = self.strict
            self.open()
            registry.release(broken)
        elif self.is_under_way:
            return item
        self.is_under_way = True
        self.stamp = self.strict.stamp(container)
        return item

    def step_failed(self, error: BaseException) -> None:
        container = self.container
        if container is None or not is_native_complaint(error, self.source):
            return
        self.strict.catch_up(container)
        # In a zip the complaint may be another operand's, and after a finding, that one's echo.
        if self.strict.broken or not (self.zipped or self.was_blamed):
            self.was_blamed = True
            blame(type(container), LOSES_PLACE, self.strict.culprit, str(error))

    def finish(self) -> None:
        """Catch what CPython can miss: a change in the last step, or a key swapped for another."""
        container, self.container = self.container, None
        # A weak collection's generator drops the dead entries as it ends.
        if container is not None and not self.zipped and type(self.source) is not GENERATOR:
            self.strict.catch_up(container)
            if self.strict.broken or self.stamp != self.strict.stamp(container):
                self.close()
                blame(type(container), LOSES_PLACE, self.strict.culprit, "")
        self.close()


start_blank(WatchedLoop, ("source", "steps", "facade", "trace"), ("zipped", "is_open"))
start_blank(StrictLoop, (), ("is_under_way", "was_blamed"))
make_atomic(ListLoop, "note_place step_forward check close")
make_atomic(StrictLoop, "close")
free_by_finaliser(WatchedLoop)
