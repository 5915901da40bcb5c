"""Loads the runtime from its .py files, as it runs where there was no C compiler."""

import functools
import importlib
import importlib.machinery
import sys
from unittest import mock

import scopeguard.rt


def build_of(package, compiled, *, shared=()):
    """A runtime package as installed, or a second copy of all but its `shared` modules."""
    return importlib.import_module(package) if compiled else _uncompiled(package, shared)


@functools.cache
def _uncompiled(package, shared):
    (folder,) = importlib.import_module(package).__path__
    finder = importlib.machinery.FileFinder(folder, (importlib.machinery.SourceFileLoader, [".py"]))
    copied = [
        name for name in sys.modules if name.startswith(package) and not name.endswith(shared)
    ]
    with (
        mock.patch.dict(sys.modules),
        mock.patch.dict(sys.path_importer_cache, {folder: finder}),
        mock.patch.dict(vars(scopeguard._runtime)),
    ):
        for name in copied:
            del sys.modules[name]
        importlib.import_module(f"{package}.generated")
        return sys.modules[package]
