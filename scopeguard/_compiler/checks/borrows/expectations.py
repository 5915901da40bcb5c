"""The statements whose failure the author has foreseen."""

import ast

from scopeguard._compiler.semantic.declarations import manager_of
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.values import rows_of
from scopeguard._compiler.syntax.expressions import last_name
from scopeguard._compiler.syntax.statements import WITHS, own_statements

_BROAD = {"OSError", "IOError", "ValueError", "error", "Exception", "BaseException"}


def expectations(function: Namespace) -> tuple[set[ast.AST], set[ast.AST]]:
    """Those that a test expects to raise, and those that are allowed to fail on input or output."""
    meant: set[ast.AST] = set()
    allowed: set[ast.AST] = set()
    for each in function.statements():
        if isinstance(each, WITHS):
            managers = (manager_of(function, item) for item in each.items)
            calls = (call for call in managers if isinstance(call, ast.Call))
            roles = {
                role for call in calls for row in rows_of(function, call) for role in row.roles
            }
            is_meant, is_allowed = "expects_failure" in roles, "swallows" in roles
        elif isinstance(each, ast.Try):
            is_meant = _fails((each.orelse or each.body)[-1])
            is_allowed = any(map(_carries_on, each.handlers))
        else:
            continue
        if is_meant or is_allowed:
            (meant if is_meant else allowed).update(own_statements(each.body))
    return meant, allowed


def _fails(statement: ast.stmt) -> bool:
    """Whether a test fails on reaching this, so that the code before it is meant to raise."""
    match statement:
        case ast.Assert(ast.Constant(value)):
            return not value
        case ast.Expr(ast.Call(ast.Attribute(attr="fail"))):
            return True
        case ast.Raise(ast.Call(ast.Name("AssertionError")) | ast.Name("AssertionError")):
            return True
    return False


def _carries_on(handler: ast.ExceptHandler) -> bool:
    types = getattr(handler.type, "elts", [handler.type])
    names = {last_name(each) or "Exception" for each in types}
    return bool(names & _BROAD) and not isinstance(handler.body[-1], ast.Raise)
