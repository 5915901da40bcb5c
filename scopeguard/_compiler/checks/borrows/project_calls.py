"""Calls of the project's own functions and constructors, by their effects."""

import ast

from scopeguard._compiler.checks.borrows import containers, places
from scopeguard._compiler.checks.borrows.arguments import (
    Invocation,
    flags_of,
    parameter_for,
    signature_of,
)
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import STAND_IN, Value, inside
from scopeguard._compiler.checks.borrows.operations import apply, as_function
from scopeguard._compiler.checks.borrows.trace import effect_of_method
from scopeguard._compiler.semantic.namespaces import Namespace


def construct(frame: Frame, cls: Namespace, call: Invocation) -> Value:
    """The loans of a new instance."""
    initialiser = cls.method("__init__")
    if initialiser and not initialiser.is_opaque and not initialiser.is_class:
        held = call_function(frame, initialiser, call._replace(receiver=()), True, constructs=True)
    elif any(
        cls.library.has(each, "makes_record") for each in (*cls.decorators, *cls.library_bases)
    ):
        held = _fill_record(frame, cls, call)
    else:
        frame.lend(call.passed, call.node)
        return ()
    # A base class's constructor made the fields, but the methods are this class's.
    return tuple(
        loan._replace(path=(loan.path[0]._replace(owner=cls), *loan.path[1:]), origin=call.node)
        if loan.path[0].via == "field"
        else loan
        for loan in held
        if loan.path
    )


def call_function(
    frame: Frame, function: Namespace, call: Invocation, is_bound: bool, constructs: bool = False
) -> Value:
    """The loans of the result, or those that a constructor leaves in its instance."""
    signature = signature_of(function)
    flags = flags_of(signature, call, is_bound, frame.state.known)
    inputs = captured_by(frame, function)
    objects: dict[str | None, ast.expr] = {name: ast.Name(name, ast.Load()) for name, _ in inputs}
    if is_bound and function.self_name and call.receiver_node and not constructs:
        inputs.append((function.self_name, tuple(loan for loan in call.receiver if loan.path)))
        objects[function.self_name] = call.receiver_node
    for argument in call.arguments:
        if parameter := parameter_for(signature, argument.slot, is_bound):
            inputs.append((parameter[0], inside(argument.value, *parameter[1])))
            objects[parameter[0]] = argument.node
        else:
            frame.lend(argument.value, call.node)
    result: Value = ()
    for name, loan in ((name, loan) for name, value in inputs for loan in value):
        effect = frame.effects.of(function, name, loan.as_argument(), flags)
        returned = apply(frame, effect, loan, call.node)
        result += () if constructs else returned
        if effect.uses or effect.lends:
            places.put_to_work(frame, objects[name], loan)
        if effect.replaces and (place := places.place_of(frame, objects[name])):
            places.take_out(frame, place._replace(path=place.path + loan.path))
        may_park = not loan.resource.is_scoped and loan.resource is not STAND_IN
        for keeper, shape, is_parked in () if loan.ended and effect.uses else effect.keeps:
            kept = (loan.come_back(shape, call.node),)
            if is_parked and may_park:
                frame.lend((loan,), call.node)
            elif constructs and keeper == function.self_name:
                result += kept
            else:
                _store(frame, function, keeper, objects.get(keeper), kept, call.node)
    return result


def _store(
    frame: Frame,
    function: Namespace,
    keeper: str | None,
    holder: ast.expr | None,
    kept: Value,
    node: ast.AST,
) -> None:
    owner = function.scope.owner(keeper) if keeper else None
    if keeper and holder is None and owner is frame.function.scope:
        holder = ast.Name(keeper, ast.Load())
    if holder is not None:
        places.keep(frame, holder, kept, node)
    elif owner is not function.scope or places.is_imported(function, keeper or ""):
        places.keep_globally(frame, kept, node, f"`{getattr(function.node, 'name', 'lambda')}()`")


def captured_by(frame: Frame, function: Namespace) -> list[tuple[str, Value]]:
    """The variables of this frame that a function shares, itself or through its siblings."""
    if function.module is not frame.function.module or function.is_class:
        return []
    held = (name for name in frame.state.values if isinstance(name, str))
    shared = [
        name for name in held if function.scope.owner(name) is frame.namespace.scope.owner(name)
    ]
    if not (shared := [name for name in shared if frame.namespace.scope.lookup(name)]):
        return []
    names = set(function.mentions)
    for name in function.mentions & frame.function.scope.bindings.keys():
        if sibling := frame.function.definition(ast.Name(name)):
            names |= sibling.mentions
    return [(name, frame.state.get(name)) for name in shared if name in names]


def closure(frame: Frame, function: Namespace, node: ast.AST) -> Value:
    """The loans of a function as a value. Python binds late, so they are those of this moment."""
    result: Value = ()
    for name, value in captured_by(frame, function):
        frame.captured.setdefault(name, set()).add(node)
        for loan in value:
            effect = frame.effects.of(function, name, loan.as_argument(), frozenset())
            result += as_function(frame, effect, loan, node)
    return result


def _fill_record(frame: Frame, cls: Namespace, call: Invocation) -> Value:
    names = [
        statement.target.id
        for each in reversed(cls.lineage)
        for statement in each.statements()
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
    ]
    held = containers.record(call, names, cls, "typing.NamedTuple" in cls.library_bases)
    for loan in held:
        effect = effect_of_method(frame.effects, cls, "__post_init__", loan)
        apply(frame, effect, loan, call.node)
        held += tuple(loan.come_back(shape, call.node) for _, shape, _ in effect.keeps)
    return held
