# cython: binding=False, always_allow_keywords=False
"""The iterator that a watched loop runs on: the native one, with a check before each step."""

# ruff: noqa: F403, F405
from scopeguard._runtime.watching.blame import (
    LOSES_PLACE,
    complaint,
    is_native_complaint,
    lock_error,
)
from scopeguard._runtime.watching.cursors import Cursor
from scopeguard._runtime.watching.list_watches import ListWatch
from scopeguard._runtime.watching.native import *
from scopeguard._runtime.watching.watches import (
    DequeWatch,
    DictWatch,
    SetWatch,
    StrictWatch,
    registry,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")

__tracebackhide__ = True  # pytest ends a LockError's report at the user's line

END = object()
MOST_ZIPPED = 16  # each operand of a zip adds a level of calls to every step


def native_iterators() -> "dict[type, type]":
    """The types of the iterators, each with the type of the container beneath."""
    iterators: dict[type, type] = {type(iter(set())): set}
    samples: list[tuple[Any, type]] = [([], list), (deque(), deque)]
    mappings: list[Any] = [{}, OrderedDict()]
    for mapping in mappings:
        samples += [(view, dict) for view in (mapping.keys(), mapping.values(), mapping.items())]
    for sample, base in samples:
        iterators[type(iter(sample))] = iterators[type(reversed(sample))] = base
    return iterators


ITERATOR_BASES = native_iterators()
LIST_REVERSE_ITERATOR: type = type(reversed([]))


def watched(iterable: "T") -> "T":
    """What a loop over `iterable` runs on: its iterator, watching the containers behind it."""
    kind = type(iterable)
    source: Any = iterable
    result: T
    if kind is tuple or kind is GENERATOR or kind is COROUTINE:  # `yield from` takes a coroutine
        return iterable
    source = iter(source)
    if kind is list or kind is dict or kind is set or kind is deque:
        result = watch_loop(iterable, kind, source, source, False, True)
        return result
    result = watch_sources(source, source, False)
    if result is source and not iterates_itself(source):
        result = Begun(source)  # type: ignore[assignment]
    return result


class Begun:
    """Hands a loop the iterator that we asked for, whose own `__iter__` no loop would call."""

    def __init__(self, iterator: "Any") -> None:
        self.iterator = iterator

    def __iter__(self) -> "Any":
        return self.iterator


def watch_sources(source: "Any", steps: "Any", zipped: bool) -> "Any":
    """Wrap `steps` once for each native iterator that `source` is, or draws on."""
    kind = type(source)
    if kind is enumerate:
        return watch_sources(first_referent(source, object), steps, zipped)
    if kind is zip:
        for operand in first_referent(source, tuple)[:MOST_ZIPPED]:
            steps = watch_sources(operand, steps, True)
        return steps
    # Hashing any other class could run its metaclass's code.
    base = ITERATOR_BASES.get(kind) if type(kind) is type else None
    container = None if base is None else first_referent(source, base)
    if container is None:  # or the iterator is exhausted
        return steps
    return watch_loop(container, base, source, steps, zipped, False)


def watch_loop(
    container: "Any", base: object, source: "Any", steps: "Any", zipped: bool, fresh: bool
) -> "Any":
    loop = ListLoop.__new__(ListLoop) if base is list else StrictLoop.__new__(StrictLoop)
    loop.opened = False
    loop.container = container
    loop.source = source
    loop.steps = steps
    loop.zipped = zipped
    loop.fresh = fresh
    loop.open()
    loop.opened = True
    return loop


class Loop:
    container: "Any"
    source: "Any"  # the container's native iterator
    steps: "Any"  # what gives the loop its items: the source, or an enumerate or zip around it
    zipped: bool
    fresh: bool  # we made the source, so it stands at the start
    opened: bool  # a RecursionError can stop a loop short of that

    def open(self) -> None:
        raise NotImplementedError

    def __iter__(self) -> "Loop":
        return self

    def __getattr__(self, name: str) -> "Any":
        # `yield from` looks for `send`, and must fail as it would on the native iterator.
        return getattr(self.steps, name)

    def ends_anyway(self) -> bool:
        """Does another operand end this zip here, so that our place no longer matters?"""
        if not self.zipped:
            return False
        try:
            if next(self.steps, END) is not END:
                return False
        except (RuntimeError, ValueError):  # the source's complaint, or a strict zip's
            return False
        return first_referent(self.source, type(self.container)) is not None


class ListLoop(Loop):
    watch: ListWatch
    cursor: Cursor

    def open(self) -> None:
        found = registry.find(self.container)
        if isinstance(found, ListWatch):
            watch = found
            watch.catch_up(self.container)
        else:
            watch = ListWatch.__new__(ListWatch)
            watch.reset()
            registry.add(watch, self.container)
        cursor = Cursor.__new__(Cursor)
        cursor.reset(type(self.source) is LIST_REVERSE_ITERATOR)
        position = 0
        if not self.fresh:
            remaining = self.source.__length_hint__()
            position = remaining if cursor.backward else list_size(self.container) - remaining
        self.cursor = cursor
        self.watch = watch
        self.stand_at(position)
        watch.join(cursor)
        watch.loops += 1

    def __del__(self) -> None:
        if self.opened:
            self.watch.leave(self.cursor)
            registry.release(self.watch)

    def __next__(self) -> "Any":
        if (
            self.cursor.disturbed
            or self.watch.size != list_size(self.container)
            or self.watch.pending is not None
        ) and not self.check():
            raise StopIteration
        item = next(self.steps, END)
        if item is END:
            raise StopIteration
        self.stand_at(self.cursor.position + (-1 if self.cursor.backward else 1))
        return item

    def stand_at(self, position: int) -> None:
        # The loads come first: after each store, the C compiler would follow the pointers again.
        left = list_item_id(self.container, position - 1)
        right = list_item_id(self.container, position)
        stores, reach = self.watch.stores, self.watch.reach
        self.cursor.position = self.cursor.boundary = position
        self.cursor.left, self.cursor.right, self.cursor.stores = left, right, stores
        if position > reach:
            self.watch.reach = position

    def check(self) -> bool:
        """Raise if the next step would do harm. False if it turns out to have no next step."""
        cursor = self.cursor
        self.watch.catch_up(self.container)
        self.watch.resume(cursor)
        harm = cursor.harm(list_size(self.container))
        if harm is not None and not cursor.is_restored(self.container):
            state = self.source.__reduce__()
            position = state[2] + cursor.backward if len(state) > 2 else -1
            if position == cursor.position:
                if self.ends_anyway():
                    return False
                raise lock_error(self.container, harm, cursor.culprit)
            # Other code has advanced the iterator too, so we judged from the wrong place.
            self.stand_at(position)
        cursor.reset(cursor.backward)
        return True


class StrictLoop(Loop):
    watch: StrictWatch
    started: bool
    stamp: int

    def open(self) -> None:
        found = registry.find(self.container)
        if found is not None:
            found.catch_up(self.container)
        watch = found if isinstance(found, StrictWatch) else None
        if watch is None or watch.broken:
            kind = type(self.container)
            if is_subtype(kind, dict):
                watch = DictWatch.__new__(DictWatch)
            elif is_subtype(kind, set):
                watch = SetWatch.__new__(SetWatch)
            else:
                watch = DequeWatch.__new__(DequeWatch)
            watch.broken = False
            watch.culprit = None
            registry.add(watch, self.container)
        watch.loops += 1
        self.started = False
        self.watch = watch

    def __del__(self) -> None:
        if self.opened:
            registry.release(self.watch)

    def __next__(self) -> "Any":
        if (self.watch.broken or self.watch.pending is not None) and not self.check():
            raise StopIteration
        try:  # the native iterator notices a change of size for us
            item = next(self.steps, END)
        except RuntimeError as error:
            if not is_native_complaint(error):
                raise
            raise lock_error(self.container, LOSES_PLACE, self.watch.culprit, str(error)) from None
        if item is END:
            if self.started:
                self.finish()
            raise StopIteration
        if not self.started:
            self.start()
        return item

    def check(self) -> bool:
        """Raise if the loop has lost its place. False if it turns out to have no next step."""
        self.watch.catch_up(self.container)
        # Before its first step a loop has no place to lose, unless the native iterator objects.
        if not self.watch.broken or not self.started:
            return True
        if self.ends_anyway():
            return False
        raise lock_error(self.container, LOSES_PLACE, self.watch.culprit, complaint(self.source))

    def start(self) -> None:
        if self.watch.broken:
            registry.release(self.watch)
            self.open()
        self.started = True
        self.stamp = self.watch.stamp(self.container)

    def finish(self) -> None:
        """Catch what CPython can miss: a change in the last step, or a key swapped for another."""
        if not self.zipped and (
            self.watch.size != self.watch.measure(self.container)
            or self.stamp != self.watch.stamp(self.container)
        ):
            raise lock_error(self.container, LOSES_PLACE, None)
