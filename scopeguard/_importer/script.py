"""A file that is run by its path, which no finder is asked for."""

import io
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import NamedTuple

from scopeguard._importer.finder import is_excluded
from scopeguard._importer.loader import RewritingLoader
from scopeguard._settings import Settings


class Script(NamedTuple):
    path: str
    watch: bool

    def read(self) -> bytes:
        with io.open_code(self.path) as file:
            return file.read()

    def code_for(self, source: bytes, settings: Settings) -> CodeType:
        """Takes the source, since a pipe can be read only once."""
        plain = SourceFileLoader("__main__", self.path)
        if is_excluded("__main__", self.path, settings) or not (
            self.watch or b"scopeguard" in source
        ):
            return plain.source_to_code(source, self.path)
        loader = RewritingLoader("__main__", self.path, plain, settings, watch=self.watch)
        return loader.code_for(source)


class ScriptLoader(SourceFileLoader):
    """Lets `runpy` run a script as a module."""

    def __init__(self, name: str, script: Script, settings: Settings) -> None:
        super().__init__(name, script.path)
        self._script = script
        self._settings = settings

    def get_code(self, fullname: str | None = None) -> CodeType:
        return self._script.code_for(self._script.read(), self._settings)
