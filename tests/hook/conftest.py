import importlib
import sys
from importlib.machinery import BuiltinImporter, FrozenImporter, PathFinder

import pytest

from scopeguard._importer import compiling
from scopeguard._importer.finder import Finder
from tests.modes import python, write_files


class Project:
    """A folder that is the working directory and first on the path, in an unhooked interpreter."""

    def __init__(self, root):
        self.root = root
        self.compiled = []  # the file of each cache miss

    def write(self, files):
        write_files(self.root, files)
        importlib.invalidate_caches()

    def load(self, name):
        """Import afresh, as a new process would."""
        sys.modules.pop(name, None)
        return importlib.import_module(name)

    def entries(self):
        return sorted(self.root.rglob("*-scopeguard-*.pyc"))

    def python(self, *arguments, env=(), **options):
        env = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": "", **dict(env)}
        return python(*arguments, cwd=self.root, env=env, **options)

    def run(self, *arguments, **options):
        return self.python("-m", "scopeguard", "run", *arguments, **options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path)
    compile_module = compiling.compile_module

    def recording(data, path, *options):
        project.compiled.append(path)
        return compile_module(data, path, *options)

    monkeypatch.setattr(compiling, "compile_module", recording)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", [BuiltinImporter, FrozenImporter, PathFinder])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)
    # The suite's own modules use scopeguard, and must not count as imported too early.
    sys.modules["scopeguard"] = sys.modules.pop("scopeguard")
    before = set(sys.modules)
    yield project
    for finder in [finder for finder in sys.meta_path if isinstance(finder, Finder)]:
        finder.uninstall()
    for name in set(sys.modules) - before:
        spec = object.__getattribute__(sys.modules[name], "__dict__").get("__spec__")
        if spec is None or spec.origin is None or str(tmp_path) in spec.origin:
            del sys.modules[name]
