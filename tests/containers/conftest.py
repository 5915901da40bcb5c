"""Every test here runs on the compiled build and on the same source uncompiled."""

import functools
import importlib
import importlib.machinery
import sys
from unittest import mock

import pytest

import scopeguard
import scopeguard.rt

PACKAGE = "scopeguard._runtime.containers"
PUBLIC = ("LockedDict", "LockedList", "LockedSet", "lock_count", "locked", "set_verify_locks")


@functools.cache
def uncompiled():
    """A second copy of the package, from its .py files alone."""
    (folder,) = importlib.import_module(PACKAGE).__path__
    finder = importlib.machinery.FileFinder(folder, (importlib.machinery.SourceFileLoader, [".py"]))
    with (
        mock.patch.dict(sys.modules),
        mock.patch.dict(sys.path_importer_cache, {folder: finder}),
        mock.patch.dict(vars(scopeguard._runtime)),
    ):
        for name in [name for name in sys.modules if name.startswith(PACKAGE)]:
            del sys.modules[name]
        return importlib.import_module(PACKAGE)


@pytest.fixture(autouse=True, params=["compiled", "uncompiled"])
def build(request, monkeypatch):
    """Points the public names at one build, so tests reach them through `scopeguard`."""
    compiled = request.param == "compiled"
    package = importlib.import_module(PACKAGE) if compiled else uncompiled()
    for module in (package.locks, package.iterators, package.lists, package.dicts, package.sets):
        assert module.__file__.endswith(".py") != compiled, "run `make native`"
    for name in PUBLIC:
        monkeypatch.setattr(scopeguard, name, getattr(package, name))
    monkeypatch.setattr(scopeguard.rt, "LoopGuard", package.iterators.LoopGuard)
    return request.param
