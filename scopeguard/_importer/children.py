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
from scopeguard._importer.script import Script, ScriptLoader
from scopeguard._settings import Settings

_SPAWN = "multiprocessing.spawn"
_MAIN = "__scopeguard_main__"  # a child runs a path with no loader, so the script gets a name


class Children:
    """A finder too, so that a program that starts no process never imports `multiprocessing`."""

    def __init__(self, settings: Settings, script: Script | None = None) -> None:
        self._settings = settings
        self._script = script
        self._prepare_plainly: Any = None

    def follow(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        if spawn := sys.modules.get(_SPAWN):
            self.attach(spawn)

    def unfollow(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        if self._prepare_plainly and (spawn := sys.modules.get(_SPAWN)):
            vars(spawn)["get_preparation_data"] = self._prepare_plainly

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == _MAIN and self._script:
            loader = ScriptLoader(name, self._script, self._settings)
            return ModuleSpec(name, loader, origin=self._script.path)
        spec = PathFinder.find_spec(name, path, target) if name == _SPAWN else None
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            spec.loader = _SpawnLoader(spec.origin, self)
        return spec

    def attach(self, spawn: ModuleType) -> None:
        self._prepare_plainly = spawn.get_preparation_data
        vars(spawn)["get_preparation_data"] = self._prepare

    def _prepare(self, name: str) -> dict[str, object]:
        data: dict[str, object] = self._prepare_plainly(name)
        data["scopeguard"] = self
        if self._script and data.pop("init_main_from_path", None):
            data["init_main_from_name"] = _MAIN
        return data

    def __reduce__(self) -> tuple[object, ...]:
        return hook_process_tree, (self._settings, self._script)


class _SpawnLoader(SourceFileLoader):
    def __init__(self, path: str, children: Children) -> None:
        super().__init__(_SPAWN, path)
        self._children = children

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._children.attach(module)


def hook_process_tree(settings: Settings, script: Script | None) -> None:
    """Cover every module, here and in children, whatever has turned the hook on already."""
    if earlier := installed_finder():
        earlier.uninstall()
    Finder(settings).install()
    Children(settings, script).follow()
