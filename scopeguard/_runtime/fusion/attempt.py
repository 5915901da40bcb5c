"""One attempt to run a kernel. The gate imports this when it first has a reason to."""

import operator
import sys
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

from numpy import errstate, min_scalar_type, ndarray

from scopeguard._runtime.fusion import _native
from scopeguard._runtime.fusion.controls import EAGER, modes
from scopeguard._runtime.fusion.edits import is_current
from scopeguard._runtime.fusion.flags import Policy, current_policy
from scopeguard._runtime.fusion.kernel import COMPUTING, Declined, Form, Kernel, parse_kernel
from scopeguard._runtime.fusion.layout import Axes
from scopeguard._runtime.fusion.numpy_loops import CASTS_BY_VALUE
from scopeguard._runtime.fusion.planning import Schedule, plan
from scopeguard._runtime.fusion.reading import PENDING, SCALARS, Reader
from scopeguard._runtime.fusion.stages import Overlap, Writing

LARGE_SIZE = 65_536  # in elements. Below it, NumPy's temporaries stay in the cache
_EAGER_SIZE = 2
_MOST_SCHEDULES = 64
_SHORTCUT_EXPONENTS = (-1, 0, 0.5, 1, 2)


def attempt(text: str, *arguments: object) -> tuple[object] | bool | None:
    """The results in a tuple of one. Else False, or None if no plain array was involved."""
    caller = sys._getframe(1)
    site = site_of(text, caller.f_code.co_filename)
    if site is None:
        return None
    policy = current_policy()
    with errstate(**policy.strict):
        try:
            values = site.reader.read(arguments, caller)
        except Declined:
            return None
        if not any(values[index] is PENDING for index in site.computing):
            return None
        try:
            return (site.run(values, policy),)
        except (Declined, ArithmeticError, ValueError):  # the last two from NumPy's own operations
            return False


@cache
def site_of(text: str, path: str) -> "_KernelSite | None":
    try:
        return _KernelSite(parse_kernel(text), partial(is_current, text, path))
    except Declined:
        return None


class _KernelSite:
    """A kernel, with a schedule for each kind of operands that it has met."""

    def __init__(self, kernel: Kernel, is_current: Callable[[], bool]) -> None:
        self._is_current = is_current
        self.kernel, self.reader = kernel, Reader(kernel)
        nodes = kernel.nodes
        self.computing = [index for index, node in enumerate(nodes) if node.form in COMPUTING]
        used = {operand for index in self.computing for operand in nodes[index].operands}
        self._operands = sorted(index for index in used if nodes[index].form is not Form.CONSTANT)
        self._inputs = [  # all but the view that is only assigned to
            operand
            for index in self.computing
            for operand in nodes[index].operands[nodes[index].form is Form.STORE :]
        ]
        self._items = [
            (i, each.operands[0]) for i, each in enumerate(nodes) if each.form is Form.ITEM
        ]
        self._exponents = [
            nodes[index].operands[-1]
            for index in self.computing
            if nodes[index].detail is operator.pow
        ]
        self._schedules: dict[Hashable, Schedule | None] = {}

    def run(self, values: list[Any], policy: Policy) -> object:
        large_size = _EAGER_SIZE if modes.fusion == EAGER else LARGE_SIZE
        operands = [values[index] for index in self._operands]
        arrays = [each for each in operands if type(each) is ndarray and each.ndim]
        shape = _shared_shape(arrays)
        if shape and arrays[0].size < large_size:
            raise Declined
        writing = self._writing(values, policy)
        key = (
            *map(_kind_of, operands),
            *(_shortcut(values[index]) for index in self._exponents),
            len(shape) if shape else tuple([(each.shape, each.strides) for each in arrays]),
            large_size,
            writing,
        )
        if key not in self._schedules:
            if len(self._schedules) >= _MOST_SCHEDULES:
                self._schedules.clear()
            self._schedules[key] = None  # stays if planning declines
            planned = plan(self.kernel, values, large_size, writing)
            self._schedules[key] = planned if self._is_current() else None
        schedule = self._schedules.get(key)
        if schedule is None:
            raise Declined
        schedule.run(values, policy.watched, shape)
        results = self.kernel.results
        return values[results] if isinstance(results, int) else tuple([values[i] for i in results])

    def _writing(self, values: list[Any], policy: Policy) -> Writing:
        last = self.kernel.nodes[self.computing[-1]]
        is_store = last.form is Form.STORE
        target = values[last.operands[0]] if is_store or last.form is Form.IN_PLACE else None
        if type(target) is not ndarray:
            return Writing.DIRECTLY
        if not _native.is_writeable(target):
            raise Declined
        overlap = _native.overlap(target, [values[index] for index in self._inputs])
        if overlap == Overlap.SHIFTED:
            return Writing.AFTERWARDS
        if overlap == Overlap.SAME_ELEMENTS or not policy.lets_code_finish():
            return Writing.WITH_BACKUP
        # In `a[1:] = b * a[1] + c`, a second run would find another `a[1]`.
        picked = [values[owner] for item, owner in self._items if type(values[item]) in SCALARS]
        return Writing.WITH_BACKUP if _native.overlap(target, picked) else Writing.DIRECTLY


def _shared_shape(arrays: list[Any]) -> Axes | None:
    """If there is one and all are contiguous, a schedule serves every shape of as many axes."""
    shape: Axes = arrays[0].shape
    is_shared = all(each.shape == shape and each.flags.c_contiguous for each in arrays)
    return shape if is_shared else None


def _kind_of(operand: Any) -> object:
    """All that a schedule assumes of an operand, but for an array's layout."""
    if type(operand) is ndarray:
        if operand.ndim:
            return str(operand.dtype.char)
        return ndarray, _kind_of(operand[()])
    if type(operand) not in SCALARS:
        return (operand,)  # PENDING, None, a function, or the character of a dtype
    if not CASTS_BY_VALUE:
        return type(operand)
    # An integer also counts by whether it fits the signed type of its size.
    as_negative = ~int(operand) if min_scalar_type(operand).kind == "u" else 0
    return type(operand), min_scalar_type(operand), min_scalar_type(as_negative)


def _shortcut(exponent: Any) -> object:
    if type(exponent) is ndarray and not exponent.ndim:
        exponent = exponent[()]
    return exponent if type(exponent) in SCALARS and exponent in _SHORTCUT_EXPONENTS else None


_native.attach(attempt, ndarray, LARGE_SIZE)
