"""Draws a comparison on a terminal, side by side or unified.

It uses the terminal's own palette and no backgrounds, so it reads on light and dark alike.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import groupby, zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from scopeguard._cli.viewer.alignment import AlignedRow
from scopeguard._cli.viewer.comparison import Comparison
from scopeguard._cli.viewer.notes import Level, MarginNote, summary
from scopeguard._cli.viewer.panes import Pane

Line = list[Segment]

NARROWEST_SIDE_BY_SIDE = 100
LEVEL_COLOURS: dict[Level, str] = {
    "lowered": "cyan",
    "unlowered": "yellow",
    "settled": "cyan",
    "marked": "blue",
    "warning": "yellow",
    "error": "red",
}
_SYNTAX_STYLES = {
    "": "none",
    "keyword": "magenta",
    "string": "yellow",
    "number": "yellow",
    "comment": "dim italic",
    "definition": "bold",
    "builtin": "blue",
}
_SIGN_COLOURS = {"-": "red", "+": "green"}
_TAB = "    "
_HANGING = 2  # columns by which a wrapped line's later parts are indented
_DIVIDER = " │ "


class _PlainConsole(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit by itself, with a status of its own


def open_console(colour: str = "auto", width: int | None = None) -> Console:
    """With NO_COLOR there is no bold or underline either: no escape sequence at all."""
    automatic = colour == "auto" and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    console = partial(_PlainConsole, width=width, force_jupyter=False)
    if colour == "always":
        return console(color_system="standard", no_color=False, force_terminal=True)
    return console(color_system="auto" if automatic else None)


def draw_side_by_side(console: Console, comparison: Comparison, context: int) -> None:
    _print(console, _SideBySide(console, comparison, context).lines())


def draw_unified(console: Console, comparison: Comparison, context: int) -> None:
    _print(console, _Unified(console, comparison, context).lines())


def _print(console: Console, lines: Iterable[Line]) -> None:
    console.print(Segments(part for line in lines for part in (*line, Segment.line())), crop=False)


class _Drawing:
    def __init__(self, console: Console, comparison: Comparison, context: int) -> None:
        self.console = console
        self.width = console.width
        self.comparison = comparison
        self.notes = comparison.notes_by_row()
        self.stretches = comparison.stretches(context)

    def caveat(self) -> list[Line]:
        caveat = self.comparison.caveat
        return self.wrapped([_styled(caveat, "bold red")], self.width) if caveat else []

    def code(self, pane: Pane, number: int, sign: str, width: int) -> list[Line]:
        colour = _SIGN_COLOURS.get(sign, "")
        line = [
            Segment(run.text.replace("\t", _TAB), _style_of(run[1:], colour))
            for run in pane.runs(number)
        ]
        return self.wrapped(line, width)

    def notes_at(self, row: AlignedRow, margin: int) -> Iterator[Line]:
        """The notes that stand above a row, level with the start of its source line's code."""
        for note in self.notes.get(row, ()):
            line = self.comparison.source.lines[row.origin - 1]
            indentation = _indentation(line.replace("\t", _TAB))
            yield from self.note(note, margin + min(indentation, self.width // 4))

    def note(self, note: MarginNote, column: int) -> Iterator[Line]:
        colour = LEVEL_COLOURS[note.level]
        paragraphs = [[_styled(note.title, f"bold {colour}"), _styled(f" · {note.text}", colour)]]
        paragraphs += ([_styled(detail, colour)] for detail in note.details)
        width = self.width - column - 2
        lines = (line for paragraph in paragraphs for line in self.wrapped(paragraph, width))
        for index, line in enumerate(lines):
            yield [_styled(f"{'':{column}}{'│' if index else '╭'} ", colour), *line]

    def wrapped(self, line: Line, width: int) -> list[Line]:
        if Segment.get_line_length(line) <= width:
            return [line]
        text = Text.assemble(*((part.text, part.style or "") for part in line))
        indentation = _indentation(text.plain)
        margin = min(indentation, width // 2)
        parts = text[indentation:].wrap(self.console, max(2, width - margin - _HANGING))
        for part in parts:
            part.rstrip()
        return [
            [Segment(" " * (margin + _HANGING * bool(index))), *part.render(self.console)]
            for index, part in enumerate(parts)
        ]


class _SideBySide(_Drawing):
    def __init__(self, console: Console, comparison: Comparison, context: int) -> None:
        super().__init__(console, comparison, context)
        self.digits = len(str(max(len(comparison.source.lines), len(comparison.generated.lines))))
        self.gutter = self.digits + len(" + ")
        half = (self.width - len(_DIVIDER)) // 2
        # Generated code is the wider, so it gets whatever the source does not need.
        self.left = min(half, self.gutter + max(len("source"), self.widest_source_line()))
        self.right = self.width - len(_DIVIDER) - self.left

    def widest_source_line(self) -> int:
        rows, lines = self.comparison.rows, self.comparison.source.lines
        shown = (rows[start:stop] for start, stop, folded in self.stretches if not folded)
        texts = (lines[row.source - 1] for run in shown for row in run if row.source)
        return max((cell_len(text.replace("\t", _TAB)) for text in texts), default=0)

    def lines(self) -> Iterator[Line]:
        comparison = self.comparison
        title = [_styled(comparison.path, "bold")]
        if comparison.notes:
            title.append(_styled(f"  {summary(comparison.notes)}", "dim"))
        yield from self.wrapped(title, self.width)
        yield from self.caveat()
        yield [_styled(f"{'── source ':─<{self.left}}─┬─{'─ generated ':─<{self.right}}", "dim")]
        for stretch in self.stretches:
            if stretch.folded:
                label = f"{'⋮':>{self.digits}}   {comparison.fold_label(stretch)}"
                yield from self.wrapped([_styled(label, "dim")], self.width)
                continue
            for row in comparison.rows[stretch.start : stretch.stop]:
                yield from self.notes_at(row, self.gutter)
                yield from self.row(row)
        yield [_styled(f"{'─' * self.left}─┴─{'─' * self.right}", "dim")]

    def row(self, row: AlignedRow) -> Iterator[Line]:
        comparison = self.comparison
        signs = "-+" if row.changed else " ›" if comparison.is_indented(row) else "  "  # noqa: RUF001
        left = self.cell(comparison.source, row.source, signs[0], self.left)
        right = self.cell(comparison.generated, row.generated, signs[1], self.right)
        for before, after in zip_longest(left, right, fillvalue=Line()):
            padding = " " * (self.left - Segment.get_line_length(before))
            yield [*before, _styled(padding + _DIVIDER, "dim"), *after]

    def cell(self, pane: Pane, number: int, sign: str, width: int) -> Iterator[Line]:
        if number:
            gutter = _styled(f"{number:>{self.digits}} {sign} ", _SIGN_COLOURS.get(sign, "dim"))
            for line in self.code(pane, number, sign, width - self.gutter):
                yield [gutter, *line]
                gutter = Segment(" " * self.gutter)


class _Unified(_Drawing):
    def lines(self) -> Iterator[Line]:
        comparison = self.comparison
        yield from self.caveat()
        for rule, side in (("---", "source"), ("+++", "generated")):
            header = [_styled(f"{rule} {comparison.path}", "bold"), _styled(f" ({side})", "dim")]
            yield from self.wrapped(header, self.width)
        source = generated = 1
        for start, stop, folded in self.stretches:
            rows = comparison.rows[start:stop]
            before = sum(bool(row.source) for row in rows)
            after = sum(bool(row.generated) for row in rows)
            if not folded:
                yield [_styled(f"@@ -{source},{before} +{generated},{after} @@", "dim")]
                yield from self.hunk(rows)
            source, generated = source + before, generated + after

    def hunk(self, rows: list[AlignedRow]) -> Iterator[Line]:
        """A line that is only re-indented counts as context, as in `diff -w`."""
        source, generated = self.comparison.source, self.comparison.generated
        for changed, group in groupby(rows, key=lambda row: row.changed):
            run = list(group)
            for row in run:
                yield from self.notes_at(row, 1)
                if not changed:
                    yield from self.signed(generated, row.generated, " ")
                elif row.source:
                    yield from self.signed(source, row.source, "-")
            for row in run:
                if changed and row.generated:
                    yield from self.signed(generated, row.generated, "+")

    def signed(self, pane: Pane, number: int, sign: str) -> Iterator[Line]:
        for index, line in enumerate(self.code(pane, number, sign, self.width - 1)):
            yield [_styled(" " if index else sign, _SIGN_COLOURS.get(sign, "none")), *line]


def _indentation(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


def _styled(text: str, style: str) -> Segment:
    return Segment(text, Style.parse(style))


@cache
def _style_of(look: tuple[str, bool, bool], colour: str) -> Style:
    """Red and green are kept for the text that one side alone has."""
    syntax, differs, flagged = look
    style = Style.parse(_SYNTAX_STYLES[syntax])
    if differs and colour:
        style = Style(color=colour, bold=syntax == "keyword")
    return style + Style(underline=True, bold=True) if flagged else style
