"""Finds what to fuse in a module, and what stops the rest."""

import ast
from collections.abc import Iterator, Sequence, Set
from itertools import groupby
from typing import NamedTuple

from scopeguard._compiler.analysis.fusion.expressions import Expressions, Hindrance
from scopeguard._compiler.analysis.fusion.runs import LEAST_WORK, Member, Runs
from scopeguard._compiler.analysis.fusion.variables import Variables
from scopeguard._compiler.analysis.regions.sites import find_sites
from scopeguard._compiler.semantic.bindings import Scope
from scopeguard._compiler.semantic.module import FORMATTED_STRINGS, Module
from scopeguard._compiler.syntax.statements import COMPREHENSIONS, DEFINITIONS, FUNCTIONS, suites

_GATE = "scopeguard.rt.fuse"
_CLOSED = (*FORMATTED_STRINGS, *COMPREHENSIONS, ast.Lambda)


class FusedExpression(NamedTuple):
    node: ast.expr
    work: int


class Findings:
    """Of one function, or of the module's own statements."""

    def __init__(self, module: Module, scope: Scope, edited: Set[ast.AST]) -> None:
        self._module, self._edited = module, edited
        self.variables = Variables(module, scope)
        self._expressions = Expressions(module, self.variables)
        self._runs = Runs(self.variables, self._expressions)
        self.runs: list[list[Member]] = []
        self.expressions: list[FusedExpression] = []
        self.stopped: list[tuple[ast.expr, Hindrance]] = []

    def search(self, suite: Sequence[ast.stmt]) -> None:
        taken: set[ast.stmt] = set()
        for is_free, neighbours in groupby(suite, lambda each: each not in self._edited):
            runs = list(self._runs.among(list(neighbours))) if is_free else []
            self.runs += runs
            taken.update(member.statement for run in runs for member in run)
        for statement in suite:
            if (
                statement in taken
                or isinstance(statement, DEFINITIONS)
                or self._is_fused(statement)
            ):
                continue
            for expression in _evaluated_once(statement):
                self._search_expression(expression, statement)
            for inner in suites(statement):
                self.search(inner)

    def _search_expression(
        self, node: ast.expr, statement: ast.stmt, is_told: bool = False
    ) -> None:
        if self._is_fused(node):
            return
        if isinstance(node, _CLOSED):
            return self._report_inside(node)
        work = 0 if self._is_wanted_as_scalar(node) else self._expressions.work(node)
        if work >= LEAST_WORK and node not in self._edited:
            obstacle = self._expressions.obstacle(node, statement)
            if obstacle is None:
                self.expressions.append(FusedExpression(node, work))
                return
            if not is_told:
                self.stopped.append((node, obstacle))
        for child in ast.iter_child_nodes(node):
            child = child.value if isinstance(child, ast.keyword) else child
            if isinstance(child, ast.expr):
                self._search_expression(child, statement, is_told=work >= LEAST_WORK)

    def _report_inside(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr) or self._expressions.work(child) < LEAST_WORK:
                self._report_inside(child)
            elif not self._is_wanted_as_scalar(child):
                reason = "is inside a comprehension, a lambda or an f-string"
                self.stopped.append((child, Hindrance(child, reason, "move it to a statement")))

    def _is_wanted_as_scalar(self, node: ast.expr) -> bool:
        """A large array has no truth value, and is no bound of a slice or a range."""
        parent = self._module.parent(node)
        while self._expressions.is_operation(parent) and isinstance(parent, ast.expr):
            node, parent = parent, self._module.parent(parent)
        if isinstance(parent, ast.Call):
            return self._expressions.wants_scalars(parent)
        if isinstance(parent, ast.BoolOp):
            return node is not parent.values[-1] or self._is_wanted_as_scalar(parent)
        return isinstance(parent, ast.Slice | ast.UnaryOp) or node is getattr(parent, "test", None)

    def _is_fused(self, node: ast.AST) -> bool:
        """Whether it is the output of an earlier rewrite."""
        return isinstance(node, ast.If | ast.IfExp) and any(
            isinstance(each, ast.Call) and self._module.qualified(each.func) == _GATE
            for each in ast.walk(node.test)
        )


def _evaluated_once(statement: ast.stmt) -> Iterator[ast.expr]:
    """The expressions on a statement's own line that are worth a look. Not a `while`'s test."""
    if not isinstance(statement, ast.While | ast.Raise | ast.Assert):
        for field in ("value", "test", "iter"):
            is_alias = type(statement).__name__ == "TypeAlias"  # new in 3.12, and evaluated later
            if (found := getattr(statement, field, None)) and not is_alias:
                yield found


def bodies_in_regions(module: Module, *, everywhere: bool) -> dict[Scope, list[list[ast.stmt]]]:
    """For each scope, its outermost suites that are written inside a region."""
    sites = find_sites(module) if "scopeguard" in module.imported_packages else ()
    marked = {site.statement for site in sites if site.statement}
    found: dict[Scope, list[list[ast.stmt]]] = {}
    for node in module.nodes(*FUNCTIONS, ast.With):
        enclosing = [each for each in module.ancestors(node) if each in marked]
        if isinstance(node, FUNCTIONS):
            if everywhere or enclosing or node in marked:
                found[module.scopes[node]] = [node.body]
        elif node in marked and not enclosing:
            scope = module.scope_of(node)
            if not scope.is_class and not (everywhere and scope.parent):
                found.setdefault(scope, []).append(node.body)
    return found
