"""The one entry for every front end: sources and settings in, diagnostics and translations out."""

import warnings
from collections.abc import Iterable
from os import PathLike

from scopeguard._compiler.checks.borrows.names import Project
from scopeguard._compiler.checks.diagnose import diagnose
from scopeguard._compiler.pipeline import Translation, translate
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.semantic.imports import ProjectImporter
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

Input = Source | str | PathLike[str]  # text in memory, or the path of a file


class Session:
    """Each method raises `SourceError` for a source that cannot be read or parsed.

    What it learns about the modules that a source imports serves every later source.
    """

    def __init__(self, settings: Settings, folders: Iterable[str] = ()) -> None:
        """`folders` are searched for the project's modules, before the settings' own folder."""
        self.settings = settings
        self._project = Project(ProjectImporter([*folders, settings.root or ".", "."]))

    def check(self, source: Input) -> list[Diagnostic]:
        """Every finding, in unannotated code too."""
        with warnings.catch_warnings(action="ignore"):  # the parser's, about other people's style
            return diagnose(Module(_read(source)), self.settings, self._project)

    def translate(
        self, source: Input, *, watch: bool = False, tidy: bool = False, tree_only: bool = False
    ) -> Translation:
        """See `pipeline.translate`."""
        return translate(_read(source), self.settings, watch=watch, tidy=tidy, tree_only=tree_only)


def _read(source: Input) -> Source:
    return source if isinstance(source, Source) else Source.read(source)
