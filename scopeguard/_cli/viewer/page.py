"""Writes comparisons as one page that needs no other file.

Users' text reaches it only as JSON, which the scripts put into text nodes.
"""

import ast
import base64
import hashlib
import html
import json
import warnings
from collections.abc import Iterator
from importlib.resources import files
from string import Template

from scopeguard._cli.viewer.alignment import AlignedRow
from scopeguard._cli.viewer.comparison import Comparison
from scopeguard._cli.viewer.notes import is_quiet, summary, tally
from scopeguard._cli.viewer.panes import Pane, Run
from scopeguard._compiler.syntax.statements import DEFINITIONS, own_statements
from scopeguard._terminal import counted, printable

_SCRIPTS = ("drawing.js", "listing.js", "copying.js", "finding.js", "address.js", "page.js")


def page(comparisons: list[Comparison], problems: list[str], context: int) -> str:
    """`problems` has a line for each file that could not be compared."""
    entries = [_file(comparison, context) for comparison in comparisons]
    subject = comparisons[0].path if len(comparisons) == 1 else counted(len(comparisons), "file")
    data = {"files": entries, "problems": list(map(printable, problems))}
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        subject=html.escape(subject),
        summary=summary(note for comparison in comparisons for note in comparison.notes),
        # With no `<` in it, nothing in the data can end its element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
    )


def _file(comparison: Comparison, context: int) -> dict[str, object]:
    return {
        "path": comparison.path,
        "caveat": comparison.caveat,
        "quiet": is_quiet(comparison.translation, comparison.notes),
        "counts": tally(comparison.notes),
        "notes": list(_notes(comparison)),
        "definitions": _definitions(comparison),
        "source": _exact_text(comparison.source),
        "generated": _exact_text(comparison.generated),
        "stretches": [
            (stretch.start, stretch.stop, comparison.fold_label(stretch) if stretch.folded else "")
            for stretch in comparison.stretches(context)
        ],
        "rows": [_row(comparison, row) for row in comparison.rows],
    }


def _notes(comparison: Comparison) -> Iterator[dict[str, object]]:
    """Each with the index of the row that it stands above, and the line that it is about."""
    by_row = comparison.notes_by_row()
    for index, row in enumerate(comparison.rows):
        for note in by_row.get(row, ()):
            fields = note._asdict()
            del fields["location"]
            yield {"row": index, "line": row.origin, **fields}


def _definitions(comparison: Comparison) -> list[tuple[str, int]]:
    """Each function and class, with its dotted name and its line."""

    def within(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, int]]:
        for statement in own_statements(body):
            if isinstance(statement, DEFINITIONS):
                yield prefix + statement.name, comparison.shown_line(statement.lineno)
                yield from within(statement.body, f"{prefix}{statement.name}.")

    with warnings.catch_warnings(action="ignore"):  # Python gives them when the code runs
        return list(within(comparison.translation.source.parse().body, ""))


def _exact_text(pane: Pane) -> dict[str, object]:
    """For copying: the usual line end, and whole each line that is not as shown plus that end."""
    source = pane.source
    starts = [*source.line_starts, len(source.text)]
    unusual = {
        number: saved
        for number, line in enumerate(pane.lines, 1)
        if (saved := source.text[starts[number - 1] : starts[number]])
        != printable(line) + source.newline
    }
    return {"newline": source.newline, "unusual": unusual}


def _row(comparison: Comparison, row: AlignedRow) -> tuple[object, ...]:
    """The generated side is left out where it is the same as the source."""
    kind = "changed" if row.changed else "indented" if comparison.is_indented(row) else ""
    sides = [_runs(comparison.source, row.source)]
    if kind:
        sides.append(_runs(comparison.generated, row.generated))
    return (row.source, row.generated, row.origin, kind, *sides)


def _runs(pane: Pane, number: int) -> list[str]:
    """Each run's text, followed by its CSS classes."""
    runs = pane.runs(number) if number else ()
    return [part for run in runs for part in (run.text, _classes(run))]


def _classes(run: Run) -> str:
    return (run.syntax + " differs" * run.differs + " flagged" * run.flagged).lstrip()


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
