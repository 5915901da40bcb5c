"""Finds the project's modules on disk, as `import` would, without running anything."""

import os
from collections.abc import Iterable
from pathlib import Path

from scopeguard._compiler.library import Library
from scopeguard._compiler.semantic.module import Module, Project
from scopeguard._compiler.syntax.source import Source, SourceError

_RECENT_FILES = 8  # a tree that is kept for longer costs more to collect than to parse again


class ProjectImporter(Project):
    """Looks beside the importing file's top package, and then in the project's folders."""

    def __init__(self, folders: Iterable[str], library: Library | None = None) -> None:
        super().__init__(library)
        tops = (Path(os.path.abspath(folder)) for folder in folders)
        self._roots = list(dict.fromkeys(root for top in tops for root in (top, top / "src")))
        self._found: dict[tuple[str, str], Module | None] = {}
        self._modules: dict[Path, Module | None] = {}
        self._recent: dict[Path, Module] = {}  # the latest text of each
        self._stamps: dict[Path, tuple[int, int] | None] = {}  # of every file that was looked for

    def find(self, name: str, importer: Module) -> Module | None:
        key = (name, os.path.dirname(importer.source.path))
        if key not in self._found:
            self._found[key] = self._search(name, Path(os.path.abspath(key[1])))
        return self._found[key]

    def module_of(self, source: Source) -> Module:
        """One parse serves both the check of a file and the files near it that import it."""
        path = Path(os.path.abspath(source.path))
        same = (self._modules.get(path), self._recent.pop(path, None))
        known = next((each for each in same if each and each.source.text == source.text), None)
        module = self._recent[path] = known or Module(source, project=self)
        if len(self._recent) > _RECENT_FILES:
            del self._recent[next(iter(self._recent))]
        return module

    def is_stale(self) -> bool:
        """Whether a file that was looked for has since changed, appeared or gone."""
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())

    def _search(self, name: str, folder: Path) -> Module | None:
        parts = name.lstrip(".")
        if level := len(name) - len(parts):
            roots = [folder, *folder.parents][level - 1 : level]
        elif name.partition(".")[0] in ("scopeguard", "builtins"):
            return None  # these are known by name
        else:
            outside = (each for each in (folder, *folder.parents) if not self._is_package(each))
            roots = [next(outside, folder), *self._roots]
        for root in roots:
            stem = root.joinpath(*parts.split("."))
            for path in (stem / "__init__.py", Path(f"{stem}.py")):
                if self._exists(path):
                    return self._load(path)
        return None

    def _load(self, path: Path) -> Module | None:
        if path not in self._modules:
            try:
                self._modules[path] = self.module_of(Source.read(path))
            except SourceError:
                self._modules[path] = None  # it is reported if it is checked itself
        return self._modules[path]

    def _is_package(self, folder: Path) -> bool:
        return self._exists(folder / "__init__.py")

    def _exists(self, path: Path) -> bool:
        if path not in self._stamps:
            self._stamps[path] = _stamp(path)
        return self._stamps[path] is not None


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size
