"""Finds the project's modules on disk, as `import` would, without running anything."""

import os
from collections.abc import Iterable
from pathlib import Path

from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source, SourceError


class ProjectImporter:
    """Looks beside the importing file's top package, and then in the project's folders."""

    def __init__(self, folders: Iterable[str]) -> None:
        tops = (Path(os.path.abspath(folder)) for folder in folders)
        self._roots = list(dict.fromkeys(root for top in tops for root in (top, top / "src")))
        self._found: dict[tuple[str, str], Module | None] = {}
        self._modules: dict[Path, Module | None] = {}

    def find(self, name: str, importer: Module) -> Module | None:
        key = (name, os.path.dirname(importer.source.path))
        if key not in self._found:
            self._found[key] = self._search(name, Path(os.path.abspath(key[1])))
        return self._found[key]

    def _search(self, name: str, folder: Path) -> Module | None:
        parts = name.lstrip(".")
        if level := len(name) - len(parts):
            roots = [folder, *folder.parents][level - 1 : level]
        elif name.partition(".")[0] == "scopeguard":
            return None  # its markers are known by name
        else:
            outside = (each for each in (folder, *folder.parents) if not _is_package(each))
            roots = [next(outside, folder), *self._roots]
        for root in roots:
            stem = root.joinpath(*parts.split("."))
            for path in (stem / "__init__.py", Path(f"{stem}.py")):
                if os.path.isfile(path):
                    return self._load(path)
        return None

    def _load(self, path: Path) -> Module | None:
        if path not in self._modules:
            try:
                self._modules[path] = Module(Source.read(path))
            except SourceError:
                self._modules[path] = None  # it is reported if it is checked itself
        return self._modules[path]


def _is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "__init__.py")
