"""Counts nested blocks as CPython's compiler does, which refuses more than about twenty."""

import ast
from collections.abc import Iterator

from scopeguard._compiler.syntax.statements import DEFINITIONS, LOOPS, TRIES, WITHS, suites

# Of the twenty, a generator's frame and an inlined comprehension may each take one.
MAX_BLOCKS = 18


def blocks_inside(statement: ast.stmt) -> int:
    """The deepest nest of blocks that a statement opens. For a `def`, that of its body."""
    deepest = 0
    pending = [(statement, 0)]
    for node, depth in pending:
        deepest = max(deepest, depth)
        if node is statement or not isinstance(node, DEFINITIONS):
            for suite, blocks in opened(node):
                pending.extend((child, depth + blocks) for child in suite)
    return deepest


def opened(statement: ast.stmt) -> Iterator[tuple[list[ast.stmt], int]]:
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
