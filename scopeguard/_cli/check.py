"""`scopeguard check`: the diagnostics of files and folders, as text, JSON or GitHub annotations."""

import argparse
import json
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scopeguard._cli.console import CLEAN, COULD_NOT_RUN, FINDINGS, complain, with_progress
from scopeguard._cli.files import python_files
from scopeguard._compiler import excerpt
from scopeguard._compiler.checks.borrows.names import Project
from scopeguard._compiler.checks.diagnose import diagnose
from scopeguard._compiler.collector import collector_held_back
from scopeguard._compiler.reports import Diagnostic, Location
from scopeguard._compiler.semantic.imports import ProjectImporter
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import Settings
from scopeguard._terminal import printable

_UNREADABLE, _UNPARSABLE = "SG001", "SG002"


class Finding(NamedTuple):
    path: str
    diagnostic: Diagnostic
    source: Source | None  # None where the file could not be checked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", default=["."], metavar="PATH", help="files and folders (default: .)"
    )
    parser.add_argument("--format", choices=("text", "json", "github"), default="text")
    parser.add_argument("--strict", action="store_true", help="exit with 1 on warnings too")


def run(arguments: argparse.Namespace, settings: Settings) -> int:
    unlisted: list[SourceError] = []
    files = python_files(arguments.paths, settings, unlisted.append)
    folders = [path for path in arguments.paths if os.path.isdir(path)]
    project = Project(ProjectImporter([*folders, settings.root or ".", "."]))
    findings = [_failure(error) for error in unlisted]
    with collector_held_back():
        for file in with_progress(files):
            findings += check_file(file, settings, project)
    _PRINTERS[arguments.format](findings)
    if arguments.format == "text":
        print(_summary(findings, len(files)), file=sys.stderr)
    if any(finding.source is None for finding in findings):
        return COULD_NOT_RUN
    counted = (each for each in findings if arguments.strict or each.diagnostic.severity == "error")
    return FINDINGS if any(counted) else CLEAN


def check_file(file: Path, settings: Settings, project: Project) -> list[Finding]:
    try:
        with warnings.catch_warnings(action="ignore"):  # the parser's, about other people's style
            module = Module(Source.read(file))
            diagnostics = diagnose(module, settings, project)
    except SourceError as error:
        return [_failure(error)]
    return [Finding(str(file), each, module.source) for each in diagnostics]


def _failure(error: SourceError) -> Finding:
    code = _UNREADABLE if error.cause.startswith("cannot") else _UNPARSABLE
    line, column = error.line or 1, max(error.column - 1, 0)
    diagnostic = Diagnostic(code, "error", Location(line, column, line, column), error.cause, "")
    return Finding(error.path, diagnostic, None)


def _print_text(findings: list[Finding]) -> None:
    for path, diagnostic, source in findings:
        if source is None:
            complain(excerpt.headline(diagnostic, path))
        else:
            print(excerpt.render(diagnostic, path, source.text), end="\n\n")
    sys.stdout.flush()


def _summary(findings: list[Finding], files: int) -> str:
    severities = [each.diagnostic.severity for each in findings if each.source]
    failed = len(findings) - len(severities)
    counts = [
        _count(severities.count(each), each) for each in ("error", "warning") if each in severities
    ]
    summary = f"{' and '.join(counts) or 'no findings'} in {_count(max(files - failed, 0), 'file')}"
    return f"{summary}; {failed} could not be checked" if failed else summary


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _print_json(findings: list[Finding]) -> None:
    records = [
        {
            "path": path,
            **_position(each.location),
            "code": each.code,
            "severity": each.severity,
            "message": each.message,
            "help": each.help,
            "labels": [
                {**_position(label.location), "message": label.text} for label in each.labels
            ],
        }
        for path, each, _ in findings
    ]
    print(json.dumps(records, indent=2))


def _position(where: Location) -> dict[str, int]:
    return {
        "line": where.line,
        "column": where.column + 1,
        "end_line": where.end_line,
        "end_column": where.end_column + 1,
    }


def _print_github(findings: list[Finding]) -> None:
    for path, each, _ in findings:
        properties = ",".join(f"{key}={value}" for key, value in _annotation(path, each))
        notes = [f"line {label.location.line}: {label.text}" for label in each.labels]
        lines = [
            f"{each.code} {each.message}",
            *notes,
            *([f"help: {each.help}"] if each.help else []),
        ]
        print(f"::{each.severity} {properties}::{'%0A'.join(map(_escaped, lines))}")


def _annotation(path: str, diagnostic: Diagnostic) -> Iterator[tuple[str, object]]:
    where = diagnostic.location
    yield "file", _escaped(path).replace(":", "%3A").replace(",", "%2C")
    yield "line", where.line
    yield "endLine", where.end_line
    if where.line == where.end_line:  # GitHub takes columns only within one line
        yield "col", where.column + 1
        yield "endColumn", where.end_column + 1
    yield "title", f"scopeguard {diagnostic.code}"


def _escaped(text: str) -> str:
    """As a workflow command needs it, so that a file's name cannot start another."""
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


_PRINTERS = {"text": _print_text, "json": _print_json, "github": _print_github}
