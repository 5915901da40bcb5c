"""Translates the files that `diff` or `explain` is given. A bad one does not stop the rest."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from scopeguard._cli.console import CLEAN, COULD_NOT_RUN, complain, with_progress
from scopeguard._cli.files import python_files
from scopeguard._cli.translating import Translator
from scopeguard._compiler.session import Translation
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import Settings

T = TypeVar("T")


class Survey:
    def __init__(self, paths: list[str], settings: Settings) -> None:
        self.settings = settings
        self.problems: list[str] = []
        self.files = python_files(paths, settings, self.fail)
        self._translator = Translator(settings, paths)
        if not self._translator.finds_its_packages(self.files):
            self.problems.append("--guard or --region names a module that does not exist")

    @property
    def status(self) -> int:
        return COULD_NOT_RUN if self.problems else CLEAN

    def fail(self, problem: object) -> None:
        complain(problem)
        self.problems.append(str(problem))

    def each(self, view: Callable[[Translation], T], *, progress: bool = False) -> Iterator[T]:
        """The view of each file. Ask for `progress` only where nothing is printed meanwhile."""
        for path in with_progress(self.files) if progress else self.files:
            try:
                yield view(self._translator.translate(Source.read(path)))
            except SourceError as error:
                self.fail(error)
