"""Calls of the project's own functions and constructors, by their inferred effects."""

import ast

from scopeguard._compiler.checks.borrows import containers, library, stores
from scopeguard._compiler.checks.borrows.arguments import Call, flags_of, parameter_for
from scopeguard._compiler.checks.borrows.effects import Effect, effect_of_method
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import Loan, Value, inside, join
from scopeguard._compiler.checks.borrows.names import Namespace
from scopeguard._compiler.checks.borrows.operations import apply, as_function
from scopeguard._compiler.semantic.bindings import parameters


def call_function(frame: Frame, function: Namespace, call: Call, bound: bool) -> Value:
    """`bound` says that the receiver fills the first parameter."""
    result, _ = _run(frame, function, call, bound, constructing=False)
    return result


def construct(frame: Frame, cls: Namespace, call: Call) -> Value:
    """The loans of a new instance."""
    initialiser = cls.method("__init__")
    if initialiser and not initialiser.is_opaque and not initialiser.is_class:
        _, held = _run(frame, initialiser, call._replace(receiver=()), True, constructing=True)
    elif not library.RECORD_MAKERS.isdisjoint({*cls.decorators, *cls.library_bases}):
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
    )


def captured_by(frame: Frame, function: Namespace) -> list[tuple[str, Value]]:
    """The variables of this frame that a function shares, itself or through its siblings."""
    if function.module is not frame.function.module or function.is_class:
        return []
    if function.scope.parent is not frame.function.scope and not any(
        name and stores.is_shared(frame.function, name) for name in frame.stores
    ):
        return []
    names = set(function.mentions)
    for name in function.mentions & frame.function.scope.bindings.keys():
        if sibling := frame.function.definition(ast.Name(name)):
            names |= sibling.mentions
    return [
        (name, frame.variables.get(name))
        for name in sorted(names & frame.variables.values.keys())
        if function.scope.owner(name) is frame.namespace.scope.owner(name)
    ]


def closure(frame: Frame, function: Namespace, node: ast.AST) -> Value:
    """The loans of a function as a value. Python binds late, so they are those of this moment."""
    result: Value = ()
    for name, value in captured_by(frame, function):
        for loan in value:
            effect = frame.effects.of(function, name, loan.shape)
            result = join(result, as_function(effect, loan, node))
    return result


def _run(
    frame: Frame, function: Namespace, call: Call, bound: bool, constructing: bool
) -> tuple[Value, Value]:
    """The loans of the result, and those that a constructor leaves in its instance."""
    signature: ast.arguments = function.node.args  # type: ignore[attr-defined]
    flags = flags_of(signature, call, bound, frame.flags)
    inputs = captured_by(frame, function)
    objects: dict[str, ast.expr] = {name: ast.Name(name, ast.Load()) for name, _ in inputs}
    if bound and function.self_name and call.receiver_node and not constructing:
        inputs.append((function.self_name, tuple(loan for loan in call.receiver if loan.path)))
        objects[function.self_name] = call.receiver_node
    for argument in call.arguments:
        if parameter := parameter_for(signature, argument.slot, bound):
            inputs.append((parameter[0], inside(argument.value, *parameter[1])))
            objects[parameter[0]] = argument.node
        else:
            frame.lend(argument.value, call.node)
    result: Value = ()
    held: Value = ()
    for name, value in inputs:
        for loan in value:
            effect = frame.effects.of(function, name, loan.shape, flags)
            result = join(result, apply(frame, effect, loan, call.node))
            source = objects[name]
            if isinstance(source, ast.Name) and (effect.uses or effect.lends):
                stores.note_lent(frame, source.id, loan)
            if effect.releases:
                stores.release(frame, source, loan)
            for keeper, kept in _kept(effect, loan, call):
                if constructing and keeper == function.self_name:
                    held = join(held, kept)
                else:
                    _store(frame, function, objects.get(keeper or ""), keeper, kept, call)
    return result, held


def _kept(effect: Effect, loan: Loan, call: Call) -> list[tuple[str | None, Value]]:
    if loan.dead and effect.uses:
        return []
    plain = not loan.resource.strict and loan.resource.site is not None
    parked = effect.parks if plain else frozenset()
    return [
        (keeper, (loan.reshape(shape, call.node),))
        for keeper, shape in effect.keeps
        if (keeper, shape) not in parked
    ]


def _store(
    frame: Frame,
    function: Namespace,
    holder: ast.expr | None,
    keeper: str | None,
    kept: Value,
    call: Call,
) -> None:
    signature: ast.arguments = function.node.args  # type: ignore[attr-defined]
    if holder is not None:
        stores.keep(frame, holder, kept, call.node)
    elif keeper and function.scope.owner(keeper) is frame.function.scope:
        stores.keep(frame, ast.Name(keeper, ast.Load()), kept, call.node)
    elif keeper not in {parameter.arg for parameter in parameters(signature)}:
        name = getattr(function.node, "name", "lambda")
        stores.keep_globally(frame, kept, call.node, f"`{name}()`")


def _fill_record(frame: Frame, cls: Namespace, call: Call) -> Value:
    names = [
        statement.target.id
        for each in reversed(cls.lineage)
        for statement in each.statements()
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
    ]
    held = containers.record(call, names, cls, "typing.NamedTuple" in cls.library_bases)
    for loan in held:
        effect = effect_of_method(frame.effects, cls, "__post_init__", loan.shape)
        apply(frame, effect, loan, call.node)
        held = join(held, tuple(loan.reshape(shape, call.node) for _, shape in effect.keeps))
    return tuple(loan for loan in held if loan.path)
