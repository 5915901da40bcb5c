"""Carries the hook into the fresh interpreters that `multiprocessing` starts.

A forked child has it already. Any other first unpickles a dictionary from its parent, and we add
an entry whose unpickling installs the hook. Giving `__main__` a spec of ours would need no patch,
but programs read that spec: `argparse` takes its usage line from it.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from scopeguard._importer.finder import Finder, installed_finder
from scopeguard._importer.script import ScriptLoader
from scopeguard._settings import Settings

_SPAWN = "multiprocessing.spawn"
_MAIN = "__scopeguard_main__"  # a child runs a path with no loader, so the script gets a name


def follow_children(finder: Finder, script: str | None = None, report: object = None) -> None:
    """`report` is pickled for each child too. A second call for one finder changes nothing."""
    if not _followers_of(finder):
        follower = _Follower(finder, script, report)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), follower)
        if spawn := sys.modules.get(_SPAWN):
            follower.attach(spawn)


def unfollow_children(finder: Finder) -> None:
    for follower in _followers_of(finder):
        sys.meta_path.remove(follower)
        follower.detach()


def _followers_of(finder: Finder) -> "list[_Follower]":
    return [each for each in sys.meta_path if isinstance(each, _Follower) and each.finder is finder]


class _Follower:
    """A finder too, so that a program that starts no process never imports `multiprocessing`."""

    def __init__(self, finder: Finder, script: str | None, report: object) -> None:
        self.finder = finder
        self._script = script
        self._report = report
        self._prepare_plainly: Any = None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == _MAIN and self._script:
            loader = ScriptLoader(name, self._script, self.finder)
            return ModuleSpec(name, loader, origin=self._script)
        spec = PathFinder.find_spec(name, path, target) if name == _SPAWN else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SpawnLoader(spec.origin, self)
        return spec

    def attach(self, spawn: ModuleType) -> None:
        self._prepare_plainly = spawn.get_preparation_data
        vars(spawn)["get_preparation_data"] = self._prepare

    def detach(self) -> None:
        if self._prepare_plainly and (spawn := sys.modules.get(_SPAWN)):
            vars(spawn)["get_preparation_data"] = self._prepare_plainly

    def _prepare(self, name: str) -> dict[str, object]:
        data: dict[str, object] = self._prepare_plainly(name)
        data["scopeguard"] = self
        if self._script and data.pop("init_main_from_path", None):
            data["init_main_from_name"] = _MAIN
        return data

    def __reduce__(self) -> tuple[object, ...]:
        return _hook_child, (self.finder.settings, self.finder.packages, self._script, self._report)


class _SpawnLoader(SourceFileLoader):
    def __init__(self, path: str, follower: _Follower) -> None:
        super().__init__(_SPAWN, path)
        self._follower = follower

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._follower.attach(module)


def hook_process_tree(finder: Finder, script: str | None, report: object) -> None:
    """Install the finder here and in children, whatever has turned the hook on already."""
    if earlier := installed_finder():
        earlier.uninstall()
        unfollow_children(earlier)
    finder.install(warns_at_exit=False)
    follow_children(finder, script, report)


def _hook_child(
    settings: Settings, packages: tuple[str, ...] | None, script: str | None, report: object
) -> None:
    hook_process_tree(Finder(settings, packages), script, report)
