"""What the resolver says of names, values and calls."""

import ast

import pytest

from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.control import graph_of
from scopeguard._compiler.semantic.graph import EdgeKind
from scopeguard._compiler.semantic.imports import ProjectImporter
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, namespace_of
from scopeguard._compiler.semantic.values import types_of
from scopeguard._compiler.syntax.source import Source

HEAD = """\
import argparse, contextlib, gzip, os, pathlib, socket, sys, tempfile, typing, unittest
from typing import NoReturn, Optional
"""


def asked(text, path="/nowhere/app.py"):
    """The types of the argument of `ask`, by name."""
    module = Module(Source(HEAD + text, str(path)), project=ProjectImporter([]))
    (call,) = (each for each in module.nodes(ast.Call) if ast.unparse(each.func) == "ask")
    found = types_of(namespace_of(module, call), call.args[0])
    named = (each.node if isinstance(each, Namespace) else each for each in found)
    return {each.name if isinstance(each, Kind | ast.ClassDef) else each for each in named}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a = open(p); b = a; ask(b)", "io.file"),
        ("a = None\nif p: a = open(p)\nask(a)", "io.file"),
        ("with tempfile.TemporaryDirectory() as d: ask(d)", "folder"),
        ("fd, name = tempfile.mkstemp(); ask(fd)", "os.descriptor"),
        ("def f(s: 'Optional[socket.socket]'): c, _ = s.accept(); ask(c)", "socket.socket"),
        ("def f(p: pathlib.Path): ask((p / 'a').open())", "io.file"),
        ("ask(tempfile.NamedTemporaryFile(delete=False))", "tempfile.kept_file"),
        ("ask(tempfile.NamedTemporaryFile(delete=True))", "tempfile.file"),
        ("o = gzip.open if p else open; ask(o(p))", "io.file"),
        ("class A:\n def __init__(s): s.f = open(p)\n def m(s): ask(s.f)", "io.file"),
        ("class A: pass\ndef make(): return A()\nask(make())", "A"),
        ("class A: pass\ndef make() -> A | None: return g()\nask(make())", "A"),
        ("@contextlib.contextmanager\ndef m(): yield open(p)\nwith m() as f: ask(f)", "io.file"),
        ("Rows = list[int]\ndef f(rows: Rows): ask(rows)", "builtins.list"),
        ("def f(*files: typing.IO): ask(files)", None),
        ("def f(): return f()\nask(f())", None),
    ],
)
def test_one_type(text, expected):
    assert asked(text) == {expected}


def test_every_candidate_is_given():
    assert asked("a = []\na = open(p) if p else g\nask(a)") == {"builtins.list", "io.file", None}


def test_other_modules_are_followed(tmp_path):
    (tmp_path / "store.py").write_text("def connect(p):\n    return open(p)\n")
    assert asked("import store\nask(store.connect(p))", tmp_path / "app.py") == {"io.file"}


@pytest.mark.parametrize(
    ("text", "stops"),
    [
        ("def f(): sys.exit(1)", True),
        ("def die() -> NoReturn: g()\ndef f(): die()", True),
        ("def die(): g(); raise Oops\ndef quit(): die()\ndef f(): quit()", True),
        ("def f(p: argparse.ArgumentParser): p.error('no')", True),
        ("class T(unittest.TestCase):\n def f(self): self.fail()", True),
        ("def die():\n if a: return\n raise Oops\ndef f(): die()", False),
        ("def die():\n yield\n raise Oops\ndef f(): die()", False),
        ("class A:\n def m(self): raise NotImplementedError\n def f(self): self.m()", False),
    ],
)
def test_calls_that_never_return(text, stops):
    module = Module(Source(HEAD + text))
    (function,) = (each for each in module.nodes(ast.FunctionDef) if each.name == "f")
    (step,) = graph_of(module, function).steps_of(function.body[0])
    assert [edge.remote for edge in step.edges if edge.kind is EdgeKind.NEXT] == [stops]


def test_a_long_chain_of_methods_is_resolved_at_once():
    assert asked("ask(query" + ".where()" * 60 + ")") == {None}
