"""Parses a module with libcst, as far as the edits need to see into it.

libcst is slow, and lags behind Python's syntax. So it gets a skeleton of the source: the statements
that hold or move with an edit, with all comments, semicolons and indentation around them. Every
other statement, and every expression, is masked by a placeholder of the same length. An offset in
the skeleton is therefore an offset in the source.
"""

import ast
import re
from collections import defaultdict
from typing import NamedTuple

import libcst as cst

from scopeguard._compiler import limits
from scopeguard._compiler.backend.plan import LayoutError, Plan
from scopeguard._compiler.backend.printer import Origins, TokenListener
from scopeguard._compiler.syntax.source import Source, TextSpan
from scopeguard._compiler.syntax.statements import COMPOUND, suites

# libcst misreads a form feed or a backslash ahead of a statement, and a lone carriage return. It is
# shown a blank line in their place, and the printer copies what the source has there.
_LONE_RETURN = re.compile(r"\r(?!\n)")
_FORM_FEED = re.compile(r"(?m)^[ \t\f]*\f")
_BACKSLASH = re.compile(
    r"(?m)^(?<!\\\n)(?<!\\\r\n)([ \t]+)?\\"
    r"(?=\r?\n(?(1)(\1\S|[ \t]*(#|\r?$))))"  # unless it sets another indentation than the next line
)
_INDENTATION = re.compile(r"(?m)^[ \t]+")


class Suite(NamedTuple):
    statements: list[ast.stmt]
    moves: bool  # it is inside a statement that is replaced


class Skeleton:
    def __init__(self, plan: Plan) -> None:
        self._source = plan.module.source
        self._plan = plan
        self._replaced = {each for edit in plan.edits for each in edit.statements}
        self.edited = {*self._replaced, *plan.insertions, *plan.removals}
        self._holders: set[ast.AST] = set()
        for statement in self.edited:
            for holder in plan.module.ancestors(statement):
                if holder in self._holders:
                    break
                self._holders.add(holder)

        self.masks: dict[int, TextSpan] = {}  # by where they start
        self.suites: list[Suite] = []  # those that libcst sees, in the order they end
        self._quoted: set[int] = set()
        self._mask_suite(plan.module.tree.body, moves=False)
        text = self._text()
        self.is_uneven = False
        try:
            self.tree, self.origins = _parse(text, self._source)
        except LayoutError:
            # Python lets a block indented by a tab hold one indented by spaces, and libcst does
            # not. Every such module is also valid with a space for each tab.
            self.is_uneven = True
            text = _INDENTATION.sub(lambda found: found[0].replace("\t", " "), text)
            tree, self.origins = _parse(text, self._source)
            self.tree = tree.with_changes(default_indent="    ")

    def _mask_suite(self, suite: list[ast.stmt], *, moves: bool) -> None:
        for statement in suite:
            is_moved = moves or statement in self._replaced
            if type(statement) not in COMPOUND:
                if statement not in self._plan.removals:
                    self._mask(self._source.span(statement))
            elif is_moved or statement in self._holders:
                self._open(statement, moves=is_moved)
            else:
                self._mask(TextSpan(self._start(statement), self._source.span(statement).end))
        self.suites.append(Suite(suite, moves))

    def _open(self, statement: ast.stmt, *, moves: bool) -> None:
        self._mask_header(statement)
        for suite in filter(None, suites(statement)):
            if self._is_elif(suite[0]):
                self._open(suite[0], moves=moves)
            else:
                self._mask_suite(suite, moves=moves)

    def _is_elif(self, statement: ast.stmt) -> bool:
        start = self._source.span(statement).start
        return isinstance(statement, ast.If) and self._source.text.startswith("elif", start)

    def _start(self, statement: ast.stmt) -> int:
        """`ast` leaves out the decorators."""
        source = self._source
        if not (decorators := getattr(statement, "decorator_list", None)):
            return source.span(statement).start
        line: int = decorators[0].lineno
        while not source.lines[line - 1].lstrip().startswith("@"):
            line -= 1
        return source.line_starts[line - 1] + len(source.indentation(line))

    def _mask_header(self, holder: ast.AST) -> None:
        text = self._source.text
        for node in ast.iter_child_nodes(holder):
            if isinstance(node, ast.stmt):
                continue
            if isinstance(node, ast.ExceptHandler) or not node._attributes:
                self._mask_header(node)
                continue
            start, end = span = self._source.span(node)
            if not (text[start - 1].isalpha() or text[end].isalpha()):
                self._mask(span)
            elif end - start > 1 and not isinstance(getattr(node, "ctx", None), ast.Store):
                self._mask(span)  # as in `in[1, 2]`, where a name would join the keyword
                self._quoted.add(start)
            else:
                self._mask_header(node)

    def _mask(self, span: TextSpan) -> None:
        self.masks[span.start] = span

    def _text(self) -> str:
        text, pieces, position = self._source.text, [], 0
        for start, end in sorted(self.masks.values()):
            length = end - start
            placeholder = f'"{"x" * (length - 2)}"' if start in self._quoted else "x" * length
            pieces += [text[position:start], placeholder]
            position = end
        masked = _LONE_RETURN.sub("\n", "".join(pieces) + text[position:])
        masked = _FORM_FEED.sub(lambda found: found[0][:-1] + "\n", masked)
        return _BACKSLASH.sub(r"\1 ", masked).removesuffix("\n") + "\n"


def _parse(text: str, source: Source) -> tuple[cst.Module, Origins]:
    limits.require_room_for_libcst(text)
    try:
        # libcst loses some of the comments that end a file, but none above a statement.
        tree = cst.parse_module(text + "pass\n")
    except cst.ParserSyntaxError as error:
        cause = error.message.partition("\n")[0]
        raise LayoutError(f"libcst cannot read its layout: {cause}") from error
    tree = tree.with_changes(body=tree.body[:-1], footer=tree.body[-1].leading_lines)
    return tree, _Locator(text, source).locate(tree)


class _Locator(TokenListener):
    """Finds the source's own text for each token of the parsed tree."""

    def __init__(self, text: str, source: Source) -> None:
        super().__init__()
        self._text = text
        self._source = source
        self._position = 0
        self._nodes: list[cst.CSTNode] = []
        self._spans: defaultdict[cst.CSTNode, list[TextSpan]] = defaultdict(list)

    def locate(self, tree: cst.Module) -> Origins:
        self.run(tree)
        if self._position != len(self._text):
            raise self._mismatch()
        return {**self._spans}

    def before_codegen(self, node: cst.CSTNode) -> None:
        self._nodes.append(node)

    def after_codegen(self, node: cst.CSTNode) -> None:
        self._nodes.pop()

    def add_indent_tokens(self) -> None:
        self._advance("".join(self.indent_tokens))

    def add_token(self, value: str) -> None:
        if value:
            start = self._position
            while value == ":" and self._text[self._position] in " \t":  # lost from `except X :`
                self._position += 1
            self._advance(value)
            self._spans[self._nodes[-1]].append(TextSpan(start, self._position))

    def _advance(self, token: str) -> None:
        if not self._text.startswith(token, self._position):
            raise self._mismatch()
        self._position += len(token)

    def _mismatch(self) -> LayoutError:
        line = self._source.line_at(self._position)
        return LayoutError(f"libcst cannot reproduce the layout of line {line}")
