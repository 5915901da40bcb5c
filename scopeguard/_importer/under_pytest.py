"""All that leans on pytest's private parts."""

import ast
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.assertion.rewrite import rewrite_asserts

from scopeguard._importer.finder import Finder


class AssertRewriter:
    """Does for our tree what pytest's import hook would have done for the user's."""

    def __init__(self, hook: Any) -> None:
        self._hook = hook
        self.options = (pytest.__version__, hook.config.getini("enable_assertion_pass_hook"))

    def rewrite(self, tree: ast.Module, source: bytes, path: str) -> None:
        rewrite_asserts(tree, source, path, self._hook.config)

    def record(self, name: str, path: str) -> None:
        """Without this, pytest warns that a plugin was imported before it could be rewritten."""
        self._hook._rewritten_names[name] = Path(path)


class PytestFinder(Finder):
    """Under `--import-mode=importlib`, pytest asks the finders to look for a package inside its
    own folder, and loads `__init__.py` with no hook when they fail. This answers that question.
    """

    def _ask_others(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        spec = super()._ask_others(name, path, target)
        if spec is None and path and sys._getframe(2).f_globals["__name__"] == "_pytest.pathlib":
            file = os.path.join(path[0], "__init__.py")
            if os.path.basename(path[0]) == name.rpartition(".")[2] and os.path.isfile(file):
                return spec_from_file_location(name, file)
        return spec
