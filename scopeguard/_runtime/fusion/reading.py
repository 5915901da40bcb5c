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

from scopeguard._runtime.fusion import _native
from scopeguard._runtime.fusion.interruptions import pass_on_interruption
from scopeguard._runtime.fusion.kernel import Declined, Kernel, Node, NodeForm
from scopeguard._runtime.fusion.numpy_loops import CLIP, WHERE, is_elementwise

PENDING: Any = object()  # stands for an array that is still to be computed
FUSED_TYPES = "?bBhHiIlLfdFD"

_IS_FUNCTION = 0x1  # CO_OPTIMIZED
_DTYPES = [numpy.dtype(character) for character in FUSED_TYPES]
_INTEGERS = frozenset({int, *(dtype.type for dtype in _DTYPES if dtype.kind in "iu")})
_REALS = _INTEGERS | {bool, float, numpy.bool_, numpy.float32, numpy.float64}
SCALARS = _REALS | {complex, numpy.complex64, numpy.complex128}
_ARRAY_ATTRIBUTES = frozenset({"T", "dtype", "imag", "ndim", "real", "shape", "size"})
_ON_REALS = frozenset(map(id, (float, int, max, min, round, numpy.float32, numpy.float64)))
_CHARACTERS: dict[object, str] = {
    spelling: numpy.dtype(spelling).char
    for dtype in _DTYPES
    for spelling in (dtype.type, dtype.name, dtype.char, dtype.str[1:], bool, int, float, complex)
} | {name: numpy.dtype(name).char for name in ("int", "float", "complex")}


class OperandReader:
    def __init__(self, kernel: Kernel) -> None:
        nodes = list(enumerate(kernel.nodes))
        self._details = [node.detail for _, node in nodes if node.form is not NodeForm.ARGUMENT]
        self._argument_count = len(nodes) - len(self._details)
        self._globals = [
            (index, node.detail) for index, node in nodes if node.form is NodeForm.GLOBAL
        ]
        # Until it is read, a node's own place holds its detail, which so is the first argument.
        self._steps = tuple(
            (index, _reader_of(node), *([] if node.detail is None else [index]), *node.operands)
            for index, node in nodes
            if node.form in _READERS
        )

    def read(self, arguments: Sequence[object], caller: FrameType) -> tuple[list[Any], int]:
        """The value of each node or PENDING, and how many are pending. Declines if none is."""
        namespace = caller.f_globals
        if len(arguments) != self._argument_count or type(namespace) is not dict:
            raise Declined
        if not caller.f_code.co_flags & _IS_FUNCTION and caller.f_locals is not namespace:
            raise Declined  # under `exec` with locals of its own
        values = [*arguments, *self._details]
        try:
            for index, name in self._globals:
                values[index] = namespace[name] if name in namespace else caller.f_builtins[name]
            if pending := _native.read_steps(values, self._steps):
                return values, pending
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            pass_on_interruption(error)
        raise Declined


def _reader_of(node: Node) -> Callable[..., object]:
    return _invert if node.detail is operator.invert else _READERS[node.form]


def _attribute(name: str, owner: Any) -> object:
    if type(owner) is ndarray or type(owner) in SCALARS:
        # The imaginary part of a real array is a new array, which NumPy might reuse.
        if name not in _ARRAY_ATTRIBUTES or (name == "imag" and owner.dtype.kind != "c"):
            raise Declined
        return getattr(owner, name)
    return _native.plain_attribute(owner, name)


def _dtype(spelling: Any) -> str:
    if issubclass(type(spelling), numpy.dtype) and spelling.isnative and spelling.metadata is None:
        spelling = spelling.type
    if type(spelling) not in (str, type):
        raise Declined
    return _CHARACTERS[spelling]


def _invert(function: object, operand: object) -> object:
    if type(operand) is bool:  # warns since Python 3.12
        raise Declined
    return _native.operate(function, operand)


def _in_place(function: object, target: Any, value: object) -> object:
    if type(target) is ndarray and not target.ndim:
        raise Declined
    return _native.operate(function, target, value)


def _store(target: object, value: object) -> object:
    if type(target) is not ndarray or not _native.has_array(target) or value is not PENDING:
        raise Declined
    return PENDING


def _method(name: str, array: object, *arguments: object) -> object:
    if name == "clip":
        _native.has_array(*(bound for bound in arguments if bound is not None))
    if not _native.has_array(array):
        raise Declined
    return PENDING


def _call(function: Any, *arguments: Any) -> object:
    if len(arguments) == _arity(function):
        if function is CLIP and _native.has_array(arguments[0]):
            return _method("clip", *arguments)
        return _native.operate(function, *arguments)
    if _is_plain_call(function, arguments):
        return function(*arguments)
    raise Declined


def _arity(function: Any) -> int | None:
    """Of an elementwise function. One argument more would be its `out`."""
    if is_elementwise(function):
        return int(function.nin)
    return 3 if function is WHERE or function is CLIP else 1 if function is abs else None


def _is_plain_call(function: object, arguments: Sequence[Any]) -> bool:
    if function is len:
        return any(type(arguments[0]) is kind for kind in (ndarray, tuple, list))
    is_from_math = type(function) is BuiltinFunctionType and function.__self__ is math
    return (is_from_math or id(function) in _ON_REALS) and _REALS.issuperset(map(type, arguments))


_READERS: dict[NodeForm, Callable[..., object]] = {
    NodeForm.ATTRIBUTE: _attribute,
    NodeForm.ITEM: _native.plain_item,
    NodeForm.SLICE: slice,
    NodeForm.TUPLE: lambda *items: items,
    NodeForm.DTYPE: _dtype,
    NodeForm.OPERATOR: _native.operate,
    NodeForm.IN_PLACE: _in_place,
    NodeForm.STORE: _store,
    NodeForm.METHOD: _method,
    NodeForm.CALL: _call,
}

_native.know_types(PENDING, ndarray, SCALARS, _INTEGERS)
