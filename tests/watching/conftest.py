"""Every test that takes `build` runs on the compiled runtime and on the same source uncompiled."""

import functools
import importlib
import importlib.machinery
import sys
from unittest import mock

import pytest

import scopeguard.rt

PACKAGE = "scopeguard._runtime.watching"
COMPILED = ("changes", "cursors", "list_watches", "loops", "watches")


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
        importlib.import_module(f"{PACKAGE}.generated")
        return sys.modules[PACKAGE]


@pytest.fixture(params=["compiled", "uncompiled"])
def build(request, monkeypatch):
    """Points `scopeguard.rt` at one build, and returns its package."""
    compiled = request.param == "compiled"
    package = importlib.import_module(PACKAGE) if compiled else uncompiled()
    for name in COMPILED:
        assert getattr(package, name).__file__.endswith(".py") != compiled, "run `make native`"
    for name in package.generated.__all__:
        monkeypatch.setattr(scopeguard.rt, name, getattr(package.generated, name))
    return package
