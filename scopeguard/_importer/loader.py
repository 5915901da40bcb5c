"""Loads one module through the compiler and the cache.

Only the code differs from Python's own loader, so `inspect`, `linecache`, resources and `reload`
see the user's file, and no frame of ours lies under a module while it runs.
"""

from _thread import get_ident
from collections.abc import Callable
from importlib._bootstrap import _call_with_frames_removed  # type: ignore[attr-defined]
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import TYPE_CHECKING, Any

from scopeguard._importer.cache import CacheEntry
from scopeguard._importer.compiled import Compiled
from scopeguard._settings import Settings

if TYPE_CHECKING:
    from scopeguard._importer.under_pytest import AssertRewriter

Observer = Callable[[str, Compiled], None]
_compiling_threads: list[int] = []


def is_compiling() -> bool:
    """Whether this thread is inside the compiler, whose own imports it cannot rewrite."""
    return get_ident() in _compiling_threads


class RewritingLoader(SourceFileLoader):
    """Stands in for `original`, the loader that was found, which still reads the files."""

    def __init__(
        self,
        name: str,
        path: str,
        original: Any,
        settings: Settings,
        *,
        watch: bool,
        asserts: "AssertRewriter | None" = None,
        observer: Observer | None = None,
    ) -> None:
        super().__init__(name, path)
        self._original = original
        self._settings = settings
        self._watch = watch
        self._asserts = asserts
        self._observer = observer

    def get_data(self, path: str) -> bytes:
        data: bytes = self._original.get_data(path)
        return data

    def get_resource_reader(self, name: str | None = None) -> Any:
        return self._original.get_resource_reader(name or self.name)

    def get_code(self, fullname: str | None = None) -> CodeType:
        try:
            code: CodeType = _call_with_frames_removed(self.code_for, self.get_data(self.path))
        except SyntaxError as error:
            # Python drops importlib's frames from a traceback that ends in that function, so the
            # error shows as any syntax error does. A bare `raise` does not add this frame again.
            if (here := error.__traceback__) and (marker := here.tb_next):
                marker.tb_next = None
                error.__traceback__ = marker
            raise
        return code

    def code_for(self, source: bytes) -> CodeType:
        if self._asserts:
            self._asserts.record(self.name, self.path)
        compiled = self._cached_or_compiled(source)
        if compiled.findings or compiled.declined:
            from scopeguard._importer.findings import report

            report(compiled, self.name, self.path)
        if self._observer:
            self._observer(self.path, compiled)
        return compiled.code

    def _cached_or_compiled(self, source: bytes) -> Compiled:
        settings, asserts = self._settings, self._asserts
        options = (
            self._watch,
            settings.straight_line,
            settings.fuse,
            settings.library,
            settings.select,
            settings.ignore,
            settings.ignored_in(self.path),
            asserts and asserts.options,
        )
        entry = CacheEntry(self.path, source, options)
        if compiled := entry.read():
            return compiled
        try:
            compiled = self._compile(source)
        except Exception as error:
            failure = f"{type(error).__name__}: {error}"
        else:
            entry.write(compiled)
            return compiled
        # A faulty file now gets Python's own error. Any other runs, as annotated code can.
        return Compiled(self.source_to_code(source, self.path), {}, [], declined=failure)

    def _compile(self, source: bytes) -> Compiled:
        _compiling_threads.append(get_ident())
        try:
            from scopeguard._importer.compiling import compile_module

            finish = self._asserts.rewrite if self._asserts else None
            return compile_module(source, self.path, self._settings, self._watch, finish)
        finally:
            _compiling_threads.remove(get_ident())
