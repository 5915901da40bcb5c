"""Keeps the rewrites of one function, taken together, within CPython's limit on nested blocks."""

import ast
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from scopeguard._compiler.analysis.blocks import MAX_BLOCKS, blocks_inside, opened
from scopeguard._compiler.syntax.statements import DEFINITIONS


class Room:
    def __init__(self, tree: ast.Module) -> None:
        self._tree = tree
        self._added: Counter[ast.stmt] = Counter()  # around all the code in a statement
        self._added_inside: Counter[ast.stmt] = Counter()  # at most, by the statements in it

    def take(self, statement: ast.stmt, blocks: int) -> bool:
        """Put the code in a statement that many blocks deeper, if it fits."""
        if not blocks:
            return True
        nest = list(self._nest(statement))
        depth = 0 if isinstance(statement, DEFINITIONS) else self._places[statement][0]
        depth += sum(self._added[each] for each in nest) + self._added_inside[statement]
        if depth + blocks + blocks_inside(statement) > MAX_BLOCKS:
            return False
        self._added[statement] += blocks
        inside = self._added_inside[statement]
        for each in nest:
            self._added_inside[each] = max(self._added_inside[each], inside)
            inside += self._added[each]
        return True

    def _nest(self, statement: ast.stmt | None) -> Iterator[ast.stmt]:
        """A statement and those around it that can take blocks, as far as its function."""
        while statement:
            yield statement
            statement = None if isinstance(statement, DEFINITIONS) else self._places[statement][1]

    @cached_property
    def _places(self) -> dict[ast.stmt, tuple[int, ast.stmt | None]]:
        """How many of the user's blocks are around each statement, and the next in its nest."""
        places: dict[ast.stmt, tuple[int, ast.stmt | None]]
        places = dict.fromkeys(self._tree.body, (0, None))
        pending = self._tree.body[:]
        for statement in pending:
            depth, holder = places[statement]
            depth = 0 if isinstance(statement, DEFINITIONS) else depth
            holder = holder if isinstance(statement, ast.If) else statement  # `elif`s nest deeply
            for suite, blocks in opened(statement):
                places.update(dict.fromkeys(suite, (depth + blocks, holder)))
                pending += suite
        return places
