"""A diagnostic as plain text: a headline, the lines that it points at, and the fix."""

import unicodedata
from collections.abc import Callable
from itertools import groupby

from scopeguard._compiler.reports import Diagnostic, Location
from scopeguard._compiler.syntax.source import LINE_END
from scopeguard._terminal import printable

_WIDEST = 160
_LEAD_IN = 40


def render(diagnostic: Diagnostic, path: str, source: str) -> str:
    """The headline and the excerpt, with no final newline."""
    return f"{headline(diagnostic, path)}\n{excerpt(diagnostic, source)}"


def headline(diagnostic: Diagnostic, path: str) -> str:
    """`path:line:column: CODE message`, with columns counted from 1 as editors do."""
    where = diagnostic.location
    severity = "warning: " if diagnostic.severity == "warning" else ""
    return printable(
        f"{path}:{where.line}:{where.column + 1}: {diagnostic.code} {severity}{diagnostic.message}"
    )


def excerpt(
    diagnostic: Diagnostic,
    source: str,
    cell_and_line: Callable[[int], tuple[int, int]] = lambda line: (0, line),
) -> str:
    """The marked source lines, then the remedy. `cell_and_line` is for a notebook."""
    lines = LINE_END.split(source)
    marks = [(diagnostic.location, "^", "")]
    marks += [(label.location, "-", label.text) for label in diagnostic.labels]
    marks = sorted(mark for mark in marks if 1 <= mark[0].line <= len(lines))
    gutter = max(5, len(str(marks[-1][0].line))) if marks else 0
    rows = []
    previous = previous_cell = None
    cells = {cell_and_line(where.line)[0] for where, _, _ in marks}
    for number, group in groupby(marks, key=lambda mark: mark[0].line):
        cell, shown = cell_and_line(number)
        if len(cells) > 1 and cell != previous_cell:
            rows.append(f"   cell {cell}")
        elif previous is not None and number > previous + 1:
            rows.append(f"{'...':>{gutter}} |")
        previous, previous_cell = number, cell
        line, *underlines = _marked(lines[number - 1], list(group))
        rows.append(f"{shown:>{gutter}} | {line}".rstrip())
        rows += [f"{'':>{gutter}} | {underline}".rstrip() for underline in underlines]
    if diagnostic.help:
        rows.append(f"   help: {printable(diagnostic.help)}")
    if diagnostic.fix:
        rows.append(f"   fix: {printable(diagnostic.fix.title)} (scopeguard check --fix)")
    return "\n".join(rows)


def _marked(line: str, marks: list[tuple[Location, str, str]]) -> list[str]:
    """A line, cut down to the part that is marked if it is very long, then a row for each mark."""
    start = max(0, marks[0][0].column - _LEAD_IN) if len(line) > _WIDEST else 0
    stop = max(start + _WIDEST, marks[-1][0].column + _LEAD_IN)
    opening = "..." if start else ""

    def shown(end: int) -> str:
        return opening + printable(line[start : min(end, stop)].expandtabs(4))

    rows = [shown(stop) + ("..." if stop < len(line) else "")]
    for where, symbol, text in marks:
        end = where.end_column if where.end_line == where.line else len(line.rstrip())
        left = _width(shown(where.column))
        length = max(1, _width(shown(end)) - left)
        rows.append(f"{' ' * left}{symbol * length} {printable(text)}")
    return rows


def _width(text: str) -> int:
    """How many terminal cells the text takes."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if not unicodedata.combining(character)
    )
