"""Loads one module through the compiler and the cache.

Only the code differs from Python's own loader, so `inspect`, `linecache`, resources and `reload`
see the user's file, and no frame of ours lies under a module while it runs.
"""

from _thread import get_ident
from collections.abc import Callable
from importlib._bootstrap import _call_with_frames_removed  # type: ignore[attr-defined]
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from scopeguard._importer.cache import CacheEntry
from scopeguard._importer.compiled import Compiled
from scopeguard._settings import Settings, Treatment

Observer = Callable[[str, Compiled], None]  # hears the path of each module that is loaded
# What another tool does to our tree, given the source and the path, before Python compiles it;
# and the options that decide its result, for the cache key.
Finishing = tuple[Callable[[Any, bytes, str], None], object]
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
        treatment: Treatment,
        *,
        finishing: Finishing | None = None,
        observer: Observer | None = None,
    ) -> None:
        super().__init__(name, path)
        self._original = original
        self._settings = settings
        self._treatment = treatment
        self._finish = finishing[0] if finishing else None
        self._finish_options = finishing[1] if finishing else None
        self._observer = observer

    def is_as_asked(self, settings: Settings) -> bool:
        return self._treatment == settings.treatment(self.name)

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
        compiled = self.compiled(source)
        if self._observer:
            self._observer(self.path, compiled)
        if compiled.findings or compiled.declined:
            from scopeguard._importer.findings import report

            report(compiled, self.name, self.path)
        return compiled.code

    def compiled(self, source: bytes) -> Compiled:
        """From the cache if it is there. A failure is never put there."""
        settings = self._settings
        options = (
            *self._treatment,
            settings.straight_line,
            settings.fuse,
            settings.library,
            settings.select,
            settings.ignore,
            settings.per_file_ignores and settings.ignored_in(self.path),
            self._finish_options,
        )
        entry = CacheEntry(self.path, source, options)
        if compiled := entry.read():
            return compiled
        try:
            compiled = self._compile(source)
        except Exception as error:
            failure = f"{type(error).__name__}: {error}".removesuffix(": ")
        else:
            entry.write(compiled)
            return compiled
        import gc

        gc.collect()  # the compiler's trees may hold the memory that Python now needs
        # A faulty file now gets Python's own error. Any other runs, as annotated code can.
        return Compiled(self.source_to_code(source, self.path), {}, [], declined=failure)

    def _compile(self, source: bytes) -> Compiled:
        _compiling_threads.append(get_ident())
        try:
            from scopeguard._importer.compiling import compile_module

            return compile_module(source, self.path, self._settings, self._treatment, self._finish)
        finally:
            _compiling_threads.remove(get_ident())


class YieldingLoader(RewritingLoader):
    """Stands in for the loader of another hook, which may have no interest in this module.

    beartype's loads every module once any package asks for it, and changes only that package.
    """

    on_yield: Callable[[], None]

    def get_code(self, fullname: str | None = None) -> CodeType:
        import warnings

        theirs: CodeType = _call_with_frames_removed(self._original.get_code, self.name)
        with warnings.catch_warnings(action="ignore"):  # Python has just given them
            plain = self.source_to_code(self.get_data(self.path), self.path)
        if theirs == plain:
            return super().get_code(fullname)
        self.on_yield()
        return theirs
