"""`scopeguard rewrite`: the codemod. It translates every file before it writes any."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scopeguard._cli.console import CLEAN, COULD_NOT_RUN, FINDINGS, complain, with_progress
from scopeguard._cli.files import python_files
from scopeguard._cli.mirror import mirror
from scopeguard._cli.options import add_package_options
from scopeguard._cli.translating import translate_source
from scopeguard._cli.unified import unified_diff
from scopeguard._cli.writing import write_atomically
from scopeguard._compiler.excerpt import render
from scopeguard._compiler.pipeline import Translation
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import Settings
from scopeguard._terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder, or - for a pipe")
    add("--output", type=Path, metavar="DIR", help="write a copy here, and leave the sources alone")
    add("--check", action="store_true", help="write nothing; exit 1 if a file would change")
    add("--diff", action="store_true", help="write nothing; print a unified diff")
    add("--keep-going", action="store_true", help="write the rest though a file cannot be parsed")
    add_package_options(parser)


class _Change(NamedTuple):
    before: bytes
    after: bytes


def run(arguments: argparse.Namespace, settings: Settings) -> int:
    rewrite = _Rewrite(arguments, settings)
    if "-" not in arguments.paths:
        rewrite.files()
    elif len(arguments.paths) == 1 and not arguments.output:
        rewrite.pipe()
    else:
        rewrite.fail("`-` reads a pipe, and goes with no other path and no --output")
    return rewrite.status


class _Rewrite:
    def __init__(self, arguments: argparse.Namespace, settings: Settings) -> None:
        self.arguments = arguments
        self.settings = settings
        self.writes = not (arguments.check or arguments.diff)
        self.status = CLEAN

    def fail(self, problem: object, status: int = COULD_NOT_RUN) -> None:
        complain(problem)
        self.status = max(self.status, status)

    def pipe(self) -> None:
        try:
            translation = self.translate(Source.from_bytes(sys.stdin.buffer.read(), "<stdin>"))
        except SourceError as error:
            self.fail(error)
        else:
            if translation and self.writes:
                sys.stdout.buffer.write(translation.generated.encode())

    def files(self) -> None:
        arguments = self.arguments
        origins = mirror(arguments.paths, arguments.output, self.fail) if arguments.output else {}
        sources = python_files(arguments.paths, self.settings, self.fail)
        if arguments.output:
            wanted = set(origins.values())
            sources = [path for path in sources if path in wanted]
        changes = dict(self.changes(sources))
        if not self.writes:
            return
        if self.status == COULD_NOT_RUN and not arguments.keep_going:
            if changes:
                complain("no file was changed; use `exclude` or --keep-going to rewrite the rest")
            return
        if arguments.output:
            written = sum(self.copy(origin, target, changes) for target, origin in origins.items())
        else:
            written = sum(self.overwrite(path, change) for path, change in changes.items())
        files = "file" if len(sources) == 1 else "files"
        print(f"rewrote {written} of {len(sources)} {files}", file=sys.stderr)

    def changes(self, sources: list[Path]) -> Iterator[tuple[Path, _Change]]:
        for path in with_progress(sources):
            try:
                translation = self.translate(Source.read(path))
            except SourceError as error:
                self.fail(error)
            else:
                if translation and translation.changed:
                    yield path, _Change(translation.source.encode(), translation.generated.encode())

    def translate(self, source: Source) -> Translation | None:
        """None, with a report, for a file that has to be left alone."""
        translation = translate_source(source, self.settings)
        for error in translation.errors:
            print(render(error, source.path, source.text), file=sys.stderr)
        if reason := translation.declined or (translation.errors and "it has a compile error"):
            self.fail(f"{source.path}: left as written, because {reason}", FINDINGS)
            return None
        if self.arguments.diff:
            sys.stdout.writelines(unified_diff(translation))
        if self.arguments.check and translation.changed:
            report = sys.stderr if self.arguments.diff else sys.stdout
            print(f"would rewrite {printable(source.path)}", file=report)
            self.status = max(self.status, FINDINGS)
        return translation

    def overwrite(self, path: Path, change: _Change) -> bool:
        try:
            if Source.read(path).encode() != change.before:
                raise SourceError(str(path), "edited during the rewrite, so left alone")
            write_atomically(path, change.after, like=path)
        except SourceError as error:
            self.fail(error)
        except OSError as error:
            self.fail(f"{path}: cannot write: {error.strerror}")
        else:
            return True
        return False

    def copy(self, origin: Path, target: Path, changes: dict[Path, _Change]) -> bool:
        try:
            data = changes[origin].after if origin in changes else origin.read_bytes()
            write_atomically(target, data, like=origin)
        except OSError as error:
            self.fail(f"{origin}: cannot copy to {target}: {error.strerror}")
            return False
        return origin in changes
