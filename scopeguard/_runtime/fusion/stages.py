"""Runs one stage: a single pass over memory."""

from enum import Enum, IntEnum, auto
from math import prod
from time import thread_time
from typing import Any, NamedTuple

from numpy import copyto, ndarray

from scopeguard._runtime.fusion import _native, jit
from scopeguard._runtime.fusion.controls import EAGER, modes, thread_count
from scopeguard._runtime.fusion.instructions import Routine
from scopeguard._runtime.fusion.kernel import Declined
from scopeguard._runtime.fusion.layout import Axes
from scopeguard._runtime.fusion.operations import scalar_as

_SECONDS_FOR_A_THREAD = 100e-6  # starting and joining one takes about half of this


class Overlap(IntEnum):
    """How the operands meet a store's target, as in native/operands.c."""

    APART = 0
    SAME_ELEMENTS = 1
    SHIFTED = 2


class Writing(IntEnum):
    """How a store reaches its target. If a flag is raised, the code as written runs next."""

    DIRECTLY = auto()  # that code does not read the target, and will overwrite all of it
    WITH_BACKUP = auto()  # that code must find the target as it was
    AFTERWARDS = auto()  # from a temporary, because the target is read at another offset


class Store(NamedTuple):
    node: int
    target: int
    writing: Writing


class Origin(Enum):
    GIVEN = auto()
    NEW = auto()
    SCALAR = auto()
    EXPONENT = auto()  # a scalar that must not be negative


_NEW, _EXPONENT = Origin.NEW, Origin.EXPONENT  # a member of an enum is slow to look up


class Provision(NamedTuple):
    """Where one of a program's operands comes from."""

    origin: Origin
    node: int
    type: str = ""
    strides: Axes | None = None  # of a new array that is not in C order


class Stage:
    def __init__(
        self, routine: Routine, provisions: list[Provision], shape: Axes, store: Store | None
    ) -> None:
        self._routine, self._shape, self._store = routine, shape, store
        self._nodes = [provision.node for provision in provisions]
        self._not_given = [
            pair for pair in enumerate(provisions) if pair[1].origin is not Origin.GIVEN
        ]
        self._has_backup = store is not None and store.writing is Writing.WITH_BACKUP
        self._program = routine.assemble()
        self._heat = jit.heat_of(routine)
        self._is_compiled = False
        self._seconds_an_element = 2e-9 * len(routine.instructions)  # a guess, until it has run

    def run(self, values: list[Any], flags: int, shape: Axes | None) -> None:
        shape = shape or self._shape
        size, store = prod(shape), self._store
        operands = self._operands(values, shape)
        if self._heat and not self._is_compiled and self._heat.is_worth_compiling():
            self._compile()
        threads = thread_count.get()
        if threads > 1 and modes.fusion != EAGER:
            threads = min(
                threads, int(size * self._seconds_an_element / _SECONDS_FOR_A_THREAD) or 1
            )
        threads = min(threads, _native.MAX_THREADS)
        started = thread_time()  # which leaves out waiting for the GIL or for a busy core
        is_done = self._program.run(operands, size, flags, not self._has_backup, threads)
        seconds = thread_time() - started
        if not is_done:
            if store and self._has_backup:
                copyto(values[store.target], values[store.node])
            raise Declined
        self._seconds_an_element = seconds * threads / size
        if self._heat:
            self._heat.record(seconds * threads, size, self._is_compiled)
        if store:
            if store.writing is Writing.AFTERWARDS:
                copyto(values[store.target], values[store.node])
            values[store.node] = values[store.target]

    def _operands(self, values: list[Any], shape: Axes) -> list[Any]:
        operands = [values[node] for node in self._nodes]
        for slot, (origin, node, character, strides) in self._not_given:
            if origin is _NEW:
                operands[slot] = values[node] = ndarray(shape, character, None, 0, strides)
            elif origin is _EXPONENT and values[node] < 0:
                raise Declined
            elif character != "d" or type(values[node]) is not float:
                operands[slot] = scalar_as(values[node], character)
        return operands

    def _compile(self) -> None:
        if program := jit.compile_routine(self._routine):
            self._program, self._is_compiled = program, True
