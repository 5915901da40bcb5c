"""One file's source and generated code, aligned and annotated, ready for any view to draw."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from scopeguard._cli.viewer.alignment import AlignedRow, Stretch, align, guess_origins, stretches
from scopeguard._cli.viewer.notes import MarginNote, caveat_of, notes_of
from scopeguard._cli.viewer.panes import Pane
from scopeguard._cli.viewer.trees import TreeDump
from scopeguard._compiler.backend.source_map import SourceMap
from scopeguard._compiler.pipeline import Translation
from scopeguard._compiler.reports import Diagnostic, Location
from scopeguard._compiler.syntax.source import Source, TextSpan, indentation_of
from scopeguard._terminal import counted, printable

_DEFINITION = re.compile(r"\s*((?:async\s+)?def|class)\s+(\w+)")


class Comparison(NamedTuple):
    translation: Translation
    source: Pane
    generated: Pane
    rows: list[AlignedRow]
    notes: list[MarginNote]
    shown_line: Callable[[int], int]  # the line of the left pane for a line of the user's source

    @property
    def path(self) -> str:
        return printable(self.translation.source.path)

    @property
    def caveat(self) -> str:
        return caveat_of(self.translation)

    def notes_by_row(self) -> dict[AlignedRow, list[MarginNote]]:
        """A note stands above its line, and above the code that was generated in front of it."""
        tops: dict[int, AlignedRow] = {}
        for _, group in groupby(self.rows, key=lambda row: row.origin):
            run = list(group)
            tops.update((row.source, run[0]) for row in run)
        by_row: dict[AlignedRow, list[MarginNote]] = {}
        for note in self.notes:
            if top := tops.get(self.shown_line(note.location.line)):
                by_row.setdefault(top, []).append(note)
        return by_row

    def stretches(self, context: int) -> list[Stretch]:
        noted = {self.shown_line(note.location.line) for note in self.notes}
        return stretches(self.rows, noted, context)

    def is_indented(self, row: AlignedRow) -> bool:
        """Whether the row's line changed only in its indentation."""
        return (
            not row.changed
            and self.source.lines[row.source - 1] != self.generated.lines[row.generated - 1]
        )

    def fold_label(self, fold: Stretch) -> str:
        """What a fold hides, and which definition the code after it belongs to."""
        rows = self.rows[fold.start : fold.stop]
        label = counted(len(rows), "unchanged line")
        if indented := sum(map(self.is_indented, rows)):
            label += f" ({indented:,} re-indented)"
        if definition := _open_definition(self.source.lines, rows[0].source, rows[-1].source):
            label += f" · {definition}"
        return label


def compare_code(translation: Translation, findings: Sequence[Diagnostic] = ()) -> Comparison:
    """`findings` are those of `check`, which sees more than the translation does."""
    source, generated = translation.source, translation.generated
    flagged = [_span(source, each.location) for each in (*translation.diagnostics, *findings)]
    notes = notes_of(translation, findings)
    highlight = translation.changed or bool(notes)  # lexing is slow, and most files have neither
    source_map = translation.source_map
    left = Pane(source, differing=_dropped(source_map), flagged=flagged, highlight=highlight)
    right = Pane(generated, differing=_added(source_map), highlight=highlight)
    rows = align(len(left.lines), source_map.line_origins()[: len(right.lines)])
    return Comparison(translation, left, right, rows, notes, shown_line=lambda line: line)


def compare_trees(
    translation: Translation, width: int, findings: Sequence[Diagnostic] = ()
) -> Comparison:
    """The two syntax trees, dumped to fit `width` columns where they can."""
    tree = TreeDump(translation.source, width)
    source, generated = tree.source, TreeDump(translation.generated, width).source
    rows = align(len(source.lines), guess_origins(source.lines, generated.lines))
    changed = [row for row in rows if row.changed]
    left = Pane(source, differing=(_line(source, row.source) for row in changed if row.source))
    right = Pane(
        generated, differing=(_line(generated, row.generated) for row in changed if row.generated)
    )
    notes = [
        note._replace(title=f"line {note.location.line}: {note.title}")
        for note in notes_of(translation, findings)
    ]
    return Comparison(translation, left, right, rows, notes, tree.line_for)


def _added(source_map: SourceMap) -> Iterator[TextSpan]:
    """The generated text that is no copy of the source."""
    segments = source_map.segments
    ends = [*(segment.start for segment in segments[1:]), len(source_map.generated.text)]
    for segment, end in zip(segments, ends, strict=True):
        if not segment.copied:
            yield TextSpan(segment.start, end)


def _dropped(source_map: SourceMap) -> Iterator[TextSpan]:
    """The source text that was not copied."""
    position, end = 0, len(source_map.original.text)
    copies = sorted(segment.origin for segment in source_map.segments if segment.copied)
    for copy in (*copies, TextSpan(end, end)):
        if position < copy.start:
            yield TextSpan(position, copy.start)
        position = max(position, copy.end)


def _line(source: Source, number: int) -> TextSpan:
    return TextSpan(source.line_starts[number - 1], source.line_end(number))


def _span(source: Source, location: Location) -> TextSpan:
    """As much of a location as is on its first line."""
    start, end = _line(source, location.line)
    if location.end_line == location.line:
        end = start + location.end_column
    return TextSpan(start + location.column, end)


def _open_definition(lines: list[str], first: int, last: int) -> str | None:
    """The innermost definition that starts within those lines and goes on after them."""
    following = (lines[index] for index in range(last, len(lines)) if lines[index].strip())
    depth = len(indentation_of(next(following, "")))
    for line in reversed(lines[first - 1 : last]):
        if line.strip()[:1] not in ("", "#", ")") and len(indentation_of(line)) < depth:
            if found := _DEFINITION.match(line):
                return f"{found[1].split()[-1]} {found[2]}"
            depth = len(indentation_of(line))
    return None
