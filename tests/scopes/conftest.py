import functools
import importlib
import importlib.machinery
import sys
from unittest import mock

import pytest

import scopeguard
import scopeguard.rt

PACKAGE = "scopeguard._runtime.scopes"


@functools.cache
def from_source():
    """A second copy of the package, from its .py files alone. Both record failures alike."""
    (folder,) = importlib.import_module(PACKAGE).__path__
    finder = importlib.machinery.FileFinder(folder, (importlib.machinery.SourceFileLoader, [".py"]))
    copied = [n for n in sys.modules if n.startswith(PACKAGE) and not n.endswith("failures")]
    with (
        mock.patch.dict(sys.modules),
        mock.patch.dict(sys.path_importer_cache, {folder: finder}),
        mock.patch.dict(vars(scopeguard._runtime)),
    ):
        for name in copied:
            del sys.modules[name]
        importlib.import_module(f"{PACKAGE}.generated")
        return sys.modules[PACKAGE]


@pytest.fixture(params=["compiled", "uncompiled"])
def build(request, monkeypatch):
    """Gives the programs that a test loads one build of the runtime."""
    compiled = request.param == "compiled"
    package = sys.modules[PACKAGE] if compiled else from_source()
    for module in (package.scope, package.generators, package.asynchronous):
        assert module.__file__.endswith(".py") != compiled, "run `make native`"
    for name in ("affine", "scoped"):
        monkeypatch.setattr(scopeguard, name, getattr(package, name))
    for name in package.generated.__all__:
        monkeypatch.setattr(scopeguard.rt, name, getattr(package.generated, name))
