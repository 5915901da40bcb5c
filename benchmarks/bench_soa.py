"""Loops over `rows[i].x`, against the same loops written by hand on memoryviews."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import make_dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Ratio, best_times
from scopeguard import soa
from scopeguard._compiler.pipeline import translate
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

SIZE = 10_000
TARGET = 1.1

# The bodies of `for i in range(count)`, where `{x}` is the cell `x` of row `i`.
MOVE = "{x} += {v}"
TOTAL = "total += {x}"
BOUNCE = "{x} += {v} * 0.1\nif not 0.0 <= {x} <= 1.0:\n    {v} = -{v}"

ON_ROWS = """
from scopeguard import scoped
def run(table, count):
    total = 0
    with scoped(table.write()) as rows:
        for i in range(count):
{body}
"""
BY_HAND = """
def run(columns, count):
    total = 0
    with memoryview(columns[0]) as x, memoryview(columns[1]) as v:
        for i in range(count):
{body}
"""


def function(outline: str, body: str, cell: str, *, rewrite: bool) -> Callable[[Any, int], None]:
    body = body.format(x=cell.format("x"), v=cell.format("v"))
    text = outline.format(body=textwrap.indent(body, " " * 12))
    if rewrite:
        translation = translate(Source(text, "bench.py"), Settings())
        assert any(each.kind == "view" and each.lowered for each in translation.decisions)
        text = translation.text
    namespace: dict[str, Any] = {}
    exec(text, namespace)
    return namespace["run"]


def against_memoryviews(
    case: str,
    body: str,
    kind: type,
    target: float | None,
    *,
    count: int = SIZE,
    rewrite: bool = True,
) -> Ratio:
    table = soa.allocate(make_dataclass("Particle", [("x", kind), ("v", kind)]), count)
    with table.write() as rows:
        rows.v = 1
        columns = rows.x.copy(), rows.v.copy()
    ours = partial(function(ON_ROWS, body, "rows[i].{}", rewrite=rewrite), table, count)
    peer = partial(function(BY_HAND, body, "{}[i]", rewrite=False), columns, count)
    calls = range(min(SIZE // count, 200))
    runs = (lambda run=run: [run() for _ in calls] for run in (ours, peer))
    times = best_times(*runs, rounds=100 if rewrite else 10, per=count * len(calls))
    with table.read() as rows:
        assert np.array_equal(rows.x, columns[0])
        assert np.array_equal(rows.v, columns[1])
    return Ratio(f"{case} / by hand on memoryviews", *times, target)


def whole_columns() -> Ratio:
    table = soa.allocate(make_dataclass("Particle", [("x", float), ("v", float)]), SIZE)
    x, v = np.zeros(SIZE), np.zeros(SIZE)

    def ours() -> None:
        with table.write() as rows:
            rows.x += rows.v

    times = best_times(ours, lambda: np.add(x, v, out=x), rounds=500)
    return Ratio(f"a view and `rows.x += rows.v` on {SIZE:,} rows / bare arrays", *times)


def measure() -> Iterator[Ratio]:
    for kind in (float, int, np.float32, np.int16):
        yield against_memoryviews(f"`rows[i].x += rows[i].v`, {kind.__name__}", MOVE, kind, TARGET)
    yield against_memoryviews("summing `rows[i].x`", TOTAL, float, TARGET)
    yield against_memoryviews("bouncing particles", BOUNCE, float, TARGET)
    yield against_memoryviews("a view and a loop over 10 rows", MOVE, float, None, count=10)
    yield against_memoryviews("the loop without the rewrite", MOVE, float, None, rewrite=False)
    yield whole_columns()
