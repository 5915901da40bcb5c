"""The hook's short cut through the tree must give what the text gives."""

import ast
import importlib.util

import pytest

from scopeguard._compiler.pipeline import translate
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

AWKWARD = """\
'''Docstring.'''
from __future__ import annotations
from collections import deque
def work(a, b, _sg, *rest):
    for x in a, b: a.pop().pop()
    for x in (yield): a[x][x] = b.c.pop(x for x in a)
    for x in *a, *b: a -= b.pop()
    for x in(n := a.pop()): a.b |= {é for é in a if a.pop(é)}
    heappush(a.pop(), [x for x in
        a.pop()])
"""


def sources():
    yield pytest.param(Source(AWKWARD), id="awkward")
    for name in ("collections", "difflib", "graphlib", "heapq", "pickle"):
        yield pytest.param(Source.read(importlib.util.find_spec(name).origin), id=name)


def places(tree):
    in_strings = {
        inner
        for node in ast.walk(tree)
        if isinstance(node, ast.JoinedStr)
        for inner in ast.walk(node)
    }
    nodes = (node for node in ast.walk(tree) if node._attributes and node not in in_strings)
    return [(type(node), node.lineno) for node in nodes]


@pytest.mark.parametrize("source", list(sources()))
def test_the_tree_is_the_one_that_the_text_gives(source):
    text, short = (
        translate(source, Settings(), watch=True, tree_only=how) for how in (False, True)
    )
    assert text.changed and not short.changed
    expected, actual = text.tree(), short.tree()
    whole, part = "from scopeguard import rt", "from scopeguard._runtime.watching import generated"
    assert ast.unparse(actual) == ast.unparse(expected).replace(whole, part)
    assert places(actual) == places(expected)
    assert sorted(short.decisions, key=lambda each: each.location) == text.decisions
