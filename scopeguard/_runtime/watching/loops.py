# cython: binding=False, always_allow_keywords=False
"""The iterator that a watched loop runs on: the native one, with a check before each step."""

# ruff: noqa: F403, F405
from gc import get_referents

from scopeguard._runtime.watching.blame import LOSES_PLACE, is_native_complaint, lock_error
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

END = object()
MOST_ZIPPED = 16  # each operand of a zip adds a level of calls to every step


def native_types() -> "tuple[dict[type, type], dict[type, type]]":
    """The types of views and of iterators, each with the type of the container beneath."""
    views: dict[type, type] = {}
    iterators: dict[type, type] = {type(iter(set())): set}
    samples: list[tuple[Any, type]] = [([], list), (deque(), deque)]
    mappings: list[Any] = [{}, OrderedDict()]
    for mapping in mappings:
        for view in (mapping.keys(), mapping.values(), mapping.items()):
            views[type(view)] = dict
            samples.append((view, dict))
    for sample, base in samples:
        iterators[type(iter(sample))] = iterators[type(reversed(sample))] = base
    return views, iterators


VIEW_BASES, ITERATOR_BASES = native_types()
LIST_REVERSE_ITERATOR: type = type(reversed([]))


def watched(iterable: "T") -> "T":
    """An iterator that watches the containers behind `iterable`; without any, `iterable` itself.

    None of the user's code runs here: whatever defines its own `__iter__` is left alone.
    """
    kind = type(iterable)
    steps: Any = iterable
    result: T
    base = base_of(kind)
    if base is not None:
        steps = iter(steps)
        result = watch_loop(iterable, base, steps, steps, False)
    elif type(kind) is not type:  # hashing it could run a metaclass's code
        result = iterable
    else:
        if kind in VIEW_BASES:
            steps = iter(steps)
        result = watch_sources(steps, steps, False)
    return result


def base_of(kind: "Any") -> "Any":
    """The built-in container whose iterator this type uses, if any."""
    if kind is list or kind is dict or kind is set or kind is deque:
        return kind
    if is_subtype(kind, list):
        return list if kind.__iter__ is list.__iter__ else None
    if is_subtype(kind, dict):
        iterate = kind.__iter__
        return dict if iterate is dict.__iter__ or iterate is OrderedDict.__iter__ else None
    if is_subtype(kind, set):
        return set if kind.__iter__ is set.__iter__ else None
    if is_subtype(kind, deque):
        return deque if kind.__iter__ is deque.__iter__ else None
    return None


def container_of(source: object, base: "Any") -> "Any":
    """What a native iterator runs over, or None once it is exhausted."""
    for referent in get_referents(source):
        if is_subtype(type(referent), base):
            return referent
    return None


def watch_sources(source: "Any", steps: "Any", zipped: bool) -> "Any":
    """Wrap `steps` once for each native iterator that `source` is, or draws on."""
    kind = type(source)
    if kind is enumerate:
        return watch_sources(get_referents(source)[0], steps, zipped)
    if kind is zip:
        for operand in get_referents(source)[0][:MOST_ZIPPED]:
            steps = watch_sources(operand, steps, True)
        return steps
    base = ITERATOR_BASES.get(kind) if type(kind) is type else None
    if base is None:
        return steps
    container = container_of(source, base)
    if base_of(type(container)) is None:
        return steps
    return watch_loop(container, base, source, steps, zipped)


def watch_loop(container: "Any", base: type, source: "Any", steps: "Any", zipped: bool) -> "Any":
    loop = ListLoop.__new__(ListLoop) if base is list else StrictLoop.__new__(StrictLoop)
    loop.opened = False
    loop.container = container
    loop.source = source
    loop.steps = steps
    loop.zipped = zipped
    loop.open()
    loop.opened = True
    return loop


class Loop:
    container: "Any"
    source: "Any"  # the container's native iterator
    steps: "Any"  # what gives the loop its items: the source, or an enumerate or zip around it
    zipped: bool
    opened: bool  # a RecursionError can stop a loop short of that

    def open(self) -> None:
        raise NotImplementedError

    def __iter__(self) -> "Loop":
        return self

    def __getattr__(self, name: str) -> "Any":
        # `yield from` looks for `send`, and must fail as it would on the native iterator.
        return getattr(object.__getattribute__(self, "steps"), name)

    def ends_anyway(self) -> bool:
        """Does another operand end this zip here, so that our place no longer matters?"""
        if not self.zipped:
            return False
        try:
            if next(self.steps, END) is not END:
                return False
        except (RuntimeError, ValueError):  # the source's complaint, or a strict zip's
            return False
        return container_of(self.source, base_of(type(self.container))) is not None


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
        remaining = self.source.__length_hint__()
        self.cursor = cursor
        self.watch = watch
        self.stand_at(remaining if cursor.backward else list_size(self.container) - remaining)
        watch.join(cursor)

    def __del__(self) -> None:
        if self.opened:
            self.watch.leave(self.cursor)
            if not self.watch.cursors:
                registry.discard(self.watch)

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
        self.cursor.position = self.cursor.boundary = position
        self.cursor.left = list_item_id(self.container, position - 1)
        self.cursor.right = list_item_id(self.container, position)
        self.cursor.stores = self.watch.stores
        if position > self.watch.reach:
            self.watch.reach = position

    def check(self) -> bool:
        """Raise if the next step would do harm. False if it turns out to have no next step."""
        cursor = self.cursor
        self.watch.catch_up(self.container)
        self.watch.resume(cursor)
        harm = cursor.harm(list_size(self.container))
        if harm is not None:
            state = self.source.__reduce__()
            position = state[2] + cursor.backward if len(state) > 2 else -1
            if position == cursor.position:
                if self.ends_anyway():
                    return False
                raise lock_error(self.container, harm, cursor.culprit)
            # Other code has advanced the iterator too, so we judged from the wrong place.
            cursor.reordered = None
            self.stand_at(position)
        cursor.disturbed = False
        return True


class StrictLoop(Loop):
    watch: StrictWatch
    started: bool
    stamp: int

    def open(self) -> None:
        found = registry.find(self.container)
        if found is not None:
            found.catch_up(self.container)
        if isinstance(found, StrictWatch) and not found.broken:
            watch = found
        else:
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

    def close(self) -> None:
        self.watch.loops -= 1
        if not self.watch.loops:
            registry.discard(self.watch)

    def __del__(self) -> None:
        if self.opened:
            self.close()

    def __next__(self) -> "Any":
        if (self.watch.broken or self.watch.pending is not None) and not self.check():
            raise StopIteration
        try:  # the native iterator notices a change of size for us
            item = next(self.steps, END)
        except RuntimeError as error:
            if not is_native_complaint(error):
                raise
            raise lock_error(self.container, LOSES_PLACE, self.watch.culprit) from None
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
        raise lock_error(self.container, LOSES_PLACE, self.watch.culprit)

    def start(self) -> None:
        if self.watch.broken:
            self.close()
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
