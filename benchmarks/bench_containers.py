"""Lock-counted containers against the built-in ones, and the nested check against none."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

from benchmarks.harness import Ratio, best_times
from scopeguard import LockedDict, LockedList, LockedSet, locked, set_verify_locks
from scopeguard._compiler.pipeline import translate
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

SIZE = 10_000
NUMBERS = list(range(SIZE))
ROUNDS = 150

# The bodies of `def run(a)`.
LOOP = "total = 0\nfor x in a:\n    total += x"
LOOPS = {
    "guarded loop": LOOP,
    "guarded loop, empty body": "for x in a:\n    pass",
    "guarded loop through enumerate": "total = 0\nfor i, x in enumerate(a):\n    total += x",
    "guarded loop that calls a function": "for x in a:\n    ignore(x)",
}
APPEND = "a = type(a)()\nfor x in NUMBERS:\n    a.append(x)"
INDEX = "total = 0\nfor i in NUMBERS:\n    total += a[i]"
STORE = "for i in NUMBERS:\n    a[i] = i"


def function(body: str, *, guarded: bool = False) -> Callable[[Any], None]:
    """A new function each time, so that the interpreter specialises it for one type only."""
    text = "from scopeguard import LockedList\ndef run(a: LockedList):\n    "
    text += body.replace("\n", "\n    ")
    if guarded:
        translation = translate(Source(text, "bench.py"), Settings())
        assert translation.changed
        text = translation.text
    namespace: dict[str, Any] = {"NUMBERS": NUMBERS, "ignore": lambda value: None}
    exec(text, namespace)
    return namespace["run"]


def against_built_in(
    case: str, body: str, ours: Any, target: float | None = None, *, guarded: bool = False
) -> Ratio:
    peer = type(ours).__base__(ours)
    runs = partial(function(body, guarded=guarded), ours), partial(function(body), peer)
    times = best_times(*runs, rounds=ROUNDS, per=SIZE)
    return Ratio(f"{case} / a {type(peer).__name__}'s", *times, target)


def short_loops() -> Iterator[Ratio]:
    """What taking and releasing the lock costs, which a long loop hides."""
    body = "for _ in NUMBERS:\n    for x in a:\n        pass"
    three = LockedList([1, 2, 3])
    yield against_built_in("a whole guarded loop over 3 items", body, three, guarded=True)
    yield against_built_in("a whole unguarded loop over 3 items", body, three)


def operations() -> Iterator[Ratio]:
    numbers, table = LockedList(NUMBERS), LockedDict.fromkeys(NUMBERS, 1)
    for case, body in LOOPS.items():
        yield against_built_in(case, body, numbers, 1.1, guarded=True)
    yield against_built_in("unguarded loop", LOOP, numbers)
    yield from short_loops()
    yield against_built_in("append", APPEND, numbers, 1.4)
    yield against_built_in("indexing", INDEX, numbers, 1.4)
    yield against_built_in("item assignment", STORE, numbers)
    items = "for key, value in a.items():\n    pass"
    yield against_built_in("guarded loop over items()", items, table, 1.1, guarded=True)
    yield against_built_in("look-up", INDEX, table)
    yield against_built_in("item assignment", STORE, table)
    yield against_built_in("add", APPEND.replace("append", "add"), LockedSet())


def add_rows(kind: type, rows: int, verify: bool = True) -> None:
    """daScript's benchmark."""
    table = kind()
    if not verify:
        set_verify_locks(table, False)
    for t in range(rows):
        table.append(kind([t, t + 1, t + 2]))


def nested_check() -> Iterator[Ratio]:
    other = LockedList([LockedList([1])])
    for rows in (10_000, 100_000):
        checked = partial(add_rows, LockedList, rows)
        unchecked = partial(add_rows, LockedList, rows, verify=False)
        for note, context in (("", nullcontext()), (", another locked", locked(other[0]))):
            with context:
                times = best_times(checked, unchecked, rounds=600_000 // rows + 3, per=rows)
            yield Ratio(f"daScript's {rows:,} rows, checked / unchecked{note}", *times, 1.2)
    runs = (partial(add_rows, kind, SIZE) for kind in (LockedList, list))
    yield Ratio(f"daScript's {SIZE:,} rows, checked / plain lists", *best_times(*runs, per=SIZE))


def suspended_loops() -> Iterator[Ratio]:
    """Changes to a container that has children, while loops elsewhere are suspended."""

    def each(items: LockedList[int]) -> Iterator[int]:
        yield from items

    def change() -> None:
        for _ in NUMBERS:
            table.append(row)
            table.pop()

    row: LockedList[int] = LockedList()
    table = LockedList([LockedList([1])])
    elsewhere = LockedList(LockedList([1, 2]) for _ in range(1000))
    best = {1000: float("inf"), 1: float("inf")}
    for _ in range(20):
        for count in best:
            loops = [each(items) for items in elsewhere[:count]]
            for loop in loops:
                next(loop)
            best[count] = min(best[count], *best_times(change, rounds=3, per=2 * SIZE))
    yield Ratio("a change to a LockedList with 1,000 suspended loops / one", *best.values(), 1.2)


def measure() -> Iterator[Ratio]:
    yield from operations()
    yield from nested_check()
    yield from suspended_loops()
