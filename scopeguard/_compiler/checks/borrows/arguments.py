"""A call whose arguments have been evaluated, and how they meet a function's parameters."""

import ast
from typing import NamedTuple

from scopeguard._compiler.checks.borrows.conditions import ChosenMode, flag
from scopeguard._compiler.checks.borrows.loans import Hop, Hops, Premise, Premises, Value, through
from scopeguard._compiler.library import covers
from scopeguard._compiler.semantic.namespaces import Namespace

Slot = int | str | None  # a position or a keyword; None where unpacking hides it


class Argument(NamedTuple):
    slot: Slot
    node: ast.expr
    value: Value


class Invocation(NamedTuple):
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

    def among(self, slots: frozenset[str]) -> list[Argument]:
        return [each for each in self.arguments if covers(slots, each.slot)]

    def argument(self, *slots: Slot) -> Argument | None:
        return next((each for each in self.arguments if each.slot in slots), None)

    def value(self, *slots: Slot) -> Value:
        found = self.argument(*slots)
        return found.value if found else ()

    def after(self, function: Argument) -> list[Argument]:
        """The arguments that `partial` or `submit` passes on to one of its own."""
        skipped = function.slot + 1 if isinstance(function.slot, int) else 0
        return [
            each._replace(slot=each.slot - skipped) if isinstance(each.slot, int) else each
            for each in self.arguments
            if not isinstance(each.slot, int) or each.slot >= skipped
        ]


def unpacked(node: ast.expr, value: Value, start: int | None = 0) -> list[Argument]:
    """The arguments that `*value` or `**value` gives, after `start` positional ones."""
    arguments = []
    for loan in value:
        via, key, _ = hop = loan.path[0] if loan.path else Hop("field")
        if via in ("item", "entry"):
            slot: Slot = key if via == "entry" and isinstance(key, str) else None
            if via == "item" and isinstance(key, int) and start is not None:
                slot = start + key
            arguments.append(Argument(slot, node, through((loan,), hop)))
    return arguments


def parameter_for(signature: ast.arguments, slot: Slot, skipped: int) -> tuple[str, Hops] | None:
    """The parameter that gets an argument, and where in it. `skipped` is 1 for a bound method."""
    positional = [each.arg for each in signature.posonlyargs + signature.args]
    if isinstance(slot, int):
        if slot + skipped < len(positional):
            return positional[slot + skipped], ()
        extra = Hop("item", slot + skipped - len(positional))
        return (signature.vararg.arg, (extra,)) if signature.vararg else None
    if slot and any(each.arg == slot for each in signature.args + signature.kwonlyargs):
        return slot, ()
    return (signature.kwarg.arg, (Hop("entry", slot),)) if slot and signature.kwarg else None


def defaults_of(signature: ast.arguments) -> dict[str, ast.expr]:
    positional = signature.posonlyargs + signature.args
    pairs = [
        *zip(positional[::-1], signature.defaults[::-1], strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default}


def signature_of(function: Namespace) -> ast.arguments:
    found: ast.arguments = vars(function.node)["args"]
    return found


def flags_of(signature: ast.arguments, call: Invocation, skipped: int, known: Premises) -> Premises:
    """The parameters that this call fixes. `known` has the caller's own."""
    given = defaults_of(signature)
    for argument in call.arguments:
        if parameter := parameter_for(signature, argument.slot, skipped):
            given[parameter[0]] = argument.node
        elif argument.slot is None:
            return frozenset()
    flags = set()
    for name, value in given.items():
        if isinstance(value, ast.Constant) and isinstance(value.value, bool | None):
            flags.add(flag(name, bool(value.value)))
        elif choice := ChosenMode.of(name, value):
            flags.add(Premise(choice, True, frozenset({name})))
        elif isinstance(value, ast.Name):
            flags.update(
                flag(name, truth) for truth in (True, False) if flag(value.id, truth) in known
            )
    return frozenset(flags)
