"""Calls of other people's functions, by the rows of the library."""

import ast

from scopeguard._compiler.checks.borrows import containers, places
from scopeguard._compiler.checks.borrows.acquisitions import under_with
from scopeguard._compiler.checks.borrows.arguments import Argument, Invocation
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import (
    AWAITED,
    ITEM,
    STAND_IN,
    Loan,
    Premise,
    Value,
    bare,
    inside,
    through,
)
from scopeguard._compiler.checks.borrows.operations import (
    elements,
    is_iterated_through,
    is_needed_by,
    operate,
    path_below,
)
from scopeguard._compiler.library import Row, covers
from scopeguard._compiler.semantic.values import has_role
from scopeguard._compiler.syntax.expressions import constant

# The stand-in has been given to a wrapper that will end it when it is collected.
WRAPPED = Premise("<wrapped>")


def call_library(frame: Frame, call: Invocation, rows: list[Row]) -> Value:
    roles: set[str] = {role for row in rows for role in row.roles}
    if "enters" in roles and bare(call.receiver):
        entered = _enter_context(frame, call)
        return inside(entered, AWAITED) if "awaitable" in roles else entered
    for loan in call.receiver:
        if loan.path and loan.path[0].via == "field":  # a method that we cannot read may use it
            frame.lend((loan,), call.node)
            places.put_to_work(frame, call.receiver_node, loan)
    if not call.passed:
        return ()
    if containers.add_to(frame, call):
        return call.value(1) if call.method == "setdefault" else ()
    if special := next((row.special for row in rows if row.special), None):
        first = call.value(0)
        is_next = special == "__next__"
        return (
            elements(frame, first, call.node)
            if is_next
            else operate(frame, first, special, call.node)
        )
    template = constant(call.receiver_node) if call.method == "format" else None
    if isinstance(template, str) and template.startswith(("{}", "{0}")):
        return path_below(frame, call.value(0), template.partition("}")[2], call.node)
    result = containers.build(frame, call, roles)
    is_kept = bool(result)
    for argument in call.arguments:
        value = argument.value + (through(argument.value, ITEM) if "flattens" in roles else ())
        for loan in value:
            if row := next((row for row in rows if _is_about(frame, row, argument, loan)), None):
                result += _follow(frame, row, call, argument, loan)
            elif not is_kept:
                frame.lend((loan,), call.node)
                places.put_to_work(frame, argument.node, loan)
    return result


def _is_about(frame: Frame, row: Row, argument: Argument, loan: Loan) -> bool:
    slot = argument.slot
    whole = (
        row.ignores | row.returns | row.removes | (row.keeps if "registers" in row.roles else set())
    )
    if row.trait is None and covers(whole, slot):
        return True
    if not covers(whole | row.reads | row.wraps | row.owns | row.ends | row.creates, slot):
        return False
    if row.suffix and not _is_named_with(loan.resource.site, row.suffix):
        return False
    if loan.kind.guessed and row.trait == "descriptor" and row.owns:
        return False  # what `open` is given is more often a path
    if not loan.path:
        return row.trait is None or row.trait in loan.kind.traits
    if row.trait == "stream":
        return is_needed_by(frame, loan, ("read", "readline", "write"))
    return row.trait == "iterable" and is_iterated_through(frame, loan)


def _is_named_with(site: ast.AST, suffix: str) -> bool:
    texts = (each.value for each in ast.walk(site) if isinstance(each, ast.Constant))
    return any(isinstance(each, str) and each.endswith(suffix) for each in texts)


def _follow(frame: Frame, row: Row, call: Invocation, argument: Argument, loan: Loan) -> Value:
    slot, node = argument.slot, call.node
    if _creates(row, call, argument) and (loan.kind.name != "path" or not covers(row.reads, slot)):
        frame.revive(loan)  # though nothing can be made inside a folder that has gone
        frame.lend((loan,), node)
        return ()
    if covers(row.reads, slot):
        frame.use(loan, node, loan.kind.guessed or loan.kind.name == "function")
        if loan.ended:
            return ()
        is_listed = frame.namespace.dotted(call.function) in row.names
        if loan.tie == "owns" and (row.opens or not is_listed):
            frame.lend((loan,), node)  # a manager, or a method of anything, may keep the wrapper
    if covers(row.ends, slot) and not (loan.has("path") and loan.resource.is_scoped):
        name = frame.namespace.dotted(call.function) or "this"
        frame.end(loan, node, f"it is passed to `{name.removeprefix('scopeguard.')}`")
    if covers(row.keeps, slot) and "registers" in row.roles:
        places.keep_globally(frame, (loan,), node, "the logger")
    if covers(row.removes, slot):
        frame.trace.taken_out.add((None, loan.resource))
    if covers(row.returns, slot):  # the exit of `nullcontext(f)` leaves `f` open
        return (loan._replace(tie="needs", sure=False) if row.opens == "data" else loan,)
    kind = row.gives or row.opens or "io.file"
    if covers(row.owns, slot) and loan.tie != "needs" and not loan.path:
        owner = loan._replace(kind=frame.kind(kind), origin=node, tie="owns")
        if owner.kind.collector_ends and loan.sure:
            if loan.resource is STAND_IN:
                frame.learn(WRAPPED)
            else:
                frame.new_wrappers.append(owner)
        return (owner,)
    if loan.has("path") and (loan.kind.name not in ("path", "folder") or _starts_anew(frame, call)):
        return ()
    return frame.made((loan,), kind, node) if covers(row.wraps, slot) else ()


def _creates(row: Row, call: Invocation, argument: Argument) -> bool:
    mode = call.argument(1, "mode") if row.writes_by_mode else None
    is_writing = mode is not None and not str(constant(mode.node)).startswith("r")
    return is_writing or covers(row.creates, argument.slot)


def _starts_anew(frame: Frame, call: Invocation) -> bool:
    """Whether a later part of a path is absolute."""
    return any(
        has_role(frame.namespace, part, "makes_absolute_path")
        if isinstance(part, ast.Call)
        else str(constant(part)).startswith("/")
        for _, part, _ in call.arguments[1:]
    )


def _enter_context(frame: Frame, call: Invocation) -> Value:
    """What an exit stack enters is closed with the stack."""
    manager = call.argument(0)
    acquired = under_with(frame.effects, frame.namespace, manager.node) if manager else None
    stacks = (loan for loan in bare(call.receiver) if loan.kind.detaches and not loan.ended)
    entered = (
        loan._replace(origin=call.node, tie="needs", sure=False)
        for stack in stacks
        for loan in (acquired.entered(stack.resource) if acquired else ())
    )
    frame.lend(call.passed, call.node)
    return (*call.value(0), *entered)
