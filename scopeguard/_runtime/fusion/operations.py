"""What NumPy would do for one node: which loop it runs, on which dtypes."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy
from numpy import asarray, empty, ndarray, result_type

from scopeguard._runtime.fusion import _native
from scopeguard._runtime.fusion.interruptions import pass_on_interruption
from scopeguard._runtime.fusion.kernel import Declined, Node, NodeForm
from scopeguard._runtime.fusion.numpy_loops import (
    CASTS_BY_VALUE,
    CLIP,
    WHERE,
    find_loop,
    is_elementwise,
    ufunc_named,
)
from scopeguard._runtime.fusion.reading import FUSED_TYPES

CAST = "cast"

_UFUNC_NAMES: dict[object, str] = {
    operator.add: "add",
    operator.sub: "subtract",
    operator.mul: "multiply",
    operator.truediv: "divide",
    operator.floordiv: "floor_divide",
    operator.mod: "remainder",
    operator.and_: "bitwise_and",
    operator.or_: "bitwise_or",
    operator.xor: "bitwise_xor",
    operator.lshift: "left_shift",
    operator.rshift: "right_shift",
    operator.neg: "negative",
    operator.pos: "positive",
    operator.invert: "invert",
    operator.lt: "less",
    operator.le: "less_equal",
    operator.gt: "greater",
    operator.ge: "greater_equal",
    operator.eq: "equal",
    operator.ne: "not_equal",
    abs: "absolute",
}
_COMPARISONS = frozenset({"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"})
_LOGICAL = frozenset({"logical_and", "logical_or", "logical_xor", "logical_not"})
# These have one right answer. For the rest, NumPy picks among loops by the strides, and the loops
# differ in the last bit or in the sign of a zero.
_EXACT_ON_COMPLEX = frozenset({"add", "subtract", "negative", "positive", "conjugate"})
_EXACT_ON_REALS = {
    *_EXACT_ON_COMPLEX,
    *_COMPARISONS,
    *_LOGICAL,
    *("multiply", "divide", "square", "sqrt", "reciprocal", "absolute", "fabs", "sign"),
    *("floor", "ceil", "trunc", "rint", "floor_divide", "remainder", "fmod", "heaviside"),
    *("isnan", "isinf", "isfinite", "signbit", "copysign", "_ones_like"),
    *("radians", "degrees", "deg2rad", "rad2deg"),
}
_LARGEST_EXACT_INTEGER = 2**53
_INTEGER_RANGES = {
    character: (numpy.iinfo(character).min, numpy.iinfo(character).max) for character in "bBhHiIlL"
}


class Operand(NamedTuple):
    node: int
    example: Any  # a scalar, None, or an empty array of the right dtype

    @property
    def is_array(self) -> bool:
        return type(self.example) is ndarray and self.example.ndim > 0


class Operation(NamedTuple):
    name: str  # a ufunc's, "where", or CAST
    loop: "_native.Loop"
    operands: tuple[Operand, ...]
    operand_types: str  # what the loop takes, one character each
    result_type: str
    depends_on_strides: bool = False

    @property
    def is_integer_power(self) -> bool:
        """That loop raises a Python exception for a negative exponent."""
        return self.name == "power" and self.result_type not in "fdFD"


def resolve(node: Node, operands: Sequence[Operand]) -> Operation:
    try:
        operation = _resolve(node, operands)
    except (ArithmeticError, TypeError, ValueError) as error:  # the code as written raises it too
        pass_on_interruption(error)
        raise Declined from error
    if not set(operation.operand_types + operation.result_type) <= set(FUSED_TYPES):
        raise Declined
    return operation


def _resolve(node: Node, operands: Sequence[Operand]) -> Operation:
    function = node.detail
    if node.form is NodeForm.STORE:
        return cast(operands[1], operands[0].example.dtype.char)
    if node.form is NodeForm.METHOD and function == "astype":
        return cast(operands[0], operands[1].example)
    if node.form is NodeForm.CALL:
        function, operands = operands[0].example, operands[1:]
    if function is CLIP or node.form is NodeForm.METHOD:
        return _clip(*operands)
    if function is WHERE:
        return _where(*operands)
    if is_elementwise(function):
        return _ufunc(function, operands)
    if function is operator.pow:
        operation = _power(as_written(node), *operands)
    else:
        operation = _ufunc(ufunc_named(_UFUNC_NAMES[function]), operands)
    if operation.result_type == "b" and operands[0].is_array and operands[0].example.dtype == bool:
        raise Declined  # some versions fail here, as they try to reuse the array of bools
    return operation


def as_written(node: Node) -> Callable[..., Any]:
    """A function of the node's operands, with which NumPy itself does the work."""
    if node.form is NodeForm.CALL:
        return operator.call
    if node.form is NodeForm.METHOD:
        return getattr(ndarray, node.detail)  # type: ignore[no-any-return]
    if node.form is NodeForm.IN_PLACE:
        return getattr(operator, f"i{node.detail.__name__.rstrip('_')}")  # type: ignore[no-any-return]
    return node.detail  # type: ignore[no-any-return]


def cast_loop(source: str, target: str) -> "_native.Loop":
    loop = _native.cast_loop(source, target)
    if loop is None:
        raise Declined
    return loop


def cast(operand: Operand, target: str) -> Operation:
    source = operand.example.dtype.char
    return Operation(CAST, cast_loop(source, target), (operand,), source, target)


def _clip(array: Operand, lowest: Operand, highest: Operand) -> Operation:
    if not array.is_array:
        raise Declined  # `clip` would make an array of the scalar, which is then no longer weak
    if lowest.example is None:
        return _ufunc(ufunc_named("minimum"), (array, highest))
    if highest.example is None:
        return _ufunc(ufunc_named("maximum"), (array, lowest))
    return _ufunc(ufunc_named("clip"), (array, lowest, highest))


def _where(*operands: Operand) -> Operation:
    dtype = WHERE(*(operand.example for operand in operands)).dtype
    loop = _native.where_loop(dtype.itemsize)
    if loop is None:
        raise Declined
    return Operation("where", loop, operands, "?" + 2 * dtype.char, dtype.char)


class _Witness(ndarray):
    """Reports the ufunc that an operator calls, in place of calling it."""

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        return ufunc, inputs


def _power(function: Callable[..., Any], base: Operand, exponent: Operand) -> Operation:
    """`**` turns some exponents into `square`, `sqrt` and others. Which ones varies by version."""
    if not base.is_array or exponent.is_array:
        return _ufunc(ufunc_named("power"), (base, exponent))
    if type(exponent.example) is numpy.bool_:  # NumPy 1 warns of it
        raise Declined
    witness = base.example.view(_Witness)
    ufunc, inputs = function(witness, exponent.example)
    if inputs[0] is not witness:
        raise Declined
    return _ufunc(ufunc, (base, exponent)[: len(inputs)])


def _ufunc(ufunc: Any, operands: Sequence[Operand]) -> Operation:
    name, examples = ufunc.__name__, [operand.example for operand in operands]
    expected = ufunc(*examples).dtype
    found = find_loop(ufunc, tuple(_type_for(name, operand, examples) for operand in operands))
    *operand_types, result = (dtype.char for dtype in found.dtypes)
    if result != expected.char:
        raise Declined
    kinds = {dtype.kind for dtype in found.dtypes}
    exact = _EXACT_ON_COMPLEX if "c" in kinds else _EXACT_ON_REALS
    depends = bool(kinds & {"f", "c"}) and name not in exact
    return Operation(name, found.loop, tuple(operands), "".join(operand_types), result, depends)


def _type_for(name: str, operand: Operand, examples: list[Any]) -> str | type:
    example = operand.example
    if operand.is_array:
        return str(example.dtype.char)
    own = asarray(example).dtype
    if name in _LOGICAL and own.kind != "b":
        raise Declined  # whether a tiny number counts as true depends on the dtype that it is given
    if CASTS_BY_VALUE or (name in _COMPARISONS and type(example) is int):
        return result_type(*examples).char
    return type(example) if type(example) in (int, float, complex) else own.char


def example_of(character: str) -> Any:
    return empty(0, character)


def scalar_as(value: Any, character: str) -> Any:
    """What the evaluator takes for a scalar operand: a float or an array with no axes."""
    if character == "d" and (
        isinstance(value, float) or (type(value) is int and abs(value) < 2**31)
    ):
        return float(value)
    array = asarray(value)
    if array.dtype.kind not in "fc" and character != "?":
        # Beyond these limits NumPy wraps, raises or rounds twice, by version and by operation.
        if character in "fdFD":
            lowest, highest = -_LARGEST_EXACT_INTEGER, _LARGEST_EXACT_INTEGER
        else:
            lowest, highest = _INTEGER_RANGES[character]
        if not lowest <= int(value) <= highest:
            raise Declined
    return array.astype(character)
