"""What is known of an editor's open files, in our own terms and not the protocol's."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from scopeguard._cli.checking.findings import diagnostic_of
from scopeguard._cli.translating import Translator
from scopeguard._cli.viewer.notes import MarginNote, note_of
from scopeguard._compiler.checks.ignores import with_ignore_comment
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import load_settings


class Projects:
    """A session for each project, which lasts until the project's settings change."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}

    def session_for(self, path: str, workspace: str) -> Session:
        """`workspace` stands for the project where there is no pyproject.toml.

        Raises `SettingsError`.
        """
        settings = load_settings(os.path.dirname(path))
        folder = settings.root or workspace
        session = self._sessions.get(folder)
        if session is None or session.settings != settings:
            session = self._sessions[folder] = Session(settings, [folder])
        session.refresh()
        return session


class Buffer:
    """One version of a file's text. Each answer is worked out when it is first needed."""

    def __init__(self, source: Source, session: Session) -> None:
        self.source = source
        self._session = session
        self._is_excluded = session.settings.excludes(source.path)
        self._parses = True

    @cached_property
    def findings(self) -> list[Diagnostic]:
        try:
            return [] if self._is_excluded else self._session.check(self.source)
        except SourceError as error:
            self._parses = False
            return [diagnostic_of(error)]

    @cached_property
    def sites(self) -> list[MarginNote]:
        if self._is_excluded:
            return []
        try:
            translation = Translator(self._session.settings, ()).translate(self.source)
        except SourceError:
            return []
        return [note_of(decision) for decision in translation.decisions]

    def remedies(self, finding: Diagnostic) -> Iterator[tuple[str, Source]]:
        """Each way to end a finding, as a title and the text afterwards. The best comes first."""
        if finding.fix:
            with suppress(SourceError):  # for a layout that the fix could not keep
                title = finding.fix.title
                yield title[:1].upper() + title[1:], self._session.fixed(self.source, finding)
        if self._parses and (ignored := with_ignore_comment(self.source, finding)):
            yield f"Ignore {finding.code} in this statement", ignored
