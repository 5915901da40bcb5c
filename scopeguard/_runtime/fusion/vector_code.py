"""Writes a run of exactly rounded operations as one loop, in LLVM's text.

The vectors are spelled out and no optimiser runs, which keeps compiling short. Floating-point work
uses the constrained intrinsics, so nothing is contracted, reordered or dropped, and a lane that
`where` discards still raises its flags.
"""

import struct
from collections.abc import Sequence

from numpy import dtype

from scopeguard._runtime.fusion.instructions import Instruction, Register
from scopeguard._runtime.fusion.llvm import LOOP_NAME
from scopeguard._runtime.fusion.numpy_loops import ufunc_named
from scopeguard._runtime.fusion.operations import CAST

# Wider vectors pay only on long rows, and where the divider sets the pace.
_VECTOR_BYTES, _WIDE_BYTES, _LONG_ROW = 32, 64, 128
_DIVIDING = ("divide", "reciprocal", "sqrt")
_FLOATS, _SIGNED, _UNSIGNED = "fd", "bhil", "BHIL"
_STRICT = 'metadata !"fpexcept.strict"'
_ROUNDED = f'metadata !"round.dynamic", {_STRICT}'

_ON_FLOATS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_BITWISE = {"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"}
_ON_INTEGERS = {"add": "add", "subtract": "sub", "multiply": "mul", **_BITWISE}
_ON_BOOLS = {"logical_and": "and", "logical_or": "or", "logical_xor": "xor", **_BITWISE}
_ORDERS = {"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"}
_COMPARISONS = {"equal": "eq", "not_equal": "ne", **_ORDERS}
_SCALINGS = ("radians", "deg2rad", "degrees", "rad2deg")  # each is one product with a constant
_SUPPORTED = {
    **dict.fromkeys(
        _FLOATS,
        frozenset(
            {*_ON_FLOATS, *_COMPARISONS, *_SCALINGS, "negative", "square", "sqrt", "reciprocal"}
            | {"absolute", "isnan"}
        ),
    ),
    **dict.fromkeys(
        _SIGNED + _UNSIGNED,
        frozenset({*_ON_INTEGERS, *_COMPARISONS, "negative", "square", "invert"}),
    ),
    "?": frozenset({*_ON_BOOLS, "invert", "logical_not"}),
}


def supports(instruction: Instruction, registers: Sequence[Register]) -> bool:
    sources = {registers[index].type for index in instruction.operands}
    result = registers[instruction.results[0]].type
    if not {*sources, result} <= _SUPPORTED.keys():
        return False
    if instruction.name == "where":
        return result != "?"  # NumPy copies the byte, which need not be 0 or 1
    source, *others = sources
    if instruction.name != CAST:
        return not others and instruction.name in _SUPPORTED[source]
    if source in _FLOATS:
        return result in _FLOATS
    return result != "?" and not (source in "IL" and result in _FLOATS)


def write_loop(
    instructions: Sequence[Instruction],
    registers: Sequence[Register],
    steps: dict[int, int],
    columns: int,
) -> str:
    """A `Loop` of native/program.h that takes rows.

    `steps` has its arguments in order: a register, and the bytes from one column to the next.
    `columns` is how long a row is expected to be.
    """
    used = [registers[r] for each in instructions for r in each.operands + each.results]
    is_wide = columns >= _LONG_ROW and any(each.name in _DIVIDING for each in instructions)
    lanes = (_WIDE_BYTES if is_wide else _VECTOR_BYTES) // max(
        register.itemsize for register in used
    )
    vectors, scalars = _Body("v", lanes, registers), _Body("s", 1, registers)
    entry, row = [], []
    for position in range(len(steps)):
        entry += [
            f"%data.{position} = getelementptr ptr, ptr %data, i64 {position}",
            f"%first.{position} = load ptr, ptr %data.{position}",
            f"%strides.{position} = getelementptr i64, ptr %strides, i64 {position}",
            f"%stride.{position} = load i64, ptr %strides.{position}",
        ]
        row += [
            f"%offset.{position} = mul i64 %y, %stride.{position}",
            f"%row.{position} = getelementptr i8, ptr %first.{position}, i64 %offset.{position}",
        ]
    for body in (vectors, scalars):
        body.write(instructions, steps)
    return _LOOP.format(
        name=LOOP_NAME,
        lanes=lanes,
        entry="\n".join(entry),
        row="\n".join(row + vectors.once_a_row + scalars.once_a_row),
        vectors="\n".join(vectors.lines),
        scalars="\n".join(scalars.lines),
        declarations="\n".join(sorted(vectors.declarations | scalars.declarations)),
    )


_LOOP = """
define i32 {name}(ptr %context, ptr %data, ptr %counts, ptr %strides, ptr %unused) #0 {{
entry:
%columns = load i64, ptr %counts
%counts.1 = getelementptr i64, ptr %counts, i64 1
%rows = load i64, ptr %counts.1
%whole = and i64 %columns, -{lanes}
{entry}
br label %row
row:
%y = phi i64 [0, %entry], [%y.next, %row.end]
{row}
%has.vectors = icmp ne i64 %whole, 0
br i1 %has.vectors, label %vectors, label %rest
vectors:
%v.x = phi i64 [0, %row], [%v.next, %vectors]
{vectors}
%v.next = add nuw i64 %v.x, {lanes}
%v.more = icmp ne i64 %v.next, %whole
br i1 %v.more, label %vectors, label %rest
rest:
%has.scalars = icmp ne i64 %whole, %columns
br i1 %has.scalars, label %scalars, label %row.end
scalars:
%s.x = phi i64 [%whole, %rest], [%s.next, %scalars]
{scalars}
%s.next = add nuw i64 %s.x, 1
%s.more = icmp ne i64 %s.next, %columns
br i1 %s.more, label %scalars, label %row.end
row.end:
%y.next = add nuw i64 %y, 1
%y.more = icmp ne i64 %y.next, %rows
br i1 %y.more, label %row, label %done
done:
ret i32 0
}}
{declarations}
attributes #0 = {{ nounwind strictfp }}
"""


class _Body:
    """The work on `lanes` columns. A value is its type and its name, as an operand is written."""

    def __init__(self, prefix: str, lanes: int, registers: Sequence[Register]) -> None:
        self._prefix, self._lanes, self._registers = prefix, lanes, registers
        self._count = 0
        self.lines: list[str] = []
        self.once_a_row: list[str] = []
        self.declarations: set[str] = set()

    def write(self, instructions: Sequence[Instruction], steps: dict[int, int]) -> None:
        places = {index: (position, step) for position, (index, step) in enumerate(steps.items())}
        values: dict[int, str] = {}
        for name, _, operands, (result,) in instructions:
            for index in operands:
                if index not in values:
                    values[index] = self._load(self._registers[index].type, *places[index])
            source, target = self._registers[operands[-1]].type, self._registers[result].type
            values[result] = self._compute(name, source, target, [values[i] for i in operands])
        # After every load, because a store's target may be an operand too.
        for *_, (result,) in instructions:
            if result in places:
                self._store(values[result], self._registers[result].type, *places[result])

    def _vector(self, element: str) -> str:
        return element if self._lanes == 1 else f"<{self._lanes} x {element}>"

    def _type(self, character: str) -> str:
        return self._vector("i1" if character == "?" else _in_memory(character))

    def _emit(self, result_type: str, text: str) -> str:
        self._count += 1
        self.lines.append(f"%{self._prefix}.{self._count} = {text}")
        return f"{result_type} %{self._prefix}.{self._count}"

    def _constant(self, character: str, value: float) -> str:
        if character in _FLOATS:
            element = f"{_in_memory(character)} 0x{struct.pack('>d', value).hex()}"
        else:
            element = f"{'i1' if character == '?' else _in_memory(character)} {value}"
        lanes = ", ".join([element] * self._lanes)
        return element if self._lanes == 1 else f"{self._type(character)} <{lanes}>"

    def _address(self, position: int, step: int, lane: int = 0) -> str:
        offset = self._emit("i64", f"mul i64 %{self._prefix}.x, {step}")
        if lane:
            offset = self._emit("i64", f"add {offset}, {lane * step}")
        return self._emit("ptr", f"getelementptr i8, ptr %row.{position}, {offset}")

    def _load(self, character: str, position: int, step: int) -> str:
        element, start = _in_memory(character), len(self.lines)
        vector = self._vector(element)
        if step == dtype(character).itemsize or (self._lanes == 1 and step):
            value = self._emit(vector, f"load {vector}, {self._address(position, step)}, align 1")
        elif step:
            value = f"{vector} poison"
            for lane in range(self._lanes):
                item = self._emit(element, f"load {element}, {self._address(position, step, lane)}")
                value = self._emit(vector, f"insertelement {value}, {item}, i32 {lane}")
        else:
            value = self._spread(
                self._emit(element, f"load {element}, ptr %row.{position}"), vector
            )
        if character == "?":
            value = self._emit(self._type("?"), f"icmp ne {value}, zeroinitializer")
        if not step:
            self.once_a_row += self.lines[start:]
            del self.lines[start:]
        return value

    def _spread(self, item: str, vector: str) -> str:
        if self._lanes == 1:
            return item
        first = self._emit(vector, f"insertelement {vector} poison, {item}, i32 0")
        mask = f"{self._vector('i32')} zeroinitializer"
        return self._emit(vector, f"shufflevector {first}, {vector} poison, {mask}")

    def _store(self, value: str, character: str, position: int, step: int) -> None:
        if character == "?":
            value = self._emit(self._vector("i8"), f"zext {value} to {self._vector('i8')}")
        if step == dtype(character).itemsize or self._lanes == 1:
            self.lines.append(f"store {value}, {self._address(position, step)}, align 1")
            return
        for lane in range(self._lanes):
            item = self._emit(_in_memory(character), f"extractelement {value}, i32 {lane}")
            self.lines.append(f"store {item}, {self._address(position, step, lane)}")

    def _compute(self, name: str, source: str, target: str, operands: list[str]) -> str:
        if name == "where":
            return self._emit(self._type(target), f"select {', '.join(operands)}")
        if name == CAST:
            return self._cast(operands[0], source, target)
        if name == "square":
            name, operands = "multiply", operands * 2
        if source in _FLOATS:
            return self._on_floats(name, source, operands)
        if name == "negative":
            name, operands = "subtract", [self._constant(source, 0), *operands]
        elif name in ("invert", "logical_not"):
            name, operands = "bitwise_xor", [*operands, self._constant(source, -1)]
        if name in _COMPARISONS:
            sign = "" if name not in _ORDERS else "s" if source in _SIGNED else "u"
            opcode = f"icmp {sign}{_COMPARISONS[name]}"
        else:
            opcode = (_ON_BOOLS if source == "?" else _ON_INTEGERS)[name]
        right = operands[1].removeprefix(self._type(source))
        return self._emit(self._type(target), f"{opcode} {operands[0]},{right}")

    def _on_floats(self, name: str, character: str, operands: list[str]) -> str:
        if name == "negative":
            return self._emit(self._type(character), f"fneg {operands[0]}")
        if name == "absolute":
            return self._call("fabs", character, character, character, operands)
        if name == "isnan":
            name, operands = "not_equal", operands * 2
        elif name == "reciprocal":
            name, operands = "divide", [self._constant(character, 1), *operands]
        elif name in _SCALINGS:
            factor = float(ufunc_named(name)(dtype(character).type(1)))
            name, operands = "multiply", [*operands, self._constant(character, factor)]
        if name in _COMPARISONS:
            predicate = "une" if name == "not_equal" else f"o{_COMPARISONS[name]}"
            options = f'metadata !"{predicate}", {_STRICT}'
            return self._call("fcmp", character, character, "?", operands, options)
        opcode = _ON_FLOATS.get(name, name)
        return self._call(opcode, character, character, character, operands, _ROUNDED)

    def _cast(self, value: str, source: str, target: str) -> str:
        if self._type(source) == self._type(target):
            return value
        if source in _FLOATS:
            opcode, options = ("fpext", _STRICT) if source == "f" else ("fptrunc", _ROUNDED)
            return self._call(opcode, target + source, source, target, [value], options)
        if target in _FLOATS:
            if source not in "il":
                value, source = self._cast(value, source, "i"), "i"
            return self._call("sitofp", target + source, source, target, [value], _ROUNDED)
        if source != "?" and dtype(source).itemsize > dtype(target).itemsize:
            opcode = "trunc"
        else:
            opcode = "sext" if source in _SIGNED else "zext"
        return self._emit(self._type(target), f"{opcode} {value} to {self._type(target)}")

    def _call(
        self,
        name: str,
        overloads: str,
        source: str,
        target: str,
        operands: list[str],
        options: str = "",
    ) -> str:
        """An intrinsic, whose name ends in the types for which it is overloaded."""
        lanes = f"v{self._lanes}" if self._lanes > 1 else ""
        suffixes = [f"{lanes}{dtype(each).kind}{8 * dtype(each).itemsize}" for each in overloads]
        family = "llvm.experimental.constrained" if options else "llvm"
        function = f"{self._type(target)} @{'.'.join([family, name, *suffixes])}"
        extras = options.split(", ") if options else []
        parameters = [self._type(source)] * len(operands) + ["metadata"] * len(extras)
        self.declarations.add(f"declare {function}({', '.join(parameters)})")
        return self._emit(self._type(target), f"call {function}({', '.join(operands + extras)}) #0")


def _in_memory(character: str) -> str:
    return {"f": "float", "d": "double"}.get(character) or f"i{8 * dtype(character).itemsize}"
