"""Watched code against the same source unwatched."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Ratio, best_times
from scopeguard._compiler.pipeline import translate
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

SIZE = 20_000
KERNELS = """
def total(items):
    total = 0
    for item in items:
        total += item
    return total

def total_values(table):
    total = 0
    for key, value in table.items():
        total += value
    return total

def total_enumerated(items):
    total = 0
    for index, item in enumerate(items):
        total += item
    return total

def total_zipped(items):
    total = 0
    for left, right in zip(items, items):
        total += left
    return total

def doubled(items):
    return [item * 2 for item in items]

def append_elsewhere(items, out):
    for item in items:
        out.append(item + 1)
    out.clear()

def store_elsewhere(items, out):
    for item in items:
        out[item] = item + 1

def replace_items(items):
    for index, item in enumerate(items):
        items[index] = item

def replace_values(table):
    for key in table:
        table[key] = table[key]

def work_list(size):
    todo = [1]
    for item in todo:
        if item < size:
            todo.append(item + 1)

def short_loops(rows):
    total = 0
    for row in rows:
        for item in row:
            total += item
    return total

def each(items):
    for item in items:
        yield item

def change_end(items, times):
    for _ in range(times):
        items.append(0)
        items.pop()

def change_front(items, times):
    for _ in range(times):
        items.insert(0, 0)
        del items[0]
"""
ALGORITHMS = ("components", "shortest_paths", "traversal")
SUITE = ("networkx.classes", *(f"networkx.algorithms.{name}" for name in ALGORITHMS))


def load(*, watch: bool) -> dict[str, Any]:
    namespace: dict[str, Any] = {}
    exec(translate(Source(KERNELS), Settings(), watch=watch).code(), namespace)
    return namespace


def measure() -> Iterator[Ratio]:
    watched, plain = load(watch=True), load(watch=False)
    yield from tight_loops(watched, plain)
    yield from suspended_loops(watched)
    yield real_suite()


def tight_loops(watched: dict[str, Any], plain: dict[str, Any]) -> Iterator[Ratio]:
    items = list(range(SIZE))
    table = dict(zip(items, items, strict=True))
    cases: list[tuple[str, str, tuple[object, ...], float | None]] = [
        ("sum of a list", "total", (items,), 1.7),
        ("sum of a set", "total", (set(items),), 1.7),
        ("sum of a deque", "total", (deque(items),), 1.7),
        ("sum of dict.items()", "total_values", (table,), 1.7),
        ("sum through enumerate", "total_enumerated", (items,), 1.7),
        ("sum through zip", "total_zipped", (items,), 1.7),
        ("comprehension", "doubled", (items,), 1.7),
        ("append to another list", "append_elsewhere", (items, []), 1.7),
        ("store in another dict", "store_elsewhere", (items, {}), 1.7),
        ("replace each item of the list itself", "replace_items", (items,), None),
        ("replace each value of the dict itself", "replace_values", (table,), None),
        ("append to the list itself", "work_list", (SIZE,), None),
        ("inner loops over 4-item lists", "short_loops", ([[1, 2, 3, 4]] * (SIZE // 4),), None),
        (
            "inner loops over 4-key dicts",
            "short_loops",
            ([dict.fromkeys(range(4))] * (SIZE // 4),),
            None,
        ),
    ]
    for case, kernel, arguments, target in cases:
        runs = (partial(kernels[kernel], *arguments) for kernels in (watched, plain))
        ours, peer = best_times(*runs, per=SIZE)
        yield Ratio(f"watched / unwatched loop: {case}", ours, peer, target)


def suspended_loops(kernels: dict[str, Any]) -> Iterator[Ratio]:
    def cost(change: Callable[..., None], loops: int, *, shared: bool, times: int) -> float:
        items = [1, 2, 3]
        others = (items if shared else [1, 2, 3] for _ in range(loops - 1))
        suspended = [kernels["each"](each) for each in (items, *others)]
        for loop in suspended:
            next(loop)
        return best_times(partial(change, items, times), rounds=3, per=2 * times)[0]

    cases = [
        ("over other lists", "change_front", False, 5000, 1.2),
        ("over the same list, change ahead of them", "change_end", True, 5000, 1.2),
        ("over the same list, change behind them", "change_front", True, 5000, 1.2),
    ]
    for case, kernel, shared, times, target in cases:
        run = partial(cost, kernels[kernel], shared=shared, times=times)
        many, one = zip(*((run(1000), run(1)) for _ in range(7)), strict=True)
        yield Ratio(f"change with 1,000 / one suspended loop: {case}", min(many), min(one), target)


def real_suite() -> Ratio:
    if importlib.util.find_spec("networkx") is None:
        raise SystemExit("the watching benchmarks need networkx: install the `bench` extra")
    with tempfile.TemporaryDirectory() as folder:
        watched = partial(run_suite, Path(folder), "--scopeguard-guard=networkx")
        plain = partial(run_suite, Path(folder))
        for run in (watched, plain):
            run("--collect-only")  # fills the caches
        warm = [(watched(), plain()) for _ in range(2)]
    ours, peer = map(min, zip(*warm, strict=True))
    return Ratio("networkx's tests, watched / unwatched, warm cache", ours, peer, 1.3, unit="s")


def run_suite(folder: Path, *options: str) -> float:
    """The CPU time of one run, start-up included."""
    command = [sys.executable, "-m", "pytest", "-q", *options, "--pyargs", *SUITE]
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    start = os.times()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    end = os.times()
    return end.children_user + end.children_system - start.children_user - start.children_system
