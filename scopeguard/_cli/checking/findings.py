"""Checks one module or notebook, and keeps with each finding what is needed to show it."""

from pathlib import Path
from typing import NamedTuple

from scopeguard._compiler import excerpt
from scopeguard._compiler.reports import Diagnostic, Location
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.notebook import SUFFIX, Notebook, read_notebook
from scopeguard._compiler.syntax.source import Source, SourceError

_FAILURE_CODES = {"unreadable": "SG001", "unparsable": "SG002", "exhausted": "SG002"}


class FileFinding(NamedTuple):
    path: str
    diagnostic: Diagnostic
    source: Source | None  # None where the file could not be read or parsed

    @property
    def is_failure(self) -> bool:
        """Whether it says that some code could not be checked."""
        return self.diagnostic.code in _FAILURE_CODES.values()

    def place(self, location: Location) -> tuple[int | None, Location]:
        """The cell, if this is a notebook, and the location within that cell or the file."""
        if not isinstance(self.source, Notebook):
            return None, location
        cell, line = self.source.cell_and_line(location.line)
        end_line = line + location.end_line - location.line
        return cell, location._replace(line=line, end_line=end_line)

    def line_in_words(self, location: Location) -> str:
        cell, location = self.place(location)
        return f"cell {cell}, line {location.line}" if cell else f"line {location.line}"

    def headline(self) -> str:
        cell, location = self.place(self.diagnostic.location)
        path = f"{self.path}:cell {cell}" if cell else self.path
        return excerpt.headline(self.diagnostic._replace(location=location), path)

    def excerpt(self) -> str:
        if isinstance(self.source, Notebook):
            return excerpt.excerpt(
                self.diagnostic, self.source.saved_text, self.source.cell_and_line
            )
        return excerpt.excerpt(self.diagnostic, self.source.text if self.source else "")


class Correction(NamedTuple):
    before: Source
    after: Source
    findings: list[FileFinding]  # those that are left afterwards


class CheckedFile(NamedTuple):
    findings: list[FileFinding]
    is_python: bool = True  # False for a notebook in another language
    correction: Correction | None = None
    why_not_corrected: str = ""


def check_file(file: Path, session: Session) -> CheckedFile:
    try:
        if file.suffix.lower() == SUFFIX:
            return _check_notebook(file, session)
        source = Source.read(file)
        return CheckedFile([FileFinding(str(file), each, source) for each in session.check(source)])
    except SourceError as error:
        return CheckedFile([failure(error)])


def _check_notebook(file: Path, session: Session) -> CheckedFile:
    notebook = read_notebook(file)
    if notebook is None:
        return CheckedFile([], is_python=False)
    # Notebooks are often saved with a half-written cell, and the rest of the file is checked.
    faults = map(diagnostic_of, notebook.faults)
    found = [each for each in faults if not session.settings.ignores(each.code, file)]
    found += (each._replace(fix=None) for each in session.check(notebook))  # fixes are for modules
    found.sort(key=lambda each: each.location)
    return CheckedFile([FileFinding(str(file), each, notebook) for each in found])


def failure(error: SourceError) -> FileFinding:
    return FileFinding(error.path, diagnostic_of(error), None)


def diagnostic_of(error: SourceError) -> Diagnostic:
    line, column = error.line or 1, max(error.column - 1, 0)
    location = Location(line, column, line, column)
    return Diagnostic(_FAILURE_CODES[error.kind], "error", location, error.cause, "")
