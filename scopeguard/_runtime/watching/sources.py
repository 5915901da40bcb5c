# cython: binding=False, always_allow_keywords=False
"""Finds the containers behind what a loop runs over, and opens a watched loop on each."""

# ruff: noqa: F403, F405
import itertools

from scopeguard._runtime.watching import wrappers
from scopeguard._runtime.watching.loops import IndexLoop, ListLoop, StrictLoop, WatchedLoop
from scopeguard._runtime.watching.native import *

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")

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


class Indexed:
    def __getitem__(self, index: int) -> None: ...


ITERATOR_BASES = native_iterators()
LIST_REVERSE_ITERATOR: type = type(reversed([]))
INDEX_ITERATOR: type = type(iter(Indexed()))
DICT_KEYS: type = type({}.keys())
DICT_VALUES: type = type({}.values())
DICT_ITEMS: type = type({}.items())


def watched(iterable: "T") -> "T":
    """What a loop over `iterable` runs on: its iterator, watching the containers behind it."""
    kind = type(iterable)
    if kind is list:
        loop = IndexLoop.__new__(IndexLoop)
        loop.container = iterable
        loop.open(0, False)
        return loop  # type: ignore[return-value]
    if kind is tuple or kind is COROUTINE:  # `yield from` takes a coroutine
        return iterable
    source = iter(iterable) if kind is not GENERATOR else iterable  # type: ignore[call-overload]
    result = watch_iterator(iterable, source)
    if result is source and not iterates_itself(source):
        result = Begun(source)
    return result  # type: ignore[no-any-return]


def watched_for_threads(iterable: "T") -> "T":
    """As `watched`, for a loop whose body only computes, so that only a thread could harm it."""
    return iterable if is_only_thread() and runs_no_code(iterable) else watched(iterable)


def runs_no_code(source: object) -> bool:
    """Is it a built-in container, or an iterator that draws on nothing else?"""
    kind = type(source)
    if kind is list or kind is dict or kind is set or kind is deque or kind is tuple:
        return True
    if kind is enumerate:
        return runs_no_code(first_referent(source, object))
    if kind is zip:
        for operand in first_referent(source, tuple):  # noqa: SIM110
            if not runs_no_code(operand):
                return False
        return True
    is_view = kind is DICT_ITEMS or kind is DICT_VALUES or kind is DICT_KEYS
    return is_view or (type(kind) is type and kind in ITERATOR_BASES)


class Begun:
    """Hands a loop the iterator that we asked for, whose own `__iter__` no loop would call."""

    def __init__(self, iterator: "Any") -> None:
        self.iterator = iterator

    def __iter__(self) -> "Any":
        return self.iterator


def watch_iterator(iterable: object, source: "Any") -> "Any":
    """The iterator that `iterable` has just given, or a watched loop that runs on it."""
    kind = type(iterable)
    if kind is dict or kind is set or kind is deque:
        return strict_loop(iterable, source, source, False)
    if kind is DICT_ITEMS or kind is DICT_VALUES or kind is DICT_KEYS:
        return strict_loop(first_referent(source, dict), source, source, False)
    result = watch_sources(source, source, False)
    if result is not source and iterable is not source:
        loop: WatchedLoop = result
        if loop.facade is None and loop.container is not iterable and not is_container(kind):
            loop.show_through(iterable)
    return result


def is_container(kind: type) -> bool:
    return (
        is_subtype(kind, list)
        or is_subtype(kind, dict)
        or is_subtype(kind, set)
        or is_subtype(kind, deque)
    )


def watch_sources(source: "Any", steps: "Any", zipped: bool) -> "Any":
    """Wrap `steps` once for each native iterator that `source` is, or draws on."""
    kind = type(source)
    if kind is GENERATOR:
        return watch_generator(source, steps, zipped)
    if kind is enumerate:
        return watch_sources(first_referent(source, object), steps, zipped)
    if kind is zip:
        for operand in first_referent(source, tuple)[:MOST_ZIPPED]:
            steps = watch_sources(operand, steps, True)
        return steps
    if kind is INDEX_ITERATOR or kind is reversed:
        base, container = list, wrappers.element_behind(source)
    else:
        # Hashing any other class could run its metaclass's code.
        base = ITERATOR_BASES.get(kind) if type(kind) is type else None  # type: ignore[assignment]
        container = None if base is None else first_referent(source, base)
    if container is None:  # or the iterator is exhausted
        return steps
    if base is not list:
        return strict_loop(container, source, steps, zipped)
    backward = kind is LIST_REVERSE_ITERATOR or kind is reversed
    return list_loop(container, source, steps, zipped, source.__length_hint__(), backward)


def watch_generator(source: "Any", steps: "Any", zipped: bool) -> "Any":
    wrapper = wrappers.wrapper_behind(source)
    data = None if wrapper is None else wrappers.data_of(wrapper)
    if data is None:
        return steps
    loop: WatchedLoop
    if type(data) is list:
        loop = list_loop(data, source, steps, zipped, list_size(data), wrappers.is_backward(source))
    else:
        loop = strict_loop(data, source, steps, zipped)
    loop.show_through(wrapper)
    return loop


def list_loop(
    items: object, source: object, steps: object, zipped: bool, remaining: int, backward: bool
) -> ListLoop:
    loop = ListLoop.__new__(ListLoop)
    loop.container, loop.source, loop.steps, loop.zipped = items, source, steps, zipped
    loop.open(remaining if backward else sequence_size(items) - remaining, backward)
    return loop


def strict_loop(container: object, source: object, steps: object, zipped: bool) -> StrictLoop:
    loop = StrictLoop.__new__(StrictLoop)
    loop.container, loop.source, loop.steps, loop.zipped = container, source, steps, zipped
    loop.open()
    return loop


# The lazy readers, each with its first and last positional arguments that are iterables.
EVERY = 1 << 30
READERS = {
    reader: places
    for names, places in (
        ("accumulate batched cycle groupby islice pairwise tee", (0, 0)),
        ("dropwhile filterfalse starmap takewhile", (1, 1)),
        ("compress", (0, 1)),
        ("chain zip_longest", (0, EVERY)),
    )
    for name in names.split()
    if (reader := getattr(itertools, name, None))
} | {map: (1, EVERY), filter: (1, 1)}
FROM_ITERABLE = itertools.chain.from_iterable
BUILTIN_FUNCTION = type(FROM_ITERABLE)


def watched_via(reader: "T") -> "T":
    """For `watched_via(map)(f, items)`: the iterator that it makes reads through watched loops."""
    if type(reader) is not type and type(reader) is not BUILTIN_FUNCTION:
        return reader
    places = READERS.get(reader)
    if places is None and reader != FROM_ITERABLE:
        return reader
    stand_in = WatchedReader.__new__(WatchedReader)
    stand_in.reader, stand_in.places = reader, places
    return stand_in  # type: ignore[return-value]


class WatchedReader:
    """Stands in for `map`, `filter` or a function of `itertools`, for one call."""

    reader: "Any"
    places: tuple[int, int] | None  # None for `chain.from_iterable`

    def __call__(self, /, *args: object, **kwargs: object) -> "Any":
        given = list(args)
        if self.places is None:
            given[:1] = [Rows(rows) for rows in given[:1]]
        else:
            for index in range(self.places[0], min(self.places[1] + 1, len(given))):
                given[index] = deferred(given[index])
        return self.reader(*given, **kwargs)


def deferred(iterable: object) -> object:
    kind = type(iterable)
    return iterable if kind is tuple or kind is range or kind is str else Deferred(iterable)


class Deferred:
    """An iterable whose loop begins when its reader asks for it, which `chain` does late."""

    def __init__(self, iterable: "Any") -> None:
        self.iterable = iterable

    def __iter__(self) -> "Any":
        return watch_iterator(self.iterable, iter(self.iterable))

    def __reduce__(self) -> "Any":
        return next, (iter([self.iterable]),)


class Rows(Deferred):
    """An iterable of iterables, all of which are watched."""

    def __iter__(self) -> "Any":
        return map(Deferred, Deferred(self.iterable))
