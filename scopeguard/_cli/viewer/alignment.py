"""Lines up two texts in rows, and finds the rows that are worth showing."""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from scopeguard._cli.matching import LineMatcher, longest_chain
from scopeguard._compiler.backend.source_map import LineOrigin

_SHORTEST_FOLD = 3  # a shorter one would take as much room as its lines


class AlignedRow(NamedTuple):
    """Line numbers, 0 where a side is empty. `origin` is the source line that the row is about."""

    source: int
    generated: int
    origin: int
    changed: bool  # in more than its indentation


class Stretch(NamedTuple):
    start: int
    stop: int
    folded: bool


def align(source_lines: int, origins: Sequence[LineOrigin]) -> list[AlignedRow]:
    """Every line of both texts once, in order. Two share a row only if one came from the other."""
    rows: list[AlignedRow] = []
    source = generated = 1  # the next line of each side
    for anchor in (*_anchors(origins), len(origins) + 1):
        limit = origins[anchor - 1].line if anchor <= len(origins) else source_lines + 1
        for number in range(generated, anchor):
            origin = origins[number - 1].line
            if source <= origin < limit:
                rows += _dropped(source, origin)
                rows.append(AlignedRow(origin, number, origin, changed=True))
                source = origin + 1
            else:
                rows.append(AlignedRow(0, number, origin, changed=True))
        rows += _dropped(source, limit)
        if anchor <= len(origins):
            rows.append(AlignedRow(limit, anchor, limit, changed=False))
        source, generated = limit + 1, anchor + 1
    return rows


def _dropped(start: int, stop: int) -> Iterator[AlignedRow]:
    return (AlignedRow(line, 0, line, changed=True) for line in range(start, stop))


def _anchors(origins: Sequence[LineOrigin]) -> list[int]:
    """The most generated lines that are unchanged and in the source's order.

    Where a rewrite copies a block twice, that is the first copy.
    """
    unchanged = ((line, number) for number, (line, changed) in enumerate(origins, 1) if not changed)
    return [number for _, number in longest_chain(unchanged)]


def guess_origins(source: Sequence[str], generated: Sequence[str]) -> list[LineOrigin]:
    """Origins by likeness, for texts that have no source map."""
    before, after = ([line.strip() for line in side] for side in (source, generated))
    return [
        LineOrigin(max(1, min(start + step + 1, stop)), changed=verdict != "equal")
        for verdict, start, stop, first, beyond in LineMatcher(before, after).get_opcodes()
        for step in range(beyond - first)
    ]


def stretches(rows: Sequence[AlignedRow], noted: Container[int], context: int) -> list[Stretch]:
    """The rows in runs, folded where no change and no noted line is within `context` rows."""
    far = [True] * len(rows)
    reached = 0
    for index, row in enumerate(rows):
        if row.changed or row.source in noted:
            start, reached = max(reached, index - context), min(len(rows), index + context + 1)
            far[start:reached] = [False] * (reached - start)
    found: list[Stretch] = []
    start = 0
    for is_far, run in groupby(far):
        stop = start + len(list(run))
        folded = is_far and stop - start >= _SHORTEST_FOLD
        if found and not folded and not found[-1].folded:
            start = found.pop().start
        found.append(Stretch(start, stop, folded))
        start = stop
    return found
