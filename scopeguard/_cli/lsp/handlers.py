"""What the server does for each message of the Language Server Protocol."""

import asyncio
import os
from collections.abc import Iterator

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

import scopeguard
from scopeguard._cli.lsp.buffers import Buffer, Projects
from scopeguard._cli.lsp.protocol import Converter
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings, SettingsError

# Long enough to read the edits that queued up during a check, so that only the last is checked.
_PAUSE_IN_SECONDS = 0.01


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls would misplace a partial edit that follows a form feed.
        super().__init__("scopeguard", scopeguard.__version__, types.TextDocumentSyncKind.Full)
        self._projects = Projects()
        self._buffers: dict[str, Buffer] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._complaints: set[str] = set()

    def buffer(self, uri: str) -> tuple[Buffer, Converter]:
        if uri not in self._buffers:
            workspace = self.workspace.root_path or os.getcwd()
            path = to_fs_path(uri) or os.path.join(workspace, "untitled.py")
            text = self.workspace.get_text_document(uri).source
            source = Source(text.removeprefix("\ufeff"), path)
            self._buffers[uri] = Buffer(source, self._session_for(path, workspace))
        buffer = self._buffers[uri]
        return buffer, Converter(uri, buffer.source, self.workspace.position_codec)

    def _session_for(self, path: str, workspace: str) -> Session:
        try:
            return self._projects.session_for(path, workspace)
        except SettingsError as error:
            if str(error) not in self._complaints:
                self._complaints.add(str(error))
                self._complain(f"{error}; the default settings are used until that is corrected")
            return Session(Settings(), [workspace])

    def _complain(self, problem: str) -> None:
        self.window_show_message(
            types.ShowMessageParams(types.MessageType.Error, f"scopeguard: {problem}")
        )

    def forget(self, uri: str) -> None:
        self._buffers.pop(uri, None)
        if timer := self._timers.pop(uri, None):
            timer.cancel()

    def check_soon(self, uri: str) -> None:
        self.forget(uri)
        loop = asyncio.get_running_loop()
        self._timers[uri] = loop.call_later(_PAUSE_IN_SECONDS, self._publish, uri)

    def _publish(self, uri: str) -> None:
        found = []
        try:
            buffer, converter = self.buffer(uri)
            found = [converter.diagnostic(finding) for finding in buffer.findings]
        except Exception as error:
            self._complain(f"could not check {uri}: {error!r}")
            raise  # asyncio logs the traceback, and the server goes on
        finally:
            version = self.workspace.get_text_document(uri).version
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(uri, found, version)
            )


server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    server.check_soon(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _edited(params: types.DidChangeTextDocumentParams) -> None:
    server.check_soon(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: types.DidSaveTextDocumentParams) -> None:
    """Imports are read from disk, so a save can change what is found in any open file."""
    for document in server.workspace.text_documents.values():
        server.check_soon(document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.forget(uri)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    """Only on the first line of a site, since its body would hide what other servers say."""
    buffer, _ = server.buffer(params.text_document.uri)
    sites = [site for site in buffer.sites if site.location.line == params.position.line + 1]
    said = ("\n".join((f"scopeguard: {site.title}", site.text, *site.details)) for site in sites)
    contents = types.MarkupContent(types.MarkupKind.PlainText, "\n\n".join(said))
    return types.Hover(contents) if sites else None


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION,
    types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
)
def _code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    wanted = params.context.only or [types.CodeActionKind.QuickFix]
    return list(_quick_fixes(params)) if types.CodeActionKind.QuickFix in wanted else []


def _quick_fixes(params: types.CodeActionParams) -> Iterator[types.CodeAction]:
    buffer, converter = server.buffer(params.text_document.uri)
    first, last = params.range.start.line + 1, params.range.end.line + 1
    for finding in buffer.findings:
        if finding.location.line <= last and first <= finding.location.end_line:
            for place, (title, after) in enumerate(buffer.remedies(finding)):
                yield types.CodeAction(
                    title,
                    kind=types.CodeActionKind.QuickFix,
                    diagnostics=[converter.diagnostic(finding)],
                    is_preferred=bool(finding.fix) and not place,
                    edit=converter.edit(after),
                )
