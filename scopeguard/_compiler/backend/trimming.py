"""Takes parts out of libcst statements, and keeps the comments that were in them."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import libcst as cst

from scopeguard._compiler.backend.code import Code
from scopeguard._compiler.backend.printer import Origins
from scopeguard._compiler.backend.templates import Line
from scopeguard._compiler.syntax.source import Source, TextSpan
from scopeguard._compiler.syntax.tokens import comments_in

Node = TypeVar("Node", bound=cst.CSTNode)


class Trimmer:
    def __init__(self, source: Source, origins: Origins) -> None:
        self._source = source
        self._origins = origins

    def changed(self, node: Node, **changes: object) -> Node:
        """`with_changes`, for a node that is to keep its origin."""
        result = node.with_changes(**changes)
        if node in self._origins:
            self._origins[result] = self._origins[node]
        return result

    def tokens(self, node: cst.CSTNode) -> list[TextSpan]:
        """Of a node of the user's."""
        spans = self._origins[node]
        assert isinstance(spans, list)
        return spans

    def with_header_comments(
        self,
        lines: list[Line],
        code: Code,
        statement: ast.stmt,
        node: cst.With | cst.SimpleStatementLine,
    ) -> list[Line]:
        """The lines that replace a `with` or a simple statement, and the comments that they lack.

        The last stays at the end of the first line, where `# noqa` and its like still work.
        """
        source = self._source
        if isinstance(node, cst.SimpleStatementLine):
            end, last = source.span(statement).end, node.trailing_whitespace.comment
        else:
            end = self.tokens(node)[-1].end
            last = node.body.header.comment if isinstance(node.body, cst.IndentedBlock) else None
        if last:
            end = self.tokens(last)[0].end
        kept = [source.span(each) for each in code.originals()]
        comments = [
            comment
            for comment in comments_in(source, TextSpan(source.span(statement).start, end))
            if not any(span.start <= comment.start < span.end for span in kept)
        ]
        if not comments:
            return lines
        first: Any = lines[0]
        ending = cst.TrailingWhitespace(cst.SimpleWhitespace("  "), self._comment(comments.pop()))
        if isinstance(first, cst.SimpleStatementLine):
            first = self.changed(first, trailing_whitespace=ending)
        else:
            first = self.changed(first, body=first.body.with_changes(header=ending))
        return [*self._lines_of(comments), first, *lines[1:]]

    def without_decorators(self, node: cst.FunctionDef, places: Sequence[int]) -> cst.FunctionDef:
        kept, orphans = [], list[cst.EmptyLine]()
        for place, decorator in enumerate(node.decorators):
            orphans += decorator.leading_lines
            if place in places:
                end = self.tokens(decorator.trailing_whitespace.newline)[0].start
                span = TextSpan(self.tokens(decorator)[0].end, end)
                orphans += self._lines_of(comments_in(self._source, span))
            else:
                kept.append(self.changed(decorator, leading_lines=orphans))
                orphans = []
        below = [*orphans, *node.lines_after_decorators]
        return self.changed(node, decorators=kept, lines_after_decorators=below)

    def without_aliases(self, line: cst.SimpleStatementLine, places: Sequence[int]) -> list[Line]:
        """What is left of a line that holds one import."""
        node: Any = line.body[0]
        names = [alias for place, alias in enumerate(node.names) if place not in places]
        if names and names[-1] is not node.names[-1]:
            comma, last = names[-1].comma, node.names[-1].comma
            if any(_comments(comma)):  # it stays, and now leads to the closing parenthesis
                closing = comma.whitespace_after.with_changes(last_line=cst.SimpleWhitespace(""))
                last = self.changed(comma, whitespace_after=closing)
            names[-1] = self.changed(names[-1], comma=last)
        left = [line.with_changes(body=[self.changed(node, names=names)])] if names else []
        survivors = {comment for each in left for comment in _comments(each)}
        orphans = (comment for comment in _comments(line) if comment not in survivors)
        return [*(cst.EmptyLine(comment=comment) for comment in orphans), *left]

    def _lines_of(self, comments: Iterable[TextSpan]) -> list[cst.EmptyLine]:
        return [cst.EmptyLine(comment=self._comment(span)) for span in comments]

    def _comment(self, span: TextSpan) -> cst.Comment:
        comment = cst.Comment(self._source.text[span.start : span.end])
        self._origins[comment] = [span]
        return comment


def _comments(node: cst.CSTNode) -> Iterator[cst.Comment]:
    if isinstance(node, cst.Comment):
        yield node
    for child in node.children:
        yield from _comments(child)
