"""A call whose arguments have been evaluated, and how they meet a function's parameters."""

import ast
from typing import NamedTuple

from scopeguard._compiler.checks.borrows.effects import Flags
from scopeguard._compiler.checks.borrows.loans import ENTRY, ITEM, Path, Step, Value, through

Slot = int | str | None  # a position or a keyword; None where unpacking hides it


class Argument(NamedTuple):
    slot: Slot
    node: ast.expr
    value: Value


class Call(NamedTuple):
    node: ast.AST
    function: ast.expr
    callee: Value
    receiver: Value  # of a method
    arguments: list[Argument]

    @property
    def method(self) -> str | None:
        return self.function.attr if isinstance(self.function, ast.Attribute) else None

    @property
    def receiver_node(self) -> ast.expr | None:
        return self.function.value if isinstance(self.function, ast.Attribute) else None

    @property
    def passed(self) -> Value:
        return tuple(loan for argument in self.arguments for loan in argument.value)

    def argument(self, *slots: Slot) -> Argument | None:
        return next((each for each in self.arguments if each.slot in slots), None)

    def value(self, *slots: Slot) -> Value:
        found = self.argument(*slots)
        return found.value if found else ()

    def forwarded(self, function: Argument) -> "Call":
        """The call of one argument with those after it, as `partial` and `submit` make it."""
        assert isinstance(function.slot, int)
        skipped = function.slot + 1
        rest = [
            each._replace(slot=each.slot - skipped) if isinstance(each.slot, int) else each
            for each in self.arguments
            if not isinstance(each.slot, int) or each.slot >= skipped
        ]
        return Call(self.node, function.node, function.value, (), rest)


def unpacked(node: ast.expr, value: Value, start: int | None = 0) -> list[Argument]:
    """The arguments that `*value` or `**value` gives, after `start` positional ones."""
    arguments = []
    for loan in value:
        step = loan.path[0] if loan.path else None
        if step is None or step.via not in ("item", "entry"):
            continue
        slot: Slot = None
        if step.via == "entry":
            slot = step.key if isinstance(step.key, str) else None
        elif isinstance(step.key, int) and start is not None:
            slot = start + step.key
        arguments.append(Argument(slot, node, through((loan,), step)))
    return arguments


def parameter_for(signature: ast.arguments, slot: Slot, skipped: int) -> tuple[str, Path] | None:
    """The parameter that gets an argument, and where in it. `skipped` is 1 for a bound method."""
    positional = [each.arg for each in signature.posonlyargs + signature.args]
    if isinstance(slot, int):
        if slot + skipped < len(positional):
            return positional[slot + skipped], ()
        extra = ITEM._replace(key=slot + skipped - len(positional))
        return (signature.vararg.arg, (extra,)) if signature.vararg else None
    if slot is None:
        return None
    if any(each.arg == slot for each in signature.args + signature.kwonlyargs):
        return slot, ()
    entry: Step = ENTRY._replace(key=slot)
    return (signature.kwarg.arg, (entry,)) if signature.kwarg else None


def defaults_of(signature: ast.arguments) -> dict[str, ast.expr]:
    positional = signature.posonlyargs + signature.args
    pairs = [
        *zip(positional[::-1], signature.defaults[::-1], strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default}


def flags_of(signature: ast.arguments, call: Call, skipped: int, known: dict[str, bool]) -> Flags:
    """The parameters that this call makes True or False. `known` has the caller's own."""
    given = defaults_of(signature)
    for argument in call.arguments:
        if parameter := parameter_for(signature, argument.slot, skipped):
            given[parameter[0]] = argument.node
        elif argument.slot is None:
            return frozenset()
    flags = set()
    for name, value in given.items():
        if isinstance(value, ast.Constant) and isinstance(value.value, bool | None):
            flags.add((name, bool(value.value)))
        elif isinstance(value, ast.Name) and value.id in known:
            flags.add((name, known[value.id]))
    return frozenset(flags)
