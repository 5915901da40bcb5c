"""What the form of an expression says about its value."""

import ast

from scopeguard._compiler.semantic.module import FORMATTED_STRINGS

# The calls that an earlier rewrite has put around changes.
CHANGE_MARKS = frozenset(
    {"changing", "changing_by", "changing_item", "changing_part", "changing_via", "rearranging"}
)

_DISPLAYS = (ast.List, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp)
_CONSTRUCTORS = frozenset(
    {"list", "dict", "set", "sorted", "deque", "defaultdict", "OrderedDict", "Counter"}
)
_SCALAR_TYPES = frozenset({"int", "float", "complex", "bool", "str", "bytes"})


def last_name(expression: ast.AST) -> str | None:
    """`b` for both `b` and `a.b`."""
    if isinstance(expression, ast.Name):
        return expression.id
    return expression.attr if isinstance(expression, ast.Attribute) else None


def called_name(expression: ast.AST) -> str | None:
    return last_name(expression.func) if isinstance(expression, ast.Call) else None


def is_new_container(expression: ast.expr | None) -> bool:
    if isinstance(expression, ast.BinOp) and isinstance(expression.op, ast.Mult):
        return isinstance(expression.left, ast.List)
    return isinstance(expression, _DISPLAYS) or (
        isinstance(expression, ast.Call)
        and last_name(expression.func) in _CONSTRUCTORS
        and (isinstance(expression.func, ast.Name) or _is_in_collections(expression.func))
    )


def _is_in_collections(function: ast.expr) -> bool:
    return isinstance(function, ast.Attribute) and last_name(function.value) == "collections"


def is_empty_container(expression: ast.expr) -> bool:
    if isinstance(expression, ast.Call) and is_new_container(expression):
        factories = int(called_name(expression) == "defaultdict")
        return len(expression.args) <= factories and not expression.keywords
    if isinstance(expression, ast.Dict):
        return not expression.keys
    return isinstance(expression, ast.List) and not expression.elts


def is_scalar(expression: ast.expr | None) -> bool:
    """Is it evidently a number or a string?"""
    while isinstance(expression, ast.UnaryOp):
        expression = expression.operand
    if isinstance(expression, ast.Constant):
        return expression.value is not None
    if isinstance(expression, ast.Call):
        return last_name(expression.func) == "len" or is_scalar_type(expression.func)
    return isinstance(expression, FORMATTED_STRINGS)


def is_scalar_type(annotation: ast.expr | None) -> bool:
    return isinstance(annotation, ast.Name) and annotation.id in _SCALAR_TYPES
