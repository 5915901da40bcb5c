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
from scopeguard._runtime.fusion.interruptions import pass_on_interruption
from scopeguard._runtime.fusion.kernel import COMPUTING, Declined, Kernel, NodeForm, parse_kernel
from scopeguard._runtime.fusion.numpy_loops import CASTS_BY_VALUE
from scopeguard._runtime.fusion.planning import Schedule, plan
from scopeguard._runtime.fusion.reading import SCALARS, OperandReader
from scopeguard._runtime.fusion.stages import Overlap, Writing

# In elements. An attempt takes some microseconds, which the temporaries that it saves must repay.
LARGE_SIZE = 16_384
_LEAST_SAVED = 131_072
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
            values, pending = site.reader.read(arguments, caller)
        except Declined:
            return None
        try:
            return (site.run(values, _least_size(pending), policy),)
        except Declined:
            return False
        except (ArithmeticError, ValueError) as error:  # from NumPy's own operations
            pass_on_interruption(error)
            return False


def _least_size(operations: int) -> int:
    if modes.fusion == EAGER:
        return _EAGER_SIZE
    return max(LARGE_SIZE, _LEAST_SAVED // max(1, operations - 1))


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
        self.kernel, self.reader = kernel, OperandReader(kernel)
        nodes = kernel.nodes
        computing = [index for index, node in enumerate(nodes) if node.form in COMPUTING]
        used = {operand for index in computing for operand in nodes[index].operands}
        self._operands = tuple(i for i in sorted(used) if nodes[i].form is not NodeForm.CONSTANT)
        self._inputs = [  # all but the view that is only assigned to
            operand
            for index in computing
            for operand in nodes[index].operands[nodes[index].form is NodeForm.STORE :]
        ]
        self._items = [
            (i, each.operands[0]) for i, each in enumerate(nodes) if each.form is NodeForm.ITEM
        ]
        self._exponents = [
            nodes[index].operands[-1]
            for index in computing
            if nodes[index].detail is operator.pow and nodes[index].operands[-1] in self._operands
        ]
        last = nodes[computing[-1]] if computing else None
        is_store = last is not None and last.form in (NodeForm.STORE, NodeForm.IN_PLACE)
        self._target = last.operands[0] if last and is_store else None
        self._schedules: dict[Hashable, Schedule | None] = {}

    def run(self, values: list[Any], large_size: int, policy: Policy) -> object:
        kinds, model = _native.describe(values, self._operands)
        if model is not None and model.size < large_size:
            raise Declined
        writing = self._writing(values, policy) if self._target is not None else Writing.DIRECTLY
        key = (kinds, large_size, writing, *[_shortcut(values[i]) for i in self._exponents])
        if CASTS_BY_VALUE:
            key += tuple([_magnitude(values[index]) for index in self._operands])
        if key not in self._schedules:
            if len(self._schedules) >= _MOST_SCHEDULES:
                self._schedules.clear()
            self._schedules[key] = None  # stays if planning declines
            planned = plan(self.kernel, values, large_size, writing)
            self._schedules[key] = planned if self._is_current() else None
        schedule = self._schedules.get(key)
        if schedule is None:
            raise Declined
        schedule.run(values, policy.watched, None if model is None else model.shape)
        results = self.kernel.results
        return values[results] if isinstance(results, int) else tuple([values[i] for i in results])

    def _writing(self, values: list[Any], policy: Policy) -> Writing:
        assert self._target is not None
        target = values[self._target]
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
        picked = [values[owner] for item, owner in self._items if type(values[item]) is not ndarray]
        return Writing.WITH_BACKUP if _native.overlap(target, picked) else Writing.DIRECTLY


def _magnitude(operand: Any) -> object:
    """What NumPy 1 makes of a scalar's value."""
    if type(operand) not in SCALARS and (type(operand) is not ndarray or operand.ndim):
        return None
    least = min_scalar_type(operand)
    # An integer also counts by whether it fits the signed type of its size.
    return least, min_scalar_type(~int(operand)) if least.kind == "u" else None


def _shortcut(exponent: Any) -> object:
    if type(exponent) is ndarray and not exponent.ndim:
        exponent = exponent[()]
    return exponent if type(exponent) in SCALARS and exponent in _SHORTCUT_EXPONENTS else None


_native.attach(attempt, LARGE_SIZE)
