"""Does for our tree what pytest's import hook would have done for the user's."""

import ast
from pathlib import Path
from typing import Any

import pytest
from _pytest.assertion.rewrite import rewrite_asserts

from scopeguard._importer.loader import Finishing


def rewriting_asserts(hook: Any, name: str, path: str) -> Finishing:
    def rewrite(tree: ast.Module, source: bytes, path: str) -> None:
        rewrite_asserts(tree, source, path, hook.config)

    # Without this, pytest warns that a plugin was imported before it could be rewritten.
    hook._rewritten_names[name] = Path(path)
    options = (pytest.__version__, hook.config.getini("enable_assertion_pass_hook"))
    return rewrite, options
