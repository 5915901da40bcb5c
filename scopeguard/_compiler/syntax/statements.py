"""How statements nest."""

import ast
from collections.abc import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
WITHS = (ast.With, ast.AsyncWith)
TRIES = (ast.Try, ast.TryStar)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
COMPOUND = frozenset({*DEFINITIONS, *LOOPS, *WITHS, *TRIES, ast.If, ast.Match})


def suites(node: ast.AST) -> list[list[ast.stmt]]:
    """The statement lists directly under a node, in source order. Some may be empty."""
    if isinstance(node, (ast.If, *LOOPS)):
        return [node.body, node.orelse]
    if isinstance(node, TRIES):
        handlers = [handler.body for handler in node.handlers]
        return [node.body, *handlers, node.orelse, node.finalbody]
    if isinstance(node, ast.Match):
        return [case.body for case in node.cases]
    if isinstance(node, (ast.Module, ast.ExceptHandler, ast.match_case, *DEFINITIONS, *WITHS)):
        return [node.body]
    return []


def own_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a body at any depth, in source order, short of nested definitions'."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if type(statement) in COMPOUND and not isinstance(statement, DEFINITIONS):
            for suite in reversed(suites(statement)):
                pending.extend(reversed(suite))


def is_docstring(statement: ast.stmt) -> bool:
    """Whether the statement is a docstring, given that it comes first in its body."""
    return (
        isinstance(statement, ast.Expr)
        and isinstance(statement.value, ast.Constant)
        and isinstance(statement.value.value, str)
    )


def is_none(expression: ast.expr | None) -> bool:
    return isinstance(expression, ast.Constant) and expression.value is None
