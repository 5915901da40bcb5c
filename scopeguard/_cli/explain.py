"""`scopeguard explain`: what each site became and why, or what a diagnostic code means."""

import argparse
import ast
import json
import os
import re
import sys
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rich.table import Column, Table
from rich.text import Text

from scopeguard._cli.console import CLEAN, COULD_NOT_RUN, FINDINGS, complain
from scopeguard._cli.options import add_package_options
from scopeguard._cli.survey import Survey
from scopeguard._cli.viewer.notes import caveat_of, note_of, summary
from scopeguard._cli.viewer.terminal import LEVEL_COLOURS, open_console
from scopeguard._compiler import catalogue
from scopeguard._compiler.backend.names import RUNTIME, Names
from scopeguard._compiler.excerpt import headline
from scopeguard._compiler.pipeline import Translation
from scopeguard._compiler.reports import Decision, Location
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.session import Session
from scopeguard._settings import Settings
from scopeguard._terminal import counted, printable

_CODE = re.compile(r"SG\d+", re.IGNORECASE)


class _ExplainedSite(NamedTuple):
    path: str
    decision: Decision
    is_candidate: bool = True  # False for a loop that no rewrite is meant for

    @property
    def fails_check(self) -> bool:
        decision = self.decision
        is_optional = decision.is_settled or decision.kind == "fusion"  # NumPy then does it
        return decision.in_loop and not (decision.lowered or is_optional)

    def complaint(self) -> str:
        kind, line = self.decision.kind, self.decision.location.line
        return f"{self.path}:{line}: this {kind} is inside a loop, and is not lowered"


class _Report(NamedTuple):
    sites: list[_ExplainedSite]
    obstacles: list[str]  # what keeps the whole module from being rewritten


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder, or a code such as SG101")
    add("--check", action="store_true", help="exit 1 if a site inside a loop is left unlowered")
    add("--format", choices=("text", "json"), default="text", help="how to print (default text)")
    add_package_options(parser)


def run(arguments: argparse.Namespace, settings: Settings) -> int:
    if all(_CODE.fullmatch(path) and not os.path.exists(path) for path in arguments.paths):
        return _explain_codes(arguments.paths, arguments.format)
    survey = Survey(arguments.paths, settings)
    reports = list(survey.each(partial(_report, Session(settings)), progress=True))
    sites = [site for report in reports for site in report.sites]
    if arguments.format == "json":
        print(json.dumps([_as_json(site) for site in sites], indent=2))
    elif sites:
        _print_rows(sites)
    elif not survey.problems:
        complain(f"no scope, region or loop to explain in {counted(len(survey.files), 'file')}")
    faults = [obstacle for report in reports for obstacle in report.obstacles]
    faults += (site.complaint() for site in sites if arguments.check and site.fails_check)
    sys.stdout.flush()
    for fault in faults:
        complain(fault)
    return survey.status or (FINDINGS if arguments.check and faults else CLEAN)


def _explain_codes(codes: list[str], form: str) -> int:
    entries = catalogue.entries()
    if unknown := [code for code in codes if code.upper() not in entries]:
        complain(f"{unknown[0]}: no such diagnostic; the codes are {', '.join(entries)}")
        return COULD_NOT_RUN
    if form == "json":
        print(json.dumps([entries[code.upper()]._asdict() for code in codes], indent=2))
    else:
        print(*map(catalogue.explain, codes), sep="\n\n")
    return CLEAN


def _report(session: Session, translation: Translation) -> _Report:
    path = translation.source.path
    obstacles = [headline(error, path) for error in translation.errors]
    if caveat := caveat_of(translation):
        obstacles.append(f"{path}: {caveat}")
    decisions = (each for each in translation.decisions if note_of(each).level != "marked")
    sites = [_ExplainedSite(path, decision) for decision in decisions]
    with session.module(translation.source) as module:
        loops = _ordinary_loops(translation, module)
        sites += (_ExplainedSite(path, loop, is_candidate=False) for loop in loops)
    return _Report(sorted(sites, key=lambda site: site.decision.location), obstacles)


def _ordinary_loops(translation: Translation, module: Module) -> Iterator[Decision]:
    """The user's `for` statements that no rewrite took up, in a module that uses scopeguard."""
    if translation.declined or "scopeguard" not in module.imported_packages:
        return
    taken = {each.location.line for each in translation.decisions if each.kind in ("loop", "view")}
    names = Names(module)
    reason = "it is not watched, and nothing shows a lock-counted container"
    for loop in module.nodes(ast.For):
        header = Location(*module.location(loop)[:2], *module.location(loop.iter)[2:])
        lines = range(header.line, header.end_line + 1)
        if taken.isdisjoint(lines) and not _is_ours(loop.iter, module, names):
            in_loop = module.in_loop(loop)
            yield Decision(
                "loop", header, False, "ordinary", reason, in_loop=in_loop, is_settled=True
            )


def _is_ours(iterable: ast.expr, module: Module, names: Names) -> bool:
    """Whether an earlier `scopeguard rewrite` wrote it."""
    callee = module.qualified(iterable.func) if isinstance(iterable, ast.Call) else None
    return (callee or "").startswith(f"{RUNTIME}.") or names.is_generated(iterable)


def _print_rows(sites: list[_ExplainedSite]) -> None:
    """A table on a terminal. In a pipe, exactly one line a site."""
    if not sys.stdout.isatty():
        print(*(note_of(site.decision).one_line(site.path) for site in sites), sep="\n")
        return
    table = Table.grid(Column(overflow="fold"), Column(overflow="fold"), padding=(0, 2))
    for site in sites:
        note = note_of(site.decision)
        colour = LEVEL_COLOURS[note.level]
        said = Text.assemble((note.title, f"bold {colour}" if site.is_candidate else ""))
        said.append("".join(f"\n{line}" for line in (note.text, *note.details)))
        place = Text(f"{printable(site.path)}:{note.location.line}")
        table.add_row(place, said, style="" if site.is_candidate else "dim")
    open_console().print(table)
    print(f"\n{summary(note_of(site.decision) for site in sites if site.is_candidate)}")


def _as_json(site: _ExplainedSite) -> dict[str, object]:
    decision = site.decision
    return {
        "path": site.path,
        **_place(decision.location),
        "kind": decision.kind,
        "lowered": decision.lowered,
        "outcome": decision.outcome,
        "reason": decision.reason,
        "advice": decision.advice or None,
        "cause": decision.cause and _place(decision.cause),
        "in_loop": decision.in_loop,
        "fails_check": site.fails_check,
    }


def _place(location: Location) -> dict[str, int]:
    """Columns count from 1, as editors do."""
    return location._replace(
        column=location.column + 1, end_column=location.end_column + 1
    )._asdict()
