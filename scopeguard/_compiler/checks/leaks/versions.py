"""Tests that tell Python 2 from Python 3."""

import ast

from scopeguard._compiler.checks.leaks.obligations import is_within, last_name
from scopeguard._compiler.semantic.module import Module

# The operators for which `3 <operator> number` is true.
_HOLDING = {2: (ast.Gt, ast.GtE, ast.NotEq), 3: (ast.Eq, ast.GtE, ast.LtE)}


def is_only_for_python_2(module: Module, node: ast.AST) -> bool:
    choices = (each for each in module.ancestors(node) if isinstance(each, ast.If))
    return any(
        _on_python_3(each.test) is (not is_within(node, each.body[0], each.body[-1]))
        for each in choices
    )


def _on_python_3(test: ast.expr) -> bool | None:
    """The answer to a test of the major version."""
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            return None if (answer := _on_python_3(inner)) is None else not answer
        case ast.Compare(left, [operator], [ast.Constant(int(major))]) if major in _HOLDING:
            if ast.unparse(left).endswith(("version_info[0]", "version_info.major")):
                return type(operator) in _HOLDING[major]
        case ast.Compare(left, [ast.Lt() | ast.GtE() as operator], [ast.Tuple(parts)]):
            numbers = [getattr(each, "value", None) for each in parts]
            if last_name(left) == "version_info" and numbers in ([3], [3, 0]):
                return isinstance(operator, ast.GtE)
    return {"PY2": False, "PY3": True}.get(last_name(test) or "")
