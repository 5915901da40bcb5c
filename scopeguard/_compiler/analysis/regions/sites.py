"""Finds each use of `region`, and says what keeps a decorated function from being inlined."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.analysis.variables import is_certainly
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.syntax.expressions import constant, own_nodes
from scopeguard._compiler.syntax.statements import FUNCTIONS, is_docstring

MARKER = "scopeguard.region"


class RegionSite(NamedTuple):
    marker: ast.expr  # `region`, `region()` or `region(threads=4)`
    statement: Function | ast.With | None  # None where it is called like any other function
    is_certain: bool  # every binding of the name is scopeguard's

    @property
    def has_options(self) -> bool:
        """Only the marker as written applies them."""
        return bool(getattr(self.marker, "keywords", None))


def find_sites(module: Module) -> Iterator[RegionSite]:
    """In source order."""
    if not module.may_name(MARKER):
        return
    for node in module.nodes(ast.Call, *FUNCTIONS):
        if isinstance(node, ast.Call):
            if module.may_be(node.func, MARKER):
                is_certain = module.qualified(node.func) == MARKER
                yield RegionSite(node, _statement_opened_by(module, node), is_certain)
        elif isinstance(node, FUNCTIONS):
            for decorator in node.decorator_list:
                if module.may_be(decorator, MARKER):
                    yield RegionSite(decorator, node, module.qualified(decorator) == MARKER)


def _statement_opened_by(module: Module, call: ast.Call) -> Function | ast.With | None:
    parent = module.parent(call)
    if call.args:
        return None
    if isinstance(parent, FUNCTIONS) and call in parent.decorator_list:
        return parent
    if isinstance(parent, ast.withitem) and isinstance(block := module.parent(parent), ast.With):
        return block
    return None


def first_yield(body: list[ast.stmt]) -> ast.AST | None:
    return next((n for n in own_nodes(body) if isinstance(n, ast.Yield | ast.YieldFrom)), None)


def is_resumable(function: Function) -> bool:
    return isinstance(function, ast.AsyncFunctionDef) or first_yield(function.body) is not None


def working_body(function: Function) -> list[ast.stmt]:
    return function.body[1:] if is_docstring(function.body[0]) else function.body


def covered_decorators(module: Module, function: Function, marker: ast.expr) -> list[ast.expr]:
    """The decorators whose code runs inside the region."""
    below = function.decorator_list[function.decorator_list.index(marker) + 1 :]
    return [each for each in below if not is_certainly(module, each, "transparent")]


def why_wrapper_stays(module: Module, function: Function, marker: ast.expr) -> str | None:
    others = [each for each in function.decorator_list if each is not marker]
    if getattr(marker, "keywords", None):
        return "the wrapper applies its options"
    if is_resumable(function):
        return "the wrapper opens a generation for each resumption"
    if any(module.may_be(getattr(each, "func", each), MARKER) for each in others):
        return "the function has more than one `@region`"
    if covered_decorators(module, function, marker):
        return "the region covers the decorator below it too"
    if all(_does_nothing(statement) for statement in working_body(function)):
        return "the function is a stub"
    return None


def _does_nothing(statement: ast.stmt) -> bool:
    """A type checker excuses such a body from returning a value, but not inside a `try`."""
    return isinstance(statement, ast.Expr) and constant(statement.value) is Ellipsis
