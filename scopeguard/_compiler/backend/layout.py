"""What `ast` does not say about a module's text: comments, parentheses and indentation."""

import ast
import io
import re
import tokenize
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from scopeguard._compiler.backend.pieces import Copy
from scopeguard._compiler.semantic.module import FORMATTED_STRINGS, Module
from scopeguard._compiler.syntax.source import LINE_END, Span
from scopeguard._compiler.syntax.statements import COMPOUND, COMPREHENSIONS, suites

_BRACKETED = (ast.List, ast.Set, ast.Dict, *COMPREHENSIONS)
_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Tuple, *_BRACKETED)
_REST_OF_LINE = re.compile(r"[ \t\f]*;?[ \t\f]*(#.*)?")
_OPENS_ON_SAME_LINE = re.compile(r"[ \t]*[(\[]")


class Layout:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._source = module.source
        self._lines_inside: dict[ast.expr, set[int]] = {}

    @cached_property
    def indent_step(self) -> str:
        """One level of this file's indentation."""
        for statement in self._module.tree.body:
            for suite in suites(statement)[:1]:
                if self.starts_line(suite[0]) and not isinstance(statement, ast.Match):
                    return self._source.indentation(suite[0].lineno).rpartition("\f")[2]
        return "    "

    def start(self, statement: ast.stmt) -> int:
        """Where a statement begins: for a decorated one, at its first `@`."""
        if decorators := getattr(statement, "decorator_list", None):
            return self.decorator_start(decorators[0])
        return self._source.span(statement).start

    def decorator_start(self, decorator: ast.expr) -> int:
        line = decorator.lineno
        while not self._source.lines[line - 1].lstrip().startswith("@"):
            line -= 1
        return self._code_start(line)

    def first_line(self, node: ast.AST) -> Span:
        start, end = self._source.span(node)
        return Span(start, min(end, self._source.line_end(self._source.line_at(start))))

    def shares_line(self, statement: ast.stmt) -> bool:
        """Whether it follows a colon or stands beside a semicolon."""
        if type(statement) in COMPOUND:
            return False
        suite, place = self._module.home(statement)
        followed = place + 1 < len(suite) and not self.starts_line(suite[place + 1])
        return followed or not self.starts_line(statement)

    def extent(self, statements: Sequence[ast.stmt]) -> Span:
        """Neighbouring statements, with the comments at the end of and inside the last."""
        last = statements[-1]
        holder = last if type(last) in COMPOUND else None
        return Span(self.start(statements[0]), self._end(last, holder))

    def block(self, statements: Sequence[ast.stmt]) -> Copy:
        """Neighbouring statements. At an edge of their suite, the suite's comments come too."""
        first, last = statements[0], statements[-1]
        start, end = self.extent(statements)
        line = self._source.line_at(start)
        suite, _ = self._module.home(first)
        holder = self._module.parent(first)
        if first is suite[0] and self.starts_line(first):
            start = self._code_start(self.first_comment_above(line))
        if last is suite[-1] and not isinstance(holder, ast.Module):
            end = self._end(last, holder.pattern if isinstance(holder, ast.match_case) else holder)
        return Copy(Span(start, end), self._source.indentation(line))

    def first_comment_above(self, line: int) -> int:
        """The first of the comment lines that lead up to `line`, or `line` where there are none."""
        first = line
        for above in range(line - 1, 0, -1):
            text = self._source.lines[above - 1].strip()
            if text and (not text.startswith("#") or self.starts_inside_string(above)):
                break
            first = above if text else first
        return first

    def _end(self, statement: ast.stmt, holder: Any) -> int:
        """The end of a statement's line, or of the comments below that are indented in `holder`."""
        source = self._source
        end = source.span(statement).end
        line = source.line_at(end)
        if not _REST_OF_LINE.fullmatch(source.text, end, source.line_end(line)):
            return end
        if holder is not None:
            outside = len(source.indentation(holder.lineno))
            for below in range(line + 1, len(source.lines) + 1):
                if text := source.lines[below - 1].strip():
                    if not text.startswith("#") or len(source.indentation(below)) <= outside:
                        break
                    line = below
        return source.line_end(line)

    def _code_start(self, line: int) -> int:
        return self._source.line_starts[line - 1] + len(self._source.indentation(line))

    def starts_line(self, statement: ast.stmt) -> bool:
        if type(statement) in COMPOUND:
            return True
        line = statement.lineno
        if self._source.span(statement).start != self._code_start(line):
            return False
        continued = line > 1 and self._source.lines[line - 2].endswith("\\")
        return not continued or line in self.logical_lines

    def needs_parentheses(self, node: ast.expr, *, as_operand: bool) -> bool:
        """Whether its text needs them to stand as an argument or a value, or before a dot."""
        if isinstance(node, ast.Tuple):
            return not self._is_parenthesised(node)
        if isinstance(node, (ast.Yield, ast.YieldFrom, ast.NamedExpr)):
            return True
        return (as_operand and not isinstance(node, _ATOMS)) or not self._holds_its_lines(node)

    def _is_parenthesised(self, node: ast.Tuple) -> bool:
        if not node.elts:
            return True
        whole, first = self._source.span(node), self._source.span(node.elts[0])
        before = self._source.text[whole.start : first.start]
        after = self._source.text[first.end : whole.end].partition(",")[0]
        return "#" not in before + after and before.count("(") > after.count(")")

    def _holds_its_lines(self, node: ast.expr) -> bool:
        """Whether each line break in it is inside its own brackets."""
        while node.lineno != node.end_lineno and not isinstance(node, _BRACKETED):
            if isinstance(node, ast.Attribute) and node.value.end_lineno == node.end_lineno:
                node = node.value
            elif isinstance(node, (ast.Call, ast.Subscript)):
                node = node.func if isinstance(node, ast.Call) else node.value
                if not _OPENS_ON_SAME_LINE.match(self._source.text, self._source.span(node).end):
                    return False
            else:
                return False
        return True

    def starts_inside_string(self, line: int) -> bool:
        """Whether indenting this line would change a string's value."""
        strings = self._long_strings
        index = bisect_right(strings, line - 1, key=lambda string: string.lineno)
        if not index or line > (strings[index - 1].end_lineno or 0):
            return False
        string = strings[index - 1]
        if string not in self._lines_inside:
            self._lines_inside[string] = set(self._continued_lines(string))
        return line in self._lines_inside[string]

    @cached_property
    def _long_strings(self) -> list[ast.expr]:
        module = self._module
        kinds: tuple[type[ast.expr], ...] = (ast.Constant, *FORMATTED_STRINGS)
        long = [
            node
            for kind in kinds
            for node in module.index.by_type.get(kind, ())
            if node.lineno != node.end_lineno and not module.in_formatted_string(node)
        ]
        return sorted(long, key=lambda string: string.lineno)

    def _continued_lines(self, string: ast.expr) -> Iterator[int]:
        """One node may be several literals, and the lines between those are free to move."""
        opened = []
        for token in _tokens(f"({self._source.segment(string)})"):
            name = tokenize.tok_name[token.type]
            if name == "STRING" or name.endswith("STRING_START"):
                opened.append(token.start[0])
            if name == "STRING" or name.endswith("STRING_END"):
                yield from range(string.lineno + opened.pop(), string.lineno + token.end[0])

    @cached_property
    def logical_lines(self) -> set[int]:
        """The lines whose indentation has meaning. Slow, and needed for odd layouts only."""
        lines = set()
        fresh = True
        for token in _tokens(self._source.text):
            if token.type == tokenize.NEWLINE:
                fresh = True
            elif fresh and token.string.strip() and token.type != tokenize.COMMENT:
                lines.add(token.start[0])
                fresh = False
        return lines


def _tokens(text: str) -> Iterator[tokenize.TokenInfo]:
    return tokenize.generate_tokens(io.StringIO(LINE_END.sub("\n", text)).readline)
