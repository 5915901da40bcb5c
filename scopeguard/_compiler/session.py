"""The one entry for every front end: sources and settings in, diagnostics and translations out."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike

from scopeguard._compiler.checks.diagnose import diagnose
from scopeguard._compiler.fixing import fix_once
from scopeguard._compiler.library import Library, LibraryError, load
from scopeguard._compiler.pipeline import Translation, translate
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.semantic.imports import ProjectImporter
from scopeguard._compiler.semantic.module import Memory, Module
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings, SettingsError

__all__ = ["Session", "Translation"]

Input = Source | str | PathLike[str]  # text in memory, or the path of a file
_MOST_FIXES_IN_A_FUNCTION = 200


class Session:
    """Each method raises `SourceError` for a source that cannot be read or parsed.

    The modules that a source imports are parsed once, for it and every later source.
    """

    def __init__(self, settings: Settings, folders: Iterable[str] = ()) -> None:
        """`folders` are searched for the project's modules, before the settings' own folder.

        Raises `SettingsError` for a wrong row in the settings' library.
        """
        self.settings = settings
        self._folders = [*folders, settings.root or ".", "."]
        try:
            self._library = Library(settings.library) if settings.library else load()
        except LibraryError as error:
            raise SettingsError(f"{settings.file}: [tool.scopeguard.library]: {error}") from None
        self._project = ProjectImporter(self._folders, self._library)

    def check(self, source: Input) -> list[Diagnostic]:
        """Every finding, in unannotated code too. It never depends on what was checked before."""
        with self.module(source) as module:
            return diagnose(module, self.settings, everything=True)

    def fixed(self, source: Input, only: Diagnostic | None = None) -> Source:
        """The source with every safe fix made, or else the fix of `only`. It writes nothing."""
        source = _read(source)
        for _ in range(1 if only else _MOST_FIXES_IN_A_FUNCTION):
            with self.module(source) as module:
                changed = fix_once(module, self.settings, only)
            if changed is None:
                break
            source = changed
        return source

    @contextmanager
    def module(self, source: Input) -> Iterator[Module]:
        """The parsed source, with the project in sight. Its summaries last for the block."""
        with warnings.catch_warnings(action="ignore"):  # the parser's, about other people's style
            try:
                yield self._project.module_of(_read(source))
            finally:
                self._project.memory = Memory()

    def refresh(self) -> None:
        """Forget the imported modules, if one has changed on disk or a missing one has appeared."""
        if self._project.is_stale():
            self._project = ProjectImporter(self._folders, self._library)

    def translate(
        self,
        source: Input,
        *,
        watch: bool = False,
        region: bool = False,
        tidy: bool = False,
        tree_only: bool = False,
    ) -> Translation:
        """See `pipeline.translate`."""
        return translate(
            _read(source),
            self.settings,
            watch=watch,
            region=region,
            tidy=tidy,
            tree_only=tree_only,
            library=self._library,
        )


def _read(source: Input) -> Source:
    return source if isinstance(source, Source) else Source.read(source)
