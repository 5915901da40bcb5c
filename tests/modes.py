"""Runs a program plain, hooked and rewritten: in this process, or in real child processes."""

import itertools
import linecache
import os
import subprocess
import sys
import textwrap
import types

from scopeguard._compiler.pipeline import translate
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

MODES = ("plain", "hooked", "rewritten")
LOWERED_MODES = MODES[1:]
_numbers = itertools.count()


def dedent(text):
    return textwrap.dedent(text).lstrip("\n")


def lower(text, *, path="sample.py", watch=False, tidy=True, **settings):
    """The `Translation` of some indented text."""
    return translate(Source(dedent(text), path), Settings(**settings), watch=watch, tidy=tidy)


def load(text, mode, *, watch=False, namespace=(), allow_errors=False, **settings):
    """Run text as a new module, compiled as `mode` compiles it. `namespace` presets its globals.

    The module's `__translation__` has the decisions, and is None in plain mode.
    """
    module = types.ModuleType(f"sample_{next(_numbers)}")
    path = module.__file__ = f"{module.__name__}.py"
    text = dedent(text)
    translation = None
    if mode != "plain":
        translation = lower(text, path=path, watch=watch, tidy=mode == "rewritten", **settings)
        assert allow_errors or not translation.errors, translation.errors
    if mode == "rewritten":
        text = translation.text
    code = translation.code() if mode == "hooked" else compile(text, path, "exec")
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    vars(module).update(namespace, __translation__=translation)
    sys.modules[module.__name__] = module
    exec(code, vars(module))
    return module


def python(*arguments, cwd, env=(), **options):
    """Run this interpreter, and capture its output as text unless told otherwise."""
    options = {"capture_output": True, "text": True, "timeout": 180} | options
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | dict(env), check=False, **options)


def scopeguard(*arguments, **options):
    return python("-m", "scopeguard", *arguments, **options)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text), encoding="utf-8")


def run_program(folder, mode, text, *, files=(), env=()):
    """Run text as `app.py`, beside other `files`. A fourth mode, "run", is `scopeguard run`."""
    write_files(folder, {"app.py": text, **dict(files)})
    if mode == "rewritten":
        rewritten = scopeguard("rewrite", ".", cwd=folder)
        assert rewritten.returncode == 0, rewritten.stdout + rewritten.stderr
    if mode == "run":
        return scopeguard("run", "app.py", cwd=folder, env=env)
    hook = "import scopeguard.install; " if mode == "hooked" else ""
    return python("-c", f"{hook}import app", cwd=folder, env=env)
