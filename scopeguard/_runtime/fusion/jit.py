"""Decides when a stage is worth compiling, and merges its runs of exact arithmetic."""

import os
import sys
from collections.abc import Hashable, Iterator
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from math import prod
from threading import Lock
from time import thread_time

from scopeguard._runtime.fusion import _native, llvm, vector_code
from scopeguard._runtime.fusion.controls import EAGER, OFF, modes
from scopeguard._runtime.fusion.instructions import Instruction, Routine, Storage
from scopeguard._runtime.fusion.interruptions import pass_on_interruption

# In seconds. A stage is compiled once it has run for about as long as compiling it will take.
_LOADING_LLVM = 0.06
_COMPILING = 0.01
_ALLOWANCE = 0.11  # how far compiling may put the process behind, before it has saved anything
_SHARE = 0.03  # of the evaluator's time may be spent too, so that a long job is always compiled


class _Account:
    balance = _ALLOWANCE
    evaluating = 0.0  # in all the stages that could be compiled
    is_broken = False
    lock = Lock()  # never waited for, so a `fork` in mid-compile only ends the child's compiling


_account = _Account()


class Heat:
    """The time spent in one sequence of instructions, whatever the arrays' shapes were."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._elements = 0

    def record(self, seconds: float, size: int, is_compiled: bool) -> None:
        if not is_compiled:
            self._seconds += seconds
            self._elements += size
            _account.evaluating += seconds
            _account.balance += _SHARE * seconds
        elif self._elements:
            _account.balance += max(0, size * self._seconds / self._elements - seconds)

    def is_worth_compiling(self) -> bool:
        if modes.jit == OFF or _account.is_broken:
            return False
        return modes.jit == EAGER or (
            self._seconds >= _COMPILING
            and _account.evaluating >= _LOADING_LLVM
            and _account.balance >= _COMPILING
        )


_heats: dict[Hashable, Heat] = {}


def heat_of(routine: Routine) -> Heat | None:
    """None if there is nothing to compile, or nothing to compile it with."""
    is_supported = [vector_code.supports(each, routine.registers) for each in routine.instructions]
    if not any(is_supported) or not is_available():
        return None
    return _heats.setdefault(routine.instructions, Heat())


@cache
def is_available() -> bool:
    """LLVM ends the process on what it cannot compile, so only a tested processor will do."""
    is_tested = os.uname().machine in ("x86_64", "amd64") and sys.maxsize > 2**32
    return is_tested and ("llvmlite" in sys.modules or find_spec("llvmlite") is not None)


def compile_routine(routine: Routine) -> _native.Program | None:
    if not _account.lock.acquire(blocking=False):
        return None
    started = thread_time()
    try:
        return _compile(routine)
    except (ImportError, OSError, RuntimeError) as error:  # an llvmlite too old, or damaged
        pass_on_interruption(error)
        _account.is_broken = True
        return None
    finally:
        if modes.jit != EAGER:
            _account.balance -= thread_time() - started
        _account.lock.release()


def _compile(routine: Routine) -> _native.Program:
    groups = list(_grouped(routine))
    takes_rows = len(groups) == 1 and groups[0][0]
    instructions: list[Instruction] = []
    for position, (is_supported, group) in enumerate(groups):
        later = {r for _, rest in groups[position + 1 :] for each in rest for r in each.operands}
        merged = _merged(routine, group, later, takes_rows) if is_supported else None
        takes_rows = takes_rows and merged is not None
        instructions += [merged] if merged else group
    return routine._replace(instructions=tuple(instructions)).assemble(takes_rows=takes_rows)


def _grouped(routine: Routine) -> Iterator[tuple[bool, list[Instruction]]]:
    """As few runs as the dependencies allow. Even turns are for the JIT, and odd ones for NumPy."""
    turns: list[int] = []
    ready: dict[int, int] = {}
    for instruction in routine.instructions:
        turn = max(ready.get(register, 0) for register in instruction.operands)
        if instruction is routine.instructions[-1]:  # it may overwrite what the others read
            turn = max(turns, default=0)
        turn += turn % 2 == vector_code.supports(instruction, routine.registers)
        turns.append(turn)
        ready[instruction.results[0]] = turn
    ordered = sorted(zip(turns, routine.instructions, strict=True), key=lambda pair: pair[0])
    for turn, pairs in groupby(ordered, key=lambda pair: pair[0]):
        yield turn % 2 == 0, [instruction for _, instruction in pairs]


def _merged(
    routine: Routine, group: list[Instruction], needed_later: set[int], takes_rows: bool
) -> Instruction | None:
    registers = routine.registers
    made = [instruction.results[0] for instruction in group]
    operands = tuple(dict.fromkeys(r for each in group for r in each.operands if r not in made))
    results = tuple(r for r in made if r in needed_later or registers[r].storage is Storage.WRITTEN)
    if len(operands + results) > _native.MAX_ARGUMENTS:
        return None
    steps = {}
    for index in operands + results:
        register = registers[index]
        is_strided = takes_rows or register.storage is Storage.SCALAR
        steps[index] = register.strides[-1] if is_strided else register.itemsize
    columns = routine.shape[-1] if takes_rows else prod(routine.shape)
    address = llvm.compile_loop(vector_code.write_loop(group, registers, steps, columns))
    return Instruction("compiled", (address, 0, 0, True), operands, results)
