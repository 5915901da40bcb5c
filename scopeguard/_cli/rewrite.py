"""`scopeguard rewrite`: the codemod. It translates every file before it writes any."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scopeguard._cli.console import CLEAN, COULD_NOT_RUN, FINDINGS, complain, with_progress
from scopeguard._cli.encoding import encoded_like
from scopeguard._cli.files import python_files, unless_excluded
from scopeguard._cli.mirror import Mirror
from scopeguard._cli.options import add_package_options
from scopeguard._cli.output_record import RECORD_NAME, OutputRecord
from scopeguard._cli.signals import stopping_by_exception, uninterrupted
from scopeguard._cli.translating import Translator
from scopeguard._cli.unified import print_patch
from scopeguard._cli.writing import overwrite, write_atomically
from scopeguard._compiler.excerpt import render
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import Settings
from scopeguard._terminal import counted, printable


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
        with stopping_by_exception():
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
        self.translator = Translator(settings, arguments.paths)
        self.writes = not (arguments.check or arguments.diff)
        self.status = CLEAN
        self.written = 0

    def fail(self, problem: object, status: int = COULD_NOT_RUN) -> None:
        complain(problem)
        self.status = max(self.status, status)

    def pipe(self) -> None:
        if sys.stdin is None:
            self.fail("standard input is closed")
            return
        try:
            change = self.translate(Source.from_bytes(sys.stdin.buffer.read(), "<stdin>"))
        except SourceError as error:
            self.fail(error)
        else:
            if change and self.writes:
                sys.stdout.buffer.write(change.after)

    def files(self) -> None:
        try:
            if self.arguments.output:
                self.into_output(Mirror(self.arguments.paths, self.arguments.output, self.fail))
            else:
                self.in_place(python_files(self.arguments.paths, self.settings, self.fail))
        except KeyboardInterrupt:
            complain(f"stopped after rewriting {counted(self.written, 'file')}")
            raise

    def in_place(self, sources: list[Path]) -> None:
        changes = dict(self.changes(sources))
        if not self.may_write(changes):
            return
        for path, change in changes.items():
            try:
                with uninterrupted():
                    overwrite(path, *change)
                    self.written += 1
            except SourceError as error:
                self.fail(error)
        self.sum_up(sources)

    def into_output(self, mirror: Mirror) -> None:
        if mirror.clashes:
            self.refuse(mirror.clashes)
            return
        named = set(map(Path, self.arguments.paths))
        files = dict.fromkeys(mirror.origins.values())
        sources = [file for file in files if file.suffix == ".py" or file in named]
        sources = list(unless_excluded(sources, self.settings))
        rewritten = {path: change.after for path, change in self.changes(sources)}
        if not (self.may_write(rewritten) and self.claim(mirror, rewritten)):
            return
        for target, origin in mirror.origins.items():
            try:
                data = rewritten[origin] if origin in rewritten else origin.read_bytes()
                with uninterrupted():
                    write_atomically(target, data, like=origin)
                    self.written += origin in rewritten
            except OSError as error:
                self.fail(f"{origin}: cannot copy to {target}: {error.strerror}")
        self.sum_up(sources)

    def claim(self, mirror: Mirror, rewritten: dict[Path, bytes]) -> bool:
        """Record the files of the copy, and make its folders, unless something would be lost."""
        output, clashes = self.arguments.output, []
        try:
            record = OutputRecord(output)
            for target, origin in list(mirror.origins.items()):
                try:
                    if what := record.claim(target, origin, rewritten.get(origin)):
                        clashes.append(f"{target}: --output would replace {what}")
                except OSError as error:
                    self.fail(f"{origin}: cannot copy to {target}: {error.strerror}")
                    del mirror.origins[target]
            if clashes:
                self.refuse(clashes)
                return False
            for folder in sorted({*mirror.folders, *(target.parent for target in mirror.origins)}):
                folder.mkdir(parents=True, exist_ok=True)
            record.save()
        except ValueError as error:
            self.fail(f"{output / RECORD_NAME}: damaged ({error}); delete it")
        except OSError as error:
            self.fail(f"{error.filename or output}: cannot write the copy: {error.strerror}")
        else:
            return True
        return False

    def refuse(self, clashes: list[str]) -> None:
        for clash in clashes:
            complain(clash)
        self.fail("no file was written; choose another --output, or move those files away")

    def may_write(self, changes: object) -> bool:
        if self.writes and self.status == COULD_NOT_RUN and not self.arguments.keep_going:
            if changes:
                complain("no file was changed; use `exclude` or --keep-going to rewrite the rest")
            return False
        return self.writes

    def sum_up(self, sources: list[Path]) -> None:
        print(f"rewrote {self.written} of {counted(len(sources), 'file')}", file=sys.stderr)

    def changes(self, sources: list[Path]) -> Iterator[tuple[Path, _Change]]:
        if not self.translator.finds_its_packages(sources):
            self.status, self.writes = COULD_NOT_RUN, False
            return
        for path in with_progress(sources):
            try:
                change = self.translate(Source.read(path))
            except SourceError as error:
                self.fail(error)
            else:
                if change and change.after != change.before:
                    yield path, change

    def translate(self, source: Source) -> _Change | None:
        """None, with a report, for a file that has to be left alone."""
        translation = self.translator.translate(source)
        for error in translation.errors:
            print(render(error, source.path, source.text), file=sys.stderr)
        if reason := translation.declined or (translation.errors and "it has a compile error"):
            self.fail(f"{source.path}: left as written, because {reason}", FINDINGS)
            return None
        if not translation.changed:
            return _Change(source.encode(), source.encode())
        if self.arguments.diff:
            print_patch(source, translation.generated)
        if self.arguments.check:
            report = sys.stderr if self.arguments.diff else sys.stdout
            print(f"would rewrite {printable(source.path)}", file=report)
            self.status = max(self.status, FINDINGS)
        return _Change(source.encode(), encoded_like(source, translation.text))
