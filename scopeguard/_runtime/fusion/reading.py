"""Finds a kernel's operands, and does the part of its work that has only scalars.

None of it runs the user's code, changes anything or warns, so the code as written can repeat it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType, FrameType
from typing import Any

import numpy
from numpy import ndarray

from scopeguard._runtime.fusion._native import is_numeric, plain_attribute
from scopeguard._runtime.fusion.kernel import Declined, Form, Kernel
from scopeguard._runtime.fusion.numpy_loops import CLIP, WHERE, is_elementwise

PENDING: Any = object()  # stands for an array that is still to be computed
FUSED_TYPES = "?bBhHiIlLfdFD"

_IS_FUNCTION = 0x1  # CO_OPTIMIZED
_DTYPES = [numpy.dtype(character) for character in FUSED_TYPES]
_INTEGERS = frozenset({int, *(dtype.type for dtype in _DTYPES if dtype.kind in "iu")})
_REALS = _INTEGERS | {bool, float, numpy.bool_, numpy.float32, numpy.float64}
SCALARS = _REALS | {complex, numpy.complex64, numpy.complex128}
_BOUNDS = _INTEGERS | {type(None)}
_AXIS_INDEXES = _BOUNDS | {slice, type(...)}
_ARRAY_ATTRIBUTES = frozenset({"T", "dtype", "imag", "ndim", "real", "shape", "size"})
_ON_REALS = frozenset(map(id, (float, int, max, min, round, numpy.float32, numpy.float64)))
_CHARACTERS: dict[object, str] = {
    spelling: numpy.dtype(spelling).char
    for dtype in _DTYPES
    for spelling in (dtype.type, dtype.name, dtype.char, dtype.str[1:], bool, int, float, complex)
} | {name: numpy.dtype(name).char for name in ("int", "float", "complex")}


class Reader:
    def __init__(self, kernel: Kernel) -> None:
        nodes = list(enumerate(kernel.nodes))
        self._constants = [node.detail for _, node in nodes if node.form is not Form.ARGUMENT]
        self._argument_count = len(nodes) - len(self._constants)
        self._globals = [(index, node.detail) for index, node in nodes if node.form is Form.GLOBAL]
        self._steps = [
            (index, _READERS[node.form], node.detail, _getter(node.operands))
            for index, node in nodes
            if node.form in _READERS
        ]

    def read(self, arguments: Sequence[object], caller: FrameType) -> list[Any]:
        """The value of each node, or PENDING."""
        namespace = caller.f_globals
        if len(arguments) != self._argument_count or type(namespace) is not dict:
            raise Declined
        if not caller.f_code.co_flags & _IS_FUNCTION and caller.f_locals is not namespace:
            raise Declined  # under `exec` with locals of its own
        values = [*arguments, *self._constants]
        try:
            for index, name in self._globals:
                values[index] = namespace[name] if name in namespace else caller.f_builtins[name]
            for index, reader, detail, get_operands in self._steps:
                values[index] = reader(detail, get_operands(values))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise Declined from error
        return values


def _getter(indexes: tuple[int, ...]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(indexes) > 1:
        return operator.itemgetter(*indexes)
    return operator.itemgetter(slice(indexes[0], indexes[0] + 1) if indexes else slice(0))


def _has_array(operands: Sequence[Any]) -> bool:
    found = False
    for operand in operands:
        if operand is PENDING:
            found = True
        elif is_numeric(operand) and operand.dtype.metadata is None:
            found = found or operand.ndim > 0
        elif type(operand) not in SCALARS:
            raise Declined
    return found


def _attribute(name: str, operands: Sequence[Any]) -> object:
    (owner,) = operands
    if type(owner) is ndarray or type(owner) in SCALARS:
        # The imaginary part of a real array is a new array, which NumPy might reuse.
        if name not in _ARRAY_ATTRIBUTES or (name == "imag" and owner.dtype.kind != "c"):
            raise Declined
        return getattr(owner, name)
    return plain_attribute(owner, name)


def _item(_: None, operands: Sequence[Any]) -> object:
    owner, index = operands
    if type(owner) is ndarray:
        for part in index if type(index) is tuple else (index,):
            if type(part) not in _AXIS_INDEXES:
                raise Declined
            if type(part) is slice:
                _check_bounds((part.start, part.stop, part.step))
    elif type(owner) is dict:
        if type(index) not in (str, int):
            raise Declined
    elif type(owner) not in (tuple, list) or type(index) not in _INTEGERS:
        raise Declined
    return owner[index]


def _check_bounds(bounds: Sequence[Any]) -> None:
    if not _BOUNDS.issuperset(map(type, bounds)):
        raise Declined


def _slice(_: None, operands: Sequence[Any]) -> object:
    return slice(*operands)


def _tuple(_: None, operands: Sequence[Any]) -> object:
    return tuple(operands)


def _dtype(_: None, operands: Sequence[Any]) -> str:
    (spelling,) = operands
    if issubclass(type(spelling), numpy.dtype) and spelling.isnative and spelling.metadata is None:
        spelling = spelling.type
    if type(spelling) not in (str, type):
        raise Declined
    return _CHARACTERS[spelling]


def _operator(function: Callable[..., object], operands: Sequence[Any]) -> object:
    if _has_array(operands):
        return PENDING
    if function is operator.invert and type(operands[0]) is bool:  # warns since Python 3.12
        raise Declined
    return function(*operands)


def _in_place(function: Callable[..., object], operands: Sequence[Any]) -> object:
    if type(operands[0]) is ndarray and not operands[0].ndim:
        raise Declined
    return _operator(function, operands)


def _store(_: None, operands: Sequence[Any]) -> object:
    target, value = operands
    if type(target) is not ndarray or not _has_array((target,)) or value is not PENDING:
        raise Declined
    return PENDING


def _method(name: str, operands: Sequence[Any]) -> object:
    if not _has_array(operands[:1]):
        raise Declined
    if name == "clip":
        _has_array([bound for bound in operands[1:] if bound is not None])
    return PENDING


def _call(_: None, operands: Sequence[Any]) -> object:
    function, *arguments = operands
    if function is CLIP and len(arguments) == 3:
        is_pending = _has_array([each for each in arguments if each is not None])
    elif len(arguments) == _arity(function):
        is_pending = _has_array(arguments)
    elif _is_plain_call(function, arguments):
        is_pending = False
    else:
        raise Declined
    return PENDING if is_pending else function(*arguments)


def _arity(function: Any) -> int | None:
    """Of an elementwise function. One argument more would be its `out`."""
    if is_elementwise(function):
        return int(function.nin)
    return 3 if function is WHERE else 1 if function is abs else None


def _is_plain_call(function: object, arguments: list[Any]) -> bool:
    if function is len:
        return type(arguments[0]) in (ndarray, tuple, list)
    is_from_math = type(function) is BuiltinFunctionType and function.__self__ is math
    return (is_from_math or id(function) in _ON_REALS) and _REALS.issuperset(map(type, arguments))


_READERS: dict[Form, Callable[[Any, Sequence[Any]], object]] = {
    Form.ATTRIBUTE: _attribute,
    Form.ITEM: _item,
    Form.SLICE: _slice,
    Form.TUPLE: _tuple,
    Form.DTYPE: _dtype,
    Form.OPERATOR: _operator,
    Form.IN_PLACE: _in_place,
    Form.STORE: _store,
    Form.METHOD: _method,
    Form.CALL: _call,
}
