"""Finds the source files that a command line names."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from scopeguard._compiler.syntax.source import SourceError
from scopeguard._settings import Settings

_NEVER_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages"})


def python_files(
    paths: Iterable[str],
    settings: Settings,
    on_error: Callable[[SourceError], object],
    suffixes: tuple[str, ...] = (".py",),
) -> list[Path]:
    """Each file once, in order. A file named outright is taken whatever its ending.

    A missing one is listed too, so that reading it gives the error.
    """
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        files: Iterable[Path] = [path]
        if os.path.isdir(path):
            below = project_files(path, on_error, settings.excludes)
            files = (file for file in below if file.suffix in suffixes)
        for file in files:
            if not settings.excludes(file):
                found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def project_files(
    top: Path,
    on_error: Callable[[SourceError], object],
    skips: Callable[[Path], bool] = lambda folder: False,
) -> Iterator[Path]:
    """The files below a folder, apart from hidden ones, caches and environments."""

    def unlistable(error: OSError) -> None:
        on_error(SourceError(error.filename, f"cannot read: {error.strerror}"))

    for parent, folders, files in os.walk(top, onerror=unlistable):
        below = (Path(parent, name) for name in sorted(folders))
        folders[:] = [each.name for each in below if not (_is_foreign(each) or skips(each))]
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def _is_foreign(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NEVER_SOURCE:
        return True
    return any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))
