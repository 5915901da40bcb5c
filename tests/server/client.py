"""An editor, as far as the server can tell: pygls's client, over a real process's pipes."""

import asyncio
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

PATIENCE = 120


class Editor:
    """Each method waits for the server's answer."""

    def __init__(self, folder):
        self.folder = folder
        self.client = LanguageClient("editor", "1")
        self.published = asyncio.Queue()
        self.messages = []
        self.versions = {}
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self.published.put_nowait(params)
        )
        self.client.feature(types.WINDOW_SHOW_MESSAGE)(
            lambda params: self.messages.append(params.message)
        )

    def __enter__(self):
        self.runner = asyncio.Runner()
        self.wait(lambda: self.client.start_io(sys.executable, "-m", "scopeguard", "server"))
        greeting = types.InitializeParams(types.ClientCapabilities(), root_uri=self.folder.as_uri())
        self.wait(lambda: self.client.initialize_async(greeting))
        self.send(self.client.initialized, types.InitializedParams())
        self.process = self.client._server
        return self

    def __exit__(self, *exc_info):
        with self.runner:
            self.wait(lambda: self.client.shutdown_async(None))
            self.send(self.client.exit, None)
            self.wait(self.client.stop)
            errors = self.wait(self.process.stderr.read)
        assert (self.process.returncode, errors.decode()) == (0, ""), errors.decode()

    def wait(self, start):
        async def patiently():
            return await asyncio.wait_for(start(), PATIENCE)

        return self.runner.run(patiently())

    def send(self, method, params):
        async def sending():
            method(params)

        self.wait(sending)

    def uri(self, name):
        return name if name.startswith("untitled:") else (self.folder / name).as_uri()

    def document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def type(self, name, text):
        """Opens the file with this text, or changes it to that, and waits for nothing."""
        version = self.versions[name] = self.versions.get(name, 0) + 1
        if version == 1:
            item = types.TextDocumentItem(self.uri(name), "python", version, text)
            self.send(self.client.text_document_did_open, types.DidOpenTextDocumentParams(item))
        else:
            document = types.VersionedTextDocumentIdentifier(version, self.uri(name))
            change = types.TextDocumentContentChangeWholeDocument(text)
            params = types.DidChangeTextDocumentParams(document, [change])
            self.send(self.client.text_document_did_change, params)

    def diagnostics(self, name):
        """The next that are published for the file's latest version."""
        while True:
            params = self.wait(self.published.get)
            if (params.uri, params.version) == (self.uri(name), self.versions.get(name)):
                return list(params.diagnostics)

    def edit(self, name, text):
        self.type(name, text)
        return self.diagnostics(name)

    def save(self, name, text):
        (self.folder / name).write_text(text)
        params = types.DidSaveTextDocumentParams(self.document(name))
        self.send(self.client.text_document_did_save, params)

    def close(self, name):
        del self.versions[name]
        params = types.DidCloseTextDocumentParams(self.document(name))
        self.send(self.client.text_document_did_close, params)
        return self.diagnostics(name)

    def hover(self, name, line):
        params = types.HoverParams(self.document(name), types.Position(line, 8))
        answer = self.wait(lambda: self.client.text_document_hover_async(params))
        return answer and answer.contents.value

    def actions(self, name, line, only=None):
        place = types.Range(types.Position(line, 0), types.Position(line, 0))
        context = types.CodeActionContext([], only)
        params = types.CodeActionParams(self.document(name), place, context)
        return list(self.wait(lambda: self.client.text_document_code_action_async(params)))


def applied(action, text):
    """The text after an action's edits. Columns count UTF-16 units."""
    lines = [line.decode().encode("utf-16-le") for line in text.encode().splitlines(keepends=True)]
    units = b"".join(lines)
    (edits,) = action.edit.changes.values()
    for edit in reversed(edits):
        start, end = (
            sum(map(len, lines[: place.line])) + 2 * place.character
            for place in (edit.range.start, edit.range.end)
        )
        units = units[:start] + edit.new_text.encode("utf-16-le") + units[end:]
    return units.decode("utf-16-le")
