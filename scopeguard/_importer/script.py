"""A file that is run by its path, which no finder is asked for."""

import io
from importlib.machinery import SourceFileLoader
from types import CodeType

from scopeguard._importer.finder import Finder, is_excluded
from scopeguard._importer.loader import RewritingLoader


class ScriptLoader(SourceFileLoader):
    """Also lets `runpy` run the script as a module, in a child process."""

    def __init__(self, name: str, path: str, finder: Finder) -> None:
        super().__init__(name, path)
        self._finder = finder

    def get_code(self, fullname: str | None = None) -> CodeType:
        with io.open_code(self.path) as file:
            source = file.read()
        finder, settings = self._finder, self._finder.settings
        names = ("__main__", *settings.module_names_of(self.path))
        treatment = settings.treatment(*names)
        plain = SourceFileLoader("__main__", self.path)
        if not (any(treatment) or b"scopeguard" in source):
            return plain.source_to_code(source, self.path)
        if is_excluded("__main__", self.path, settings):
            if any(settings.treatment("__main__")):
                finder.missed["__main__"] = "the `exclude` setting covers it"
            return plain.source_to_code(source, self.path)
        loader = RewritingLoader(
            "__main__", self.path, plain, settings, treatment, observer=finder.observer(*names)
        )
        return loader.code_for(source)
