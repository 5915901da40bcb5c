"""Matches the lines of two texts in linear time. `difflib` alone is quadratic in the changes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import Match, SequenceMatcher

Pair = tuple[int, int]  # the index of a line on each side

_SMALL = 60 * 60  # lines times lines: so much is left to difflib, which matches best
_RUN_LENGTHS = (3, 1)  # a run of equal lines is better evidence than one, so it is tried first


class LineMatcher(SequenceMatcher[Hashable]):
    """Lines that occur once on each side are matched first, and then the gaps between them."""

    def __init__(self, before: Sequence[Hashable], after: Sequence[Hashable]) -> None:
        super().__init__(None, before, after, autojunk=False)
        self._before, self._after = before, after

    def get_matching_blocks(self) -> list[Match]:
        end = len(self._before), len(self._after)
        blocks: list[Match] = []
        for left, right in self._filled(self._unique_pairs(), (0, 0), end, _RUN_LENGTHS):
            if blocks and left - blocks[-1].a == right - blocks[-1].b == blocks[-1].size:
                blocks[-1] = Match(blocks[-1].a, blocks[-1].b, blocks[-1].size + 1)
            else:
                blocks.append(Match(left, right, 1))
        return [*blocks, Match(*end, 0)]

    def _unique_pairs(self) -> list[Pair]:
        before, after = Counter(self._before), Counter(self._after)
        places = {line: place for place, line in enumerate(self._before)}
        return longest_chain(
            (places[line], place)
            for place, line in enumerate(self._after)
            if before[line] == after[line] == 1
        )

    def _filled(
        self, pairs: Iterable[Pair], start: Pair, end: Pair, lengths: tuple[int, ...]
    ) -> Iterator[Pair]:
        """`pairs`, with whatever matches in the gaps around them."""
        for pair in pairs:
            yield from self._gap(start, pair, lengths)
            yield pair
            start = pair[0] + 1, pair[1] + 1
        yield from self._gap(start, end, lengths)

    def _gap(self, start: Pair, end: Pair, lengths: tuple[int, ...]) -> Iterator[Pair]:
        if start[0] == end[0] or start[1] == end[1]:
            return
        before, after = self._before[start[0] : end[0]], self._after[start[1] : end[1]]
        if len(before) * len(after) <= _SMALL:
            for left, right, size in SequenceMatcher(None, before, after).get_matching_blocks():
                yield from ((start[0] + left + n, start[1] + right + n) for n in range(size))
        elif lengths:
            found = _walk(before, after, lengths[0])
            pairs = ((start[0] + left, start[1] + right) for left, right in found)
            yield from self._filled(pairs, start, end, lengths[1:])


def _walk(before: Sequence[Hashable], after: Sequence[Hashable], length: int) -> Iterator[Pair]:
    """Follows equal lines, and after a difference goes on from the nearest equal run."""
    place: Pair | None = (0, 0)
    while place:
        left, right = place
        while left < len(before) and right < len(after) and before[left] == after[right]:
            yield left, right
            left, right = left + 1, right + 1
        place = _nearest_run(before, after, (left, right), length)


def _nearest_run(
    before: Sequence[Hashable], after: Sequence[Hashable], start: Pair, length: int
) -> Pair | None:
    """Looks ahead on both sides at one pace, so that it costs no more than the lines it skips."""
    seen: tuple[dict[Hashable, int], ...] = ({}, {})
    for step in range(max(len(before) - start[0], len(after) - start[1])):
        for side, lines in enumerate((before, after)):
            place = start[side] + step
            if run := tuple(lines[place : place + length]):
                seen[side].setdefault(run, place)
                if run in seen[1 - side]:
                    return seen[0][run], seen[1][run]
    return None


def longest_chain(pairs: Iterable[Pair]) -> list[Pair]:
    """The most pairs whose first numbers rise. Of equal choices, the earliest is kept."""
    ends: list[int] = []  # for each length of chain, the lowest first number that ends one
    last: list[Pair] = []  # and the pair that does so
    before: dict[Pair, Pair | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[0])
        if ends[length : length + 1] != [pair[0]]:
            before[pair] = last[length - 1] if length else None
            ends[length : length + 1], last[length : length + 1] = [pair[0]], [pair]
    chain = last[-1:]
    while chain and (previous := before[chain[-1]]):
        chain.append(previous)
    return chain[::-1]
