"""The operations that cannot fail on any values of some exact types, and the types they give."""

import ast
from collections.abc import Callable
from itertools import product
from types import NoneType

# The exact types that a value may have. `object` stands for any type that is not known.
Scalars = frozenset[type]

UNKNOWN: Scalars = frozenset({object})
BOOL: Scalars = frozenset({bool})
INT: Scalars = frozenset({int})
NONE: Scalars = frozenset({NoneType})

_SCALARS = frozenset({bool, int, float, str, NoneType})
_INTEGERS = frozenset({bool, int})
_NUMBERS = frozenset({bool, int, float})
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult)
_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor)


def of_constant(value: object) -> Scalars:
    return frozenset({type(value)}) if type(value) in _SCALARS else UNKNOWN


def are_known(types: Scalars) -> bool:
    return types <= _SCALARS


def describe(types: Scalars) -> str:
    if not are_known(types):
        return "a value of unknown type"
    return " or ".join(sorted("None" if each is NoneType else each.__name__ for each in types))


def unary(operator: ast.unaryop, operand: Scalars) -> Scalars | None:
    """The types of the result, or None where the operation may raise."""
    if isinstance(operator, ast.Not):
        return BOOL if are_known(operand) else None
    if isinstance(operator, ast.Invert):
        return INT if operand == INT else None  # on a bool it warns
    if operand <= _NUMBERS:
        return frozenset(int if each is bool else each for each in operand)
    return None


def binary(operator: ast.operator | ast.cmpop, left: Scalars, right: Scalars) -> Scalars | None:
    """The types of the result, or None where the operation may raise."""
    if isinstance(operator, (ast.Is, ast.IsNot)):
        return BOOL
    rule: Callable[[ast.AST, set[type]], type | None]
    rule = _compared if isinstance(operator, ast.cmpop) else _computed
    results = [rule(operator, set(pair)) for pair in product(left, right)]
    return None if None in results else frozenset(filter(None, results))


def _computed(operator: ast.AST, operands: set[type]) -> type | None:
    if operands <= _INTEGERS and isinstance(operator, _ARITHMETIC + _BITWISE):
        return bool if operands == BOOL and isinstance(operator, _BITWISE) else int
    if operands == {float} and isinstance(operator, _ARITHMETIC):
        return float  # an int beside a float can be too large to convert
    if operands == {str} and isinstance(operator, ast.Add):
        return str
    return None


def _compared(operator: ast.AST, operands: set[type]) -> type | None:
    if isinstance(operator, (ast.Eq, ast.NotEq)):
        is_total = operands <= _SCALARS
    elif isinstance(operator, (ast.In, ast.NotIn)):
        is_total = operands == {str}
    else:
        is_total = operands <= _NUMBERS or operands == {str}
    return bool if is_total else None
