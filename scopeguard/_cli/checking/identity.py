"""What a finding is known by from one run to the next, when its line number has changed."""

import ast
import os
import re
import unicodedata
import warnings
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from scopeguard._cli.checking.findings import FileFinding
from scopeguard._compiler.reports import Location
from scopeguard._compiler.syntax.source import Source
from scopeguard._compiler.syntax.statements import DEFINITIONS, suites

_LONGEST_STATEMENT = 200


class Identity(NamedTuple):
    path: str  # from the project's folder, with forward slashes
    code: str
    definition: str  # the dotted name of the function or class around it
    statement: str  # as Python prints it, so layout and comments do not count

    def canonical(self) -> "Identity":
        """Without quotes, brackets and `u` prefixes, which formatters and Pythons change."""
        path, code, definition, statement = map(_composed, self)
        words = re.findall(r"\w+", re.sub(r"""\bu(?=['"])""", "", statement))
        return Identity(path, code, definition, " ".join(words))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)  # macOS may name a file with its accents apart


def identities(findings: Sequence[FileFinding], root: str) -> Iterator[Identity]:
    """One for each finding, in order."""
    for source, group in groupby(findings, key=lambda finding: finding.source):
        with warnings.catch_warnings(action="ignore"):
            body = source.parse().body if source else []
        for path, diagnostic, _ in group:
            nest = list(_around(body, source, diagnostic.location)) if source else []
            names = (each.name for each in nest if isinstance(each, DEFINITIONS))
            statement = _first_line(nest[-1]) if nest else ""
            yield Identity(relative_path(path, root), diagnostic.code, ".".join(names), statement)


def relative_path(path: str, root: str) -> str:
    folder, name = os.path.split(os.path.abspath(path))
    below = os.path.relpath(os.path.realpath(folder), os.path.realpath(root))
    return _composed(Path(below, name).as_posix())


def _around(body: list[ast.stmt], source: Source, where: Location) -> Iterator[ast.stmt]:
    """The statements that hold a place, outermost first."""
    place = where.line, len(source.lines[where.line - 1][: where.column].encode())
    while begun := bisect_right(body, place, key=lambda each: (each.lineno, each.col_offset)):
        statement = body[begun - 1]
        if (statement.end_lineno or 0) < where.line:
            return
        yield statement
        body = [each for suite in suites(statement) for each in suite]


def _first_line(statement: ast.stmt) -> str:
    try:
        return ast.unparse(statement).partition("\n")[0][:_LONGEST_STATEMENT]
    except (RecursionError, ValueError):  # the latter for an integer too long to print
        return type(statement).__name__
