"""Finds the source files that a command line names."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from scopeguard._cli.gitignore import GitIgnores
from scopeguard._compiler.syntax.source import SourceError
from scopeguard._settings import Settings, SettingsError, load_settings

OnError = Callable[[SourceError], object]

_NEVER_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages"})


def python_files(
    paths: Iterable[str],
    settings: Settings,
    on_error: OnError,
    suffixes: tuple[str, ...] = (".py",),
) -> list[Path]:
    """Each file once, in order. A file named outright is taken whatever its ending or git says.

    A missing one is listed too, so that reading it gives the error.
    """
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        is_folder = os.path.isdir(path)
        files = _sources_below(path, settings, on_error, suffixes) if is_folder else [path]
        for file in unless_excluded(files, settings):
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def unless_excluded(files: Iterable[Path], settings: Settings) -> Iterator[Path]:
    """A project inside or beside this one protects its files with an `exclude` of its own."""

    @cache
    def settings_in(folder: Path) -> Settings:
        try:
            return load_settings(folder)
        except SettingsError:  # for a command that is run there to report
            return settings

    return (f for f in files if not (settings.excludes(f) or settings_in(f.parent).excludes(f)))


def _sources_below(
    top: Path, settings: Settings, on_error: OnError, suffixes: tuple[str, ...]
) -> Iterator[Path]:
    ignores = {top: GitIgnores.at(top, settings.root)} if settings.respect_gitignore else {}
    for parent, folders, files in walk(top, on_error):
        here = ignores.pop(parent, GitIgnores())
        folders[:] = [
            name
            for name in folders
            if not (here.covers(f"{name}/") or settings.excludes(parent / name))
        ]
        if settings.respect_gitignore:
            ignores.update((parent / name, here.inside(parent / name)) for name in folders)
        named = (parent / name for name in files if name.endswith(suffixes))
        yield from (file for file in named if not (here.covers(file.name) or is_special(file)))


def walk(
    top: Path, on_error: OnError, *, follow_links: bool = False
) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`, in order, and without hidden files, caches and environments."""

    def unlistable(error: OSError) -> None:
        on_error(SourceError(error.filename, f"cannot read: {error.strerror}"))

    for parent, folders, files in os.walk(top, onerror=unlistable, followlinks=follow_links):
        folders[:] = sorted(name for name in folders if not _is_foreign(Path(parent, name)))
        yield Path(parent), folders, sorted(name for name in files if not name.startswith("."))


def is_special(file: Path) -> bool:
    """A named pipe, a socket or a device, whose reader could wait for ever."""
    return not os.path.isfile(file) and os.path.exists(file)


def _is_foreign(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NEVER_SOURCE:
        return True
    return any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))
