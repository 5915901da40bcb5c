"""What a call does with the loans of its callee, its receiver and its arguments."""

import ast
from functools import cache

from scopeguard._compiler.checks.borrows import concurrency, containers, library, stores
from scopeguard._compiler.checks.borrows.arguments import Argument, Call
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.kinds import Rule
from scopeguard._compiler.checks.borrows.library import KINDS
from scopeguard._compiler.checks.borrows.loans import (
    AWAITED,
    ITEM,
    Loan,
    Value,
    bare,
    derived,
    inside,
    join,
    through,
)
from scopeguard._compiler.checks.borrows.names import Namespace
from scopeguard._compiler.checks.borrows.operations import (
    attribute,
    call_value,
    elements,
    is_iterated_through,
    needed_by_methods,
    operate,
    path_below,
)
from scopeguard._compiler.checks.borrows.project_calls import call_function, construct

_ENTERERS = ("enter_context", "enter_async_context")


def invoke(frame: Frame, call: Call) -> Value:
    """Make the call, and give the loans of its result."""
    if frame.unfinished:
        concurrency.note_waiting(frame, call)
    if not (call.callee or call.receiver or call.passed or isinstance(call.function, ast.Name)):
        if call.method == "removeHandler":
            frame.stores.pop(None, None)
        return ()
    result = call_value(frame, call.callee, call.node)
    if call.receiver:
        result = join(result, _on_receiver(frame, call))
    _note_explicit_terminal(frame, call)
    names = frame.namespace.spellings(call.function)
    listed = (
        bool(names)
        and not names[0].startswith(".")
        and (names[0] in _rules() or names[0] in library.THREADS)
    )
    target, bound = (None, False) if listed else _project_callee(frame.namespace, call)
    if target is None or target.is_opaque:
        return join(result, _library_call(frame, call, names if target is None else ()))
    if target.is_class:
        return join(result, construct(frame, target, call))
    return join(result, call_function(frame, target, call, bound))


def _project_callee(namespace: Namespace, call: Call) -> tuple[Namespace | None, bool]:
    """The function or class called, and whether the call leaves out its first parameter."""
    function = call.function
    if found := namespace.definition(function):
        return found, "builtins.classmethod" in found.decorators
    if not isinstance(function, ast.Attribute):
        return None, False
    holder = next((loan.holder for loan in call.receiver if loan.holder), None)
    is_super = isinstance(function.value, ast.Call) and not function.value.args
    found = namespace.bound_method(function) if is_super or not holder else None
    found = found or (holder and holder.method(function.attr))
    if found is None or found.is_property:
        return None, False
    return found, found.self_name is not None


def _on_receiver(frame: Frame, call: Call) -> Value:
    """A method of a resource or a container. The project's own methods are called afterwards."""
    method = call.method
    assert method is not None
    own = bare(call.receiver)
    result = operate(frame, own, method, call.node)
    fields = tuple(loan for loan in call.receiver if loan.path and loan.path[0].key == method)
    result = join(result, call_value(frame, attribute(frame, fields, method, call.node), call.node))
    if method == "start":
        concurrency.start_thread_object(frame, call)
    if isinstance(receiver := call.receiver_node, ast.Name):
        for loan in own:
            if loan.dead and (method in loan.kind.revives or f".{method}" in library.RECREATORS):
                frame.forget(receiver.id, loan.resource)
            elif method == "close" and method in loan.kind.terminals:
                frame.close_variable(receiver.id, call.node)
    return join(result, containers.look_into(frame, call))


def _note_explicit_terminal(frame: Frame, call: Call) -> None:
    for loan in bare(call.value(0)):
        terminal = loan.resource.terminal
        if terminal and _is_same_name(terminal, call.function):
            frame.end_early(loan, call.node, "this is its terminal")


def _is_same_name(first: ast.expr, second: ast.expr) -> bool:
    while isinstance(first, ast.Attribute) and isinstance(second, ast.Attribute):
        if first.attr != second.attr:
            return False
        first, second = first.value, second.value
    return isinstance(first, ast.Name) and isinstance(second, ast.Name) and first.id == second.id


def _library_call(frame: Frame, call: Call, names: tuple[str, ...]) -> Value:
    if call.method in _ENTERERS:
        return _enter_context(frame, call)
    if not call.passed:
        _lend_receiver(frame, call)
        return ()
    if (deferred := concurrency.defer(frame, call, names, invoke)) is not None:
        return deferred
    if containers.add_to(frame, call):
        return call.value(1) if call.method == "setdefault" else ()
    name = names[0] if names else ""
    if (special := _special_call(frame, call, name)) is not None:
        return special
    result = containers.build(name, call) or containers.named_tuple(frame, call)
    inert = bool(result) or not library.INERT.isdisjoint(names)
    for argument in call.arguments:
        for loan in argument.value:
            if rule := _rule_for(frame, names, argument, loan):
                result = join(result, _follow(frame, rule, loan, call, argument, name))
            elif not inert:
                frame.lend((loan,), call.node)
                if isinstance(argument.node, ast.Name):
                    stores.note_lent(frame, argument.node.id, loan)
    _lend_receiver(frame, call)
    return result


def _lend_receiver(frame: Frame, call: Call) -> None:
    """A method that we cannot read may use whatever its object holds."""
    if isinstance(call.receiver_node, ast.Name):
        for loan in call.receiver:
            if loan.path and loan.path[0].via == "field":
                frame.lend((loan,), call.node)
                stores.note_lent(frame, call.receiver_node.id, loan)


def _special_call(frame: Frame, call: Call, name: str) -> Value | None:
    first = call.value(0)
    if name in library.IDENTITIES:
        return call.value(library.IDENTITIES[name])
    if name in library.CLOSERS:
        return first
    if name in library.ENDERS:
        for loan in bare(first):
            frame.end_early(
                loan, call.node, f"it is passed to `{name.removeprefix('scopeguard.')}`"
            )
        return ()
    if name in library.RECREATORS:
        for loan in first:
            loan.resource.closes &= not loan.dead
        return ()
    if library.OPERATORS.get(name) == "__next__":
        return elements(frame, first, call.node)
    if name in library.OPERATORS:
        return operate(frame, first, library.OPERATORS[name], call.node)
    if call.method == "format" and _starts_with_field(call.receiver_node):
        return path_below(first, call.node)
    if name == "builtins.setattr":
        containers.set_attribute(frame, call)
        return ()
    if call.method in ("addHandler", "removeHandler"):
        frame.stores.pop(None, None)
        if call.method == "addHandler":
            stores.keep_globally(frame, first, call.node, "the logger")
        return ()
    if name in ("builtins.map", "itertools.chain.from_iterable"):
        return _lazy_over_items(frame, call, name)
    return None


def _starts_with_field(template: ast.expr | None) -> bool:
    return str(stores.constant_key(template)).startswith(("{}/", "{0}/"))


def _lazy_over_items(frame: Frame, call: Call, name: str) -> Value | None:
    """An iterator that works on the resources in a container, one after another."""
    function, items = call.argument(0), through(call.passed, ITEM)
    if not items or function is None:
        return None
    with frame.deferring() as needed:
        if name == "builtins.map":
            arguments = [Argument(0, function.node, items)]
            result = invoke(frame, Call(call.node, function.node, function.value, (), arguments))
        else:
            result = elements(frame, items, call.node)
    return join(derived(needed, "iterator", call.node), inside(result, ITEM))


def _enter_context(frame: Frame, call: Call) -> Value:
    """What an exit stack enters is closed with the stack."""
    manager = call.argument(0)
    stacks = [loan for loan in bare(call.receiver) if "pop_all" in loan.kind.settles]
    if manager is None:
        return ()
    acquired = frame.acquisitions.under_with(frame.namespace, manager.node) if stacks else None
    entered = tuple(
        Loan(stack.resource, call.node, shape.kind, shape.path)
        for stack in stacks
        if not stack.resource.ended
        for shape in (acquired.bound if acquired else ())
    )
    result = join(manager.value, entered)
    return inside(result, AWAITED) if call.method == _ENTERERS[1] else result


def _rule_for(frame: Frame, names: tuple[str, ...], argument: Argument, loan: Loan) -> Rule | None:
    for name in names:
        for rule, slots in _rules().get(name, ()):
            if (not slots or str(argument.slot) in slots) and _has_trait(frame, loan, rule.trait):
                return rule
    return None


def _has_trait(frame: Frame, loan: Loan, trait: str) -> bool:
    if not loan.path:
        # Whatever iterates also calls the functions that it is given, as `map` and `sorted` do.
        return trait in loan.kind.traits or (trait == "iterable" and loan.kind is KINDS["function"])
    if loan.holder and trait == "iterable":
        return is_iterated_through(frame, loan)
    if loan.holder and trait == "stream":
        return needed_by_methods(frame, loan, ("read", "readline", "write"))
    return False


def _follow(frame: Frame, rule: Rule, loan: Loan, call: Call, given: Argument, name: str) -> Value:
    if loan.kind is KINDS["temporary name"] and (rule.gives or _is_for_writing(call, given, name)):
        loan.resource.closes &= not (rule.uses and loan.dead)  # it makes the file anew
        return (loan,) if rule.gives == "path" else ()
    if rule.uses:
        frame.use(loan, call.node)
    copies = name in library.MAY_COPY and len(call.arguments) > 1
    if rule.gives is None or copies or (rule.uses and loan.dead):
        return ()
    result = (loan.derive(rule.gives, call.node),)
    return inside(result, ITEM) if rule.several else result


def _is_for_writing(call: Call, path: Argument, name: str) -> bool:
    if name in library.CREATORS:
        return True
    if name.startswith(("shutil.", "os.")):
        return path.slot in (1, "dst")
    mode = call.argument(1, "mode")
    return mode is not None and not str(stores.constant_key(mode.node)).startswith("r")


@cache
def _rules() -> dict[str, list[tuple[Rule, list[str]]]]:
    """The rules by the name of the function, each with its slots."""
    by_name: dict[str, list[tuple[Rule, list[str]]]] = {}
    for rule in library.RULES:
        for entry in rule.names.split():
            name, _, slots = entry.partition(":")
            by_name.setdefault(name, []).append((rule, slots.split(",") if slots else []))
    return by_name
