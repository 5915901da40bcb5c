"""Carries out a plan on the module's libcst tree: parsed once, transformed once, printed once.

The visit goes from the inside out. Leaving a placeholder, it puts back the user's text with its
edits. Leaving a suite, it applies the edits of that suite's statements.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import libcst as cst

from scopeguard._compiler.backend.code import Code, Slot
from scopeguard._compiler.backend.expressions import EditedExpressions, needs_parentheses, padding
from scopeguard._compiler.backend.plan import Edit, Plan, PlanError
from scopeguard._compiler.backend.printer import FROM_THE_MARGIN, MappingPrinter, Verbatim
from scopeguard._compiler.backend.skeleton import Skeleton
from scopeguard._compiler.backend.source_map import SourceMap
from scopeguard._compiler.backend.templates import LEAVES, Filler, Line, PlainTransformer
from scopeguard._compiler.backend.trimming import Trimmer
from scopeguard._compiler.syntax.source import TextSpan


def transform(plan: Plan) -> SourceMap:
    """Raises `LayoutError` for a module whose layout libcst cannot keep."""
    skeleton = Skeleton(plan)
    transformer = _Transformer(plan, skeleton)
    tree = skeleton.tree.visit(transformer)
    transformer.check_nothing_is_left()
    return MappingPrinter(plan.module.source, skeleton.origins).print(tree)


class _Transformer(PlainTransformer):
    def __init__(self, plan: Plan, skeleton: Skeleton) -> None:
        self._plan = plan
        self._source = plan.module.source
        self._skeleton = skeleton
        self._origins = skeleton.origins
        self._suites = iter(skeleton.suites)
        self._trimmer = Trimmer(self._source, self._origins)

        # What is still to be placed, by the statement that it goes with.
        self._edits: defaultdict[ast.stmt, list[Edit]] = defaultdict(list)  # outermost first
        for edit in sorted(plan.edits, key=lambda edit: (not edit.encloses, -len(edit.statements))):
            self._edits[edit.statements[0]].append(edit)
        self._insertions = dict(plan.insertions)
        self._above: dict[ast.stmt, list[cst.EmptyLine]] = {}
        self._below: dict[ast.stmt, Sequence[cst.EmptyLine]] = {}
        self._nodes: dict[ast.stmt, list[Line]] = {}
        self._finished: dict[ast.stmt, list[Line]] = {}  # each suite, by its first statement

        self._expressions = EditedExpressions(self._source, plan.expression_edits)
        self._open_edits: Counter[ast.expr] = Counter()  # how many of its edits we are inside
        self._unapplied = set(plan.expression_edits)

    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, LEAVES)

    def on_leave(self, original_node: cst.CSTNode, updated_node: Any) -> Any:
        if origin := self._origins.get(original_node):
            self._origins[updated_node] = origin
        match updated_node:
            case cst.Name(lpar=lpar, rpar=rpar) | cst.SimpleString(lpar=lpar, rpar=rpar):
                if span := self._skeleton.masks.get(self._trimmer.tokens(original_node)[0].start):
                    return Verbatim(span, list(self._parts(span)), lpar, rpar)
            case cst.IndentedBlock(body=body, footer=footer):
                block = updated_node.with_changes(body=self._suite(body, footer), footer=())
                return self._evenly_indented(block, self._last_suite.statements[0].lineno)
            case cst.Match(cases=[case, *_]):
                line_number = self._source.line_at(self._trimmer.tokens(case)[0].start)
                return self._evenly_indented(updated_node, line_number)
            case cst.SimpleStatementSuite(body=body, trailing_whitespace=ending):
                line = cst.SimpleStatementLine(body, trailing_whitespace=ending)
                if (lines := self._suite([line], ())) != [line]:
                    return cst.IndentedBlock(lines)  # type: ignore[arg-type]
            case cst.Module(header=header, body=[first, *rest]):
                place = _start_of_first_comment(header)
                first = self._trimmer.changed(first, leading_lines=header[place:])
                lines = self._suite([first, *rest], ())
                return updated_node.with_changes(header=header[:place], body=lines)
        return updated_node

    def check_nothing_is_left(self) -> None:
        left: list[Any] = [*self._unapplied, *self._insertions]
        left += (statement for statement, edits in self._edits.items() if edits)
        if left:
            raise PlanError(f"two rewrites overlap at line {min(node.lineno for node in left)}")

    # Statements

    def _suite(self, nodes: Sequence[Any], footer: Sequence[cst.EmptyLine]) -> list[Line]:
        self._last_suite = next(self._suites)
        suite = self._last_suite.statements
        place = 0
        for node in nodes:
            count = len(node.body) if isinstance(node, cst.SimpleStatementLine) else 1
            self._pair(suite[place : place + count], node)
            place += count
        if any(edit.encloses for each in suite[:2] for edit in self._edits.get(each, ())):
            self._below[suite[-1]], footer = footer, ()
        lines = [*self._run(suite), *footer]
        if all(isinstance(line, cst.EmptyLine) for line in lines):
            lines += self._lines(self._plan.code("pass", suite[0]))
        self._finished[suite[0]] = lines
        return lines

    def _evenly_indented(self, block: cst.CSTNode, line: int) -> cst.CSTNode:
        """Where libcst was not shown the tabs, a block gets them back unless it moves."""
        if not self._skeleton.is_uneven:
            return block
        as_written = FROM_THE_MARGIN + self._source.indentation(line)
        return self._trimmer.changed(block, indent=None if self._last_suite.moves else as_written)

    def _pair(self, statements: list[ast.stmt], node: Any) -> None:
        """Note the node of each statement on a line. To be edited, each needs its own line."""
        if self._skeleton.edited.isdisjoint(statements):
            self._nodes.update((each, []) for each in statements)
            self._nodes[statements[0]] = [node]
            return
        self._above[statements[0]] = list(node.leading_lines)
        if isinstance(node, cst.SimpleStatementLine):
            bare = (self._trimmer.changed(each, semicolon=_NO_SEMICOLON) for each in node.body)
            nodes: list[Any] = [cst.SimpleStatementLine([each]) for each in bare]
            nodes[-1] = nodes[-1].with_changes(trailing_whitespace=node.trailing_whitespace)
        else:
            nodes = [self._trimmer.changed(node, leading_lines=())]
        for statement, each in zip(statements, nodes, strict=True):
            self._nodes[statement] = self._without_removals(statement, each)

    def _without_removals(self, statement: Any, node: Any) -> list[Line]:
        if statement in self._plan.dropped:
            above = self._above.get(statement, [])
            if statement not in self._edits and not any(line.comment for line in above):
                above.clear()
            comment = node.trailing_whitespace.comment
            return [cst.EmptyLine(comment=comment)] if comment else []
        if not (parts := self._plan.removals.get(statement)):
            return [node]
        if isinstance(node, cst.FunctionDef):
            places = [statement.decorator_list.index(part) for part in parts]
            return [self._trimmer.without_decorators(node, places)]
        return self._trimmer.without_aliases(node, [statement.names.index(part) for part in parts])

    def _run(self, statements: Sequence[ast.stmt]) -> list[Line]:
        """Neighbouring statements, with those of their edits that are still to be placed."""
        lines: list[Line] = []
        place = 0
        while place < len(statements):
            first = statements[place]
            edit = self._edits[first].pop(0) if self._edits.get(first) else None
            above = self._above.pop(first, [])
            if edit and edit.encloses:
                blank = list(takewhile(lambda line: not line.comment, above))
                above, self._above[first] = blank, above[len(blank) :]
            else:
                for code in self._insertions.pop(first, ()):
                    lines += self._lines(code)
            lines += above
            lines += self._replacement(edit) if edit else self._nodes.pop(first)
            place += len(edit.statements) if edit else 1
            if place > len(statements):
                raise PlanError(f"two rewrites overlap at line {first.lineno}")
        return [*lines, *self._below.pop(statements[-1], ())]

    def _replacement(self, edit: Edit) -> list[Line]:
        lines = self._lines(edit.code)
        match [self._nodes.pop(each) for each in edit.statements if each in self._nodes]:
            case []:
                return lines
            case [[cst.With() | cst.SimpleStatementLine() as node]]:
                statement = edit.statements[0]
                return self._trimmer.with_header_comments(lines, edit.code, statement, node)
        raise PlanError(f"a rewrite drops the statement at line {edit.statements[0].lineno}")

    def _lines(self, code: Code) -> list[Line]:
        filled = Filler(code, self._lines_for, self._expression_for).fill()
        filled = filled or [(cst.EmptyLine(indent=False), True)]
        self._origins.update((line, code) for line, is_new in filled if is_new)
        return [line for line, _ in filled]

    def _lines_for(self, slot: Slot) -> Sequence[Line]:
        filling: Any = slot.filling
        if isinstance(filling, Code):
            return self._lines(filling)
        if isinstance(filling, ast.expr):
            return [cst.SimpleStatementLine([cst.Expr(self._expression_for(slot, cst.Name("_")))])]
        if isinstance(filling[0], Code):
            return [line for code in filling for line in self._lines(code)]
        return self._finished.get(filling[0]) or self._run(filling)

    # Expressions

    def _expression(self, code: Code) -> cst.BaseExpression:
        line: Any = self._lines(code)[0]
        value: cst.BaseExpression = line.body[0].value.with_changes()
        self._origins[value] = code
        return value

    def _expression_for(self, slot: Slot, hole: cst.Name) -> cst.BaseExpression:
        node: Any = slot.filling
        if isinstance(node, Code):
            value = self._expression(node)
            lpar, rpar = [*hole.lpar, *value.lpar], [*value.rpar, *hole.rpar]
            return self._trimmer.changed(value, lpar=lpar, rpar=rpar) if hole.lpar else value
        span = self._source.span(node)
        parts = list(self._parts(span, node))
        if not hole.lpar and needs_parentheses(self._source, node, slot.style):
            parts = ["(", *parts, ")"]
        return Verbatim(span, parts, hole.lpar, hole.rpar)

    def _parts(
        self, span: TextSpan, whole: ast.expr | None = None
    ) -> Iterator[TextSpan | str | cst.BaseExpression]:
        """The user's text, and the edits in it. `whole` is the expression, for a hole."""
        edits, position = self._plan.expression_edits, span.start
        is_spent = whole is not None and self._open_edits[whole] == len(edits.get(whole, ()))
        for inner, node in self._expressions.outermost(span, but=whole if is_spent else None):
            self._unapplied.discard(node)
            self._open_edits[node] += 1
            replacement = self._expression(edits[node][self._open_edits[node] - 1])
            self._open_edits[node] -= 1
            parent = self._plan.module.parent(node)
            before, after = ("", "") if node is whole else padding(self._source, node, parent)
            yield from filter(None, (TextSpan(position, inner.start), before, replacement, after))
            position = inner.end
        yield TextSpan(position, span.end)


_NO_SEMICOLON = cst.MaybeSentinel.DEFAULT


def _start_of_first_comment(header: Sequence[cst.EmptyLine]) -> int:
    """Where the top of the file ends, and the comment on its first statement begins."""
    place = len(header)
    while place and header[place - 1].comment:
        place -= 1
    return place if place > 1 else len(header)  # higher up, it may be a shebang or a coding line
