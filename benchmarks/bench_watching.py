"""Watched code against the same source unwatched."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.harness import Ratio, best_times
from scopeguard._compiler.pipeline import translate
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

Case = tuple[Any, ...]  # its name, its kernel's name, and the kernel's arguments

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

def shared_work_list(todo, size):
    todo[:] = [1]
    for item in todo:
        if item < size:
            todo.append(item + 1)

def total_mapped(items):
    total = 0
    for item in map(abs, items):
        total += item
    return total

def visit(item):
    pass

def call_ours(items):
    for item in items:
        visit(item)

def call_theirs(items, visit):
    for item in items:
        visit(item)

def short_calls(rows):
    for row in rows:
        for item in row:
            visit(item)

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
    """The bodies do next to nothing, so these are the worst ratios that a program can meet."""
    items = list(range(SIZE))
    table = dict(zip(items, items, strict=True))
    rows = SIZE // 4
    # Only another thread could harm these loops, so they are timed with one and without.
    quiet: list[Case] = [
        ("sum of a list", "total", items),
        ("sum of a set", "total", set(items)),
        ("sum of a deque", "total", deque(items)),
        ("sum of dict.items()", "total_values", table),
        ("sum through enumerate", "total_enumerated", items),
        ("sum through zip", "total_zipped", items),
        ("comprehension", "doubled", items),
        ("inner loops over 4-item lists", "short_loops", [[1, 2, 3, 4]] * rows),
        ("inner loops over 4-key dicts", "short_loops", [dict.fromkeys(range(4))] * rows),
    ]
    private: list[Case] = [("append to the list itself", "work_list", SIZE)]
    shared: list[Case] = [
        ("append to another list", "append_elsewhere", items, []),
        ("store in another dict", "store_elsewhere", items, {}),
        ("replace each item of the list itself", "replace_items", items),
        ("replace each value of the dict itself", "replace_values", table),
        ("append to the list itself", "shared_work_list", [], SIZE),
        ("sum through map", "total_mapped", items),
        ("call a function of the module", "call_ours", items),
        ("call a function from elsewhere", "call_theirs", items, lambda item: None),
        ("inner loops over 4-item lists that call", "short_calls", [[1, 2, 3, 4]] * rows),
    ]

    def timed(label: str, cases: list[Case]) -> Iterator[Ratio]:
        for case, kernel, *arguments in cases:
            runs = (partial(kernels[kernel], *arguments) for kernels in (watched, plain))
            ours, peer = best_times(*runs, per=SIZE)
            yield Ratio(f"{label}: {case}", ours, peer, 2)

    dropped = [*timed("one thread", quiet), *timed("private", private)]
    kept = list(timed("shared", shared))
    with another_thread():
        threaded = list(timed("two threads", quiet))
    every = [*dropped, *kept, *threaded]
    yield from every
    yield mean("geometric mean of the loops above, watched / unwatched", every, 1.2)
    yield mean("the same, only those in one thread", dropped + kept, 1.2)
    yield mean("the same, only where the watch has to stay", kept + threaded)


@contextmanager
def another_thread() -> Iterator[None]:
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def mean(case: str, ratios: list[Ratio], target: float | None = None) -> Ratio:
    ours, peer = [each.ours for each in ratios], [each.peer for each in ratios]
    return Ratio(case, geometric_mean(ours), geometric_mean(peer), target)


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
