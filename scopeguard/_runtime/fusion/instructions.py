"""A stage as straight-line code over registers, and its assembly into a native program."""

from enum import IntEnum
from typing import NamedTuple

from numpy import dtype

from scopeguard._runtime.fusion import _native
from scopeguard._runtime.fusion.kernel import Declined
from scopeguard._runtime.fusion.layout import Axes


class Storage(IntEnum):
    """As `Role` in native/program.h."""

    READ = 0
    WRITTEN = 1
    SCALAR = 2
    SCRATCH = 3


class Register(NamedTuple):
    storage: Storage
    type: str
    strides: Axes = ()

    @property
    def itemsize(self) -> int:
        return dtype(self.type).itemsize


class Instruction(NamedTuple):
    name: str
    loop: "_native.Loop"
    operands: tuple[int, ...]
    results: tuple[int, ...]  # one, but for what the JIT has merged


class Routine(NamedTuple):
    """Each register is written at most once. A store's target is one register to read it, and
    another to write it, and that write is the last instruction."""

    shape: Axes
    registers: tuple[Register, ...]
    instructions: tuple[Instruction, ...]

    def assemble(self, *, takes_rows: bool = False) -> _native.Program:
        """Its operands are those of the registers that are not scratch, in their order."""
        registers = self.registers
        outer = [i for i, each in enumerate(registers) if each.storage is not Storage.SCRATCH]
        slot_of = {register: slot for slot, register in enumerate(outer)}
        slots = [registers[register] for register in outer]
        last_use = {
            register: position
            for position, instruction in enumerate(self.instructions)
            for register in instruction.operands + instruction.results
            if register not in slot_of
        }
        idle: list[int] = []
        steps = []
        for position, instruction in enumerate(self.instructions):
            for register in instruction.results:
                if register not in slot_of:
                    slot_of[register] = _scratch_slot(registers[register], slots, idle)
            used = instruction.operands + instruction.results
            steps.append((instruction.loop, tuple(slot_of[register] for register in used)))
            idle += [slot_of[each] for each in set(used) if last_use.get(each) == position]
        if len(slots) > _native.MAX_SLOTS or len(self.shape) > _native.MAX_AXES:
            raise Declined
        described = [(int(slot.storage), slot.itemsize, slot.strides) for slot in slots]
        return _native.Program(self.shape, described, steps, takes_rows)


def _scratch_slot(register: Register, slots: list[Register], idle: list[int]) -> int:
    """The one that was used last, since it is still in the cache."""
    for slot in reversed(idle):
        if slots[slot].itemsize == register.itemsize:
            idle.remove(slot)
            return slot
    slots.append(register)
    return len(slots) - 1
