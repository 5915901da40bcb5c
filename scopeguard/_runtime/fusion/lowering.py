"""Turns the terms of one shape into a stage: its instructions, and where each operand is from."""

from scopeguard._runtime.fusion import layout
from scopeguard._runtime.fusion.instructions import Instruction, Register, Routine, Storage
from scopeguard._runtime.fusion.layout import Axes, Layout
from scopeguard._runtime.fusion.operations import CAST, Operand, cast_loop
from scopeguard._runtime.fusion.stages import Origin, Provision, Stage, Store, Writing
from scopeguard._runtime.fusion.terms import Term


def lower_stage(terms: list[Term], order: Axes, kept: set[int], writing: Writing) -> Stage:
    """`kept` has the nodes that are needed afterwards, and so must be written out."""
    shape, last = terms[0].shape, terms[-1]
    builder = _StageBuilder(shape, order)
    for term in terms:
        builder.compute(term)
        if term.node in kept and not term.target:
            builder.write_new(term)
    store = None
    if last.target:
        store = Store(last.node, last.target.node, writing)
        builder.store(last, last.target, writing)
    return Stage(builder.finish(), builder.provisions, shape, store)


class _StageBuilder:
    def __init__(self, shape: Axes, order: Axes) -> None:
        self.shape, self.order = shape, order
        self.registers: list[Register] = []
        self.instructions: list[Instruction] = []
        self.held: dict[tuple[int, str], int] = {}  # the register with a node's value in a type
        self.outer: dict[int, tuple[Provision, Layout]] = {}  # the registers that are not scratch

    @property
    def provisions(self) -> list[Provision]:
        return [self.outer[register][0] for register in sorted(self.outer)]

    def compute(self, term: Term) -> None:
        operation = term.operation
        assert operation is not None
        if operation.name == CAST and term.target:
            value = self._array(term.sources[0], term.type)
        else:
            operands = [
                self._operand(term, operand, wanted)
                for operand, wanted in zip(operation.operands, operation.operand_types, strict=True)
            ]
            value = self._scratch(operation.result_type)
            self.instructions.append(
                Instruction(operation.name, operation.loop, tuple(operands), (value,))
            )
            value = self._cast(value, term.type) if operation.result_type != term.type else value
        self.held[term.node, term.type] = value

    def write_new(self, term: Term) -> None:
        self._bind(self.held[term.node, term.type], Storage.WRITTEN, self._new(term), term.layout)

    def store(self, term: Term, target: Term, writing: Writing) -> None:
        value = self.held[term.node, term.type]
        is_direct = self.instructions[-1].results == (value,) and value not in self.outer
        # A loop that goes by the strides also goes by whether its result touches an operand.
        operations = [each.operation for each in term.sources if each.operation]
        if not is_direct or any(each.depends_on_strides for each in operations):
            value = self._cast(value, term.type)
        if writing is Writing.AFTERWARDS:
            self._bind(value, Storage.WRITTEN, self._new(term), term.layout)
            return
        self._bind(value, Storage.WRITTEN, Provision(Origin.GIVEN, target.node), target.layout)
        if writing is Writing.WITH_BACKUP:
            write = self.instructions.pop()
            backup = self._cast(self._array(target, target.type), target.type)
            self._bind(backup, Storage.WRITTEN, self._new(term), term.layout)
            self.instructions.append(write)

    def finish(self) -> Routine:
        layouts = (each for _, each in self.outer.values())
        shape, all_strides = layout.shortest_walk(self.shape, self.order, layouts)
        for register, strides in zip(self.outer, all_strides, strict=True):
            self.registers[register] = self.registers[register]._replace(strides=strides)
        return Routine(shape, tuple(self.registers), tuple(self.instructions))

    def _new(self, term: Term) -> Provision:
        is_default = self.order == layout.c_order(self.shape)
        return Provision(
            Origin.NEW, term.node, term.type, None if is_default else term.layout.strides
        )

    def _operand(self, term: Term, operand: Operand, wanted: str) -> int:
        assert term.operation is not None
        if operand.is_array:
            return self._array(next(s for s in term.sources if s.node == operand.node), wanted)
        is_exponent = term.operation.is_integer_power
        if is_exponent or (operand.node, wanted) not in self.held:
            register = self.held[operand.node, wanted] = self._scratch(wanted)
            provision = Provision(
                Origin.EXPONENT if is_exponent else Origin.SCALAR, operand.node, wanted
            )
            self._bind(register, Storage.SCALAR, provision, Layout((), ()))
        return self.held[operand.node, wanted]

    def _array(self, term: Term, wanted: str) -> int:
        if (term.node, term.type) not in self.held:
            register = self.held[term.node, term.type] = self._scratch(term.type)
            self._bind(register, Storage.READ, Provision(Origin.GIVEN, term.node), term.layout)
        if (term.node, wanted) not in self.held:
            self.held[term.node, wanted] = self._cast(self.held[term.node, term.type], wanted)
        return self.held[term.node, wanted]

    def _cast(self, source: int, wanted: str) -> int:
        loop, result = cast_loop(self.registers[source].type, wanted), self._scratch(wanted)
        self.instructions.append(Instruction(CAST, loop, (source,), (result,)))
        return result

    def _scratch(self, character: str) -> int:
        self.registers.append(Register(Storage.SCRATCH, character))
        return len(self.registers) - 1

    def _bind(self, register: int, storage: Storage, provision: Provision, found: Layout) -> None:
        self.registers[register] = self.registers[register]._replace(storage=storage)
        self.outer[register] = provision, found
