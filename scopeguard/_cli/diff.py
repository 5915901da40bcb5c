"""`scopeguard diff`: source beside generated code, on a terminal, in a pipe or as a page."""

import argparse
import os
import sys
from collections.abc import Iterator
from os.path import realpath
from pathlib import Path

from scopeguard._cli.console import complain
from scopeguard._cli.options import add_package_options
from scopeguard._cli.survey import Survey
from scopeguard._cli.unified import print_patch
from scopeguard._cli.viewer.comparison import Comparison, compare_code, compare_trees
from scopeguard._cli.viewer.notes import MarginNote, caveat_of, is_quiet, notes_of
from scopeguard._cli.viewer.page import page
from scopeguard._cli.viewer.terminal import (
    NARROWEST_SIDE_BY_SIDE,
    draw_side_by_side,
    draw_unified,
    open_console,
)
from scopeguard._cli.viewer.trees import TreeDump
from scopeguard._compiler.pipeline import Translation
from scopeguard._compiler.session import Session
from scopeguard._settings import Settings
from scopeguard._terminal import counted, printable

_CONTEXT = 3
_WHOLE = sys.maxsize
_TREE_WIDTH = 72


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file or a folder")
    add("--ast", action="store_true", help="show the two syntax trees in place of the code")
    add("--context", type=_lines, metavar="N", help="unchanged lines to show, or `all` (default 3)")
    add("--color", choices=("auto", "always", "never"), default="auto", help="when to use colour")
    add_package_options(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--html", type=Path, metavar="FILE", help="write one self-contained page")
    add("--side-by-side", action="store_true", help="even in a narrow window or a pipe")
    add("--unified", action="store_true", help="even in a wide window")


def _lines(text: str) -> int:
    if text != "all" and not text.isdecimal():
        raise argparse.ArgumentTypeError("expected a number of lines, or `all`")
    return _WHOLE if text == "all" else int(text)


def run(arguments: argparse.Namespace, settings: Settings) -> int:
    if arguments.context is None:
        arguments.context = _WHOLE if arguments.ast and not arguments.html else _CONTEXT
    survey = Survey(arguments.paths, settings)
    session = Session(settings, filter(os.path.isdir, arguments.paths))
    if arguments.html:
        _write_page(arguments, survey, session)
    else:
        shown = sum(survey.each(_DiffPrinter(arguments, session).show))
        if not shown and not survey.problems:
            complain(f"nothing to rewrite in {counted(len(survey.files), 'file')}")
    return survey.status


def _write_page(arguments: argparse.Namespace, survey: Survey, session: Session) -> None:
    def compare(translation: Translation) -> Comparison:
        findings = session.check(translation.source)
        if arguments.ast:
            return compare_trees(translation, _TREE_WIDTH, findings)
        return compare_code(translation, findings)

    target: Path = arguments.html
    if target.suffix in (".py", ".pyi") or realpath(target) in map(realpath, survey.files):
        survey.fail(f"{target}: --html names the page to write, and this is a source file")
        return
    comparisons = list(survey.each(compare, progress=True))
    if not comparisons:
        if not survey.problems:
            survey.fail(f"{target}: not written, because there is no Python file to show")
        return
    text = page(comparisons, survey.problems, arguments.context)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        survey.fail(f"{target}: cannot write: {error.strerror}")
    else:
        print(f"wrote {printable(str(target))}", file=sys.stderr)


class _DiffPrinter:
    def __init__(self, arguments: argparse.Namespace, session: Session) -> None:
        self.arguments = arguments
        self.session = session
        self.console = open_console(arguments.color)
        is_wide = sys.stdout.isatty() and self.console.width >= NARROWEST_SIDE_BY_SIDE
        self.side_by_side = arguments.side_by_side or (is_wide and not arguments.unified)
        self.for_people = sys.stdout.isatty() or arguments.color == "always"
        self.separator = ""

    def show(self, translation: Translation) -> bool:
        """Print one file, unless there is nothing to say about it."""
        findings = self.session.check(translation.source)
        notes = notes_of(translation, findings)
        if self.arguments.ast and self.side_by_side:
            self.draw(compare_trees(translation, self.console.width // 2 - 12, findings))
        elif self.arguments.ast:
            self.trees(translation, notes)
        elif is_quiet(translation, notes):
            return False
        elif self.side_by_side or self.for_people:
            self.draw(compare_code(translation, findings))
        else:
            # The patch gives what `rewrite` gives, and that leaves a file with an error alone.
            after = translation.source if translation.errors else translation.generated
            print_patch(translation.source, after, _remarks(translation, notes))
        return True

    def trees(self, translation: Translation, notes: list[MarginNote]) -> None:
        for side, source in (("source", translation.source), ("generated", translation.generated)):
            tree = TreeDump(source, self.console.width).source
            print(f"# {printable(source.path)}: {side}", *map(printable, tree.lines), sep="\n")
        for line in _remarks(translation, notes):
            print(f"# {line}")

    def draw(self, comparison: Comparison) -> None:
        print(end=self.separator)
        self.separator = "\n"
        draw = draw_side_by_side if self.side_by_side else draw_unified
        draw(self.console, comparison, self.arguments.context)


def _remarks(translation: Translation, notes: list[MarginNote]) -> Iterator[str]:
    """The reasons and findings, a line each, for where they cannot stand at their sites."""
    path = translation.source.path
    if caveat := caveat_of(translation):
        yield f"{printable(path)}: {caveat}"
    yield from (note.one_line(path) for note in notes)
