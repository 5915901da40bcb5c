"""Which of the edited expressions a piece of the user's text holds, and how it is bracketed."""

import ast
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from scopeguard._compiler.syntax.source import LINE_END, Source, TextSpan


class EditedExpressions:
    def __init__(self, source: Source, nodes: Iterable[ast.expr]) -> None:
        found = ((source.span(node), node) for node in nodes)
        self._found = sorted(found, key=lambda each: (each[0].start, -each[0].end))
        self._starts = [span.start for span, _ in self._found]

    def outermost(
        self, span: TextSpan, *, but: ast.expr | None
    ) -> Iterator[tuple[TextSpan, ast.expr]]:
        index = bisect_left(self._starts, span.start)
        while index < len(self._starts) and self._starts[index] < span.end:
            inner, node = self._found[index]
            index += 1
            if inner.end <= span.end and node is not but:
                yield inner, node
                index = bisect_left(self._starts, inner.end, index)


def padding(
    source: Source, node: ast.expr, parent: ast.AST
) -> tuple[TextSpan | str, TextSpan | str]:
    """What goes before and after an expression's replacement, where it stood."""
    start, end = source.span(node)
    is_argument = isinstance(node, ast.GeneratorExp) and isinstance(parent, ast.Call)
    if is_argument and source.span(parent).end == end:  # it shares the call's parentheses
        return TextSpan(start, start + 1), TextSpan(end - 1, end)
    before, after = source.text[start - 1 : start], source.text[end : end + 1]
    return " " * before.isalpha(), " " * after.isalpha()  # as in `in[1, 2]`


def needs_parentheses(source: Source, node: ast.expr, style: str) -> bool:
    """For a hole of this style: see `Plan.code`."""
    if style == "bare":
        return False
    is_loose = isinstance(node, ast.NamedExpr) or node.lineno != node.end_lineno
    at_risk = (
        style == "operand"
        or isinstance(node, (ast.Tuple, ast.Yield, ast.YieldFrom))
        or (is_loose and style != "argument")
    )
    return at_risk and not _is_primary(source.segment(node))


def _is_primary(text: str) -> bool:
    """Whether it can stand before a dot, which takes one line or brackets of its own."""
    try:
        probe = ast.parse(LINE_END.sub("\n", text) + ".x", mode="eval")
    except SyntaxError:
        return False
    return isinstance(probe.body, ast.Attribute)
