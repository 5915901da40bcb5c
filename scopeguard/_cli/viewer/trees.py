"""A syntax tree as text, which knows where each statement of the source went."""

import ast
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._compiler.syntax.statements import suites

_MARK = "\x01"  # no dump holds one, since repr() spells it out


class TreeDump:
    def __init__(self, source: Source, width: int) -> None:
        """It fits `width` columns where it can."""
        import astor  # only this view needs it

        with warnings.catch_warnings(action="ignore"):  # Python gives them when the code runs
            tree = source.parse()
        try:
            statements = list(_statements(tree))
            for statement in statements:
                statement.__class__ = _marked(type(statement).__name__)
            dump = astor.dump_tree(tree, indentation="  ", maxline=width, maxmerged=0)
        except (RecursionError, ValueError) as error:  # the latter for an integer too long to print
            raise SourceError(source.path, f"cannot print its syntax tree: {error}") from error
        self.source = Source(dump.replace(_MARK, ""), source.path)
        self._starts = [_first_line(statement) for statement in statements]
        lines = enumerate(dump.split("\n"), 1)
        self._places = [number for number, line in lines for _ in range(line.count(_MARK))]

    def line_for(self, source_line: int) -> int:
        """The line of the dump that opens the last statement to begin by that line."""
        begun = bisect_right(self._starts, source_line)
        return self._places[begun - 1] if begun else 1


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    for suite in suites(node):
        for statement in suite:
            yield statement
            yield from _statements(statement)


def _first_line(statement: ast.stmt) -> int:
    return min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))


@cache
def _marked(kind: str) -> type[ast.stmt]:
    """astor prints a node by the name of its class, so that is where the mark can go."""
    return type(_MARK + kind, (getattr(ast, kind),), {})
