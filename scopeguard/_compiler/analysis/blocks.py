"""Counts nested blocks as CPython's compiler does, which refuses more than about twenty."""

import ast
from collections.abc import Iterator, Mapping

from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.statements import DEFINITIONS, LOOPS, TRIES, WITHS, suites

# Of the twenty, a generator's frame and an inlined comprehension may each take one.
MAX_BLOCKS = 18
NO_ROOM = "the rewrite would pass CPython's limit of about 20 nested blocks"

Added = Mapping[ast.stmt, int]  # the blocks that rewrites put around the code in each statement


def blocks_inside(statement: ast.stmt, added: Added) -> int:
    """The deepest nest of blocks that a statement opens. For a `def`, that of its body."""
    deepest = 0
    pending = [(statement, 0)]
    for node, depth in pending:
        if node is statement or not isinstance(node, DEFINITIONS):
            depth += added.get(node, 0)
            for suite, blocks in _opened(node):
                pending.extend((child, depth + blocks) for child in suite)
        deepest = max(deepest, depth)
    return deepest


def blocks_around(module: Module, statement: ast.stmt, added: Added) -> int:
    """How many are open where a statement starts. A `def` starts again from none."""
    depth = 0
    for holder in module.ancestors(statement):
        if isinstance(statement, DEFINITIONS):
            break
        if isinstance(holder, ast.stmt):
            if not isinstance(holder, ast.If):  # which opens none, and `elif`s nest deeply
                home, _ = module.home(statement)
                depth += next(blocks for suite, blocks in _opened(holder) if suite is home)
            depth, statement = depth + added.get(holder, 0), holder
    return depth


def _opened(statement: ast.stmt) -> Iterator[tuple[list[ast.stmt], int]]:
    """Each suite of a statement, with the number of blocks that are open around it."""
    if isinstance(statement, TRIES):
        final = int(bool(statement.finalbody))
        yield statement.body, final + bool(statement.handlers)
        yield from ((handler.body, final + 2) for handler in statement.handlers)
        yield statement.orelse, final
        yield statement.finalbody, 1
    elif isinstance(statement, LOOPS):
        yield statement.body, 1
        yield statement.orelse, 0
    else:
        blocks = len(statement.items) if isinstance(statement, WITHS) else 0
        yield from ((suite, blocks) for suite in suites(statement))
