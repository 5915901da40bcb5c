"""What a call does with the loans of its callee, its receiver and its arguments."""

import ast

from scopeguard._compiler.checks.borrows import containers
from scopeguard._compiler.checks.borrows.arguments import Argument, Invocation, unpacked
from scopeguard._compiler.checks.borrows.frame import RUNNING, STDOUT, Frame
from scopeguard._compiler.checks.borrows.library_calls import call_library
from scopeguard._compiler.checks.borrows.loans import (
    AWAITED,
    ITEM,
    RESULT,
    Value,
    bare,
    inside,
    through,
    together,
)
from scopeguard._compiler.checks.borrows.operations import (
    attribute,
    call_value,
    elements,
    is_needed_by,
    operate,
)
from scopeguard._compiler.checks.borrows.project_calls import call_function, construct
from scopeguard._compiler.checks.borrows.trace import Work
from scopeguard._compiler.library import Row
from scopeguard._compiler.semantic import values
from scopeguard._compiler.semantic.namespaces import Namespace


def invoke(frame: Frame, call: Invocation) -> Value:
    """Make the call, and give the loans of its result."""
    namespace, node, held = frame.namespace, call.node, frame.state.values
    if not (call.callee or call.receiver or call.passed or RUNNING in held or STDOUT in held):
        is_local = isinstance(call.function, ast.Name) and not namespace.dotted(call.function)
        if not (is_local or frame.trace.stores):
            return ()  # it cannot even have captured one
    for loan in (*call.receiver, *call.passed):
        if loan.path and isinstance(loan.resource.site, ast.Attribute):
            frame.revive(loan)  # an object knows best what to do about a field that it has closed
            return ()
    if isinstance(node, ast.Call) and node.func is call.function:
        rows = values.rows_of(namespace, node)
    else:
        rows = [row for row in values.rows_for(namespace, call.function) if not row.when]
    _note_surroundings(frame, call, rows)
    if any("awaitable" in row.roles and "enters" not in row.roles for row in rows):
        with frame.rehearsal() as needed:
            result = _invoke_now(frame, call, rows)
        if not any(loan.kind.ends_with(call.method or "") for loan in call.receiver):
            return frame.made(needed, "coroutine", node) + inside(result, AWAITED)
    return together(_invoke_now(frame, call, rows))


def _invoke_now(frame: Frame, call: Invocation, rows: list[Row]) -> Value:
    result = call_value(frame, call.callee, call.node)
    if call.receiver:
        result += _on_receiver(frame, call)
    for loan in bare(call.value(0)):
        if (terminal := loan.resource.terminal) and ast.dump(terminal) == ast.dump(call.function):
            frame.end(loan, call.node, "this is its terminal")
    is_listed = bool(rows) and bool(frame.namespace.dotted(call.function))
    target, is_bound = (None, False) if is_listed else _project_callee(frame.namespace, call)
    if target and target.is_class:
        return result + construct(frame, target, call)
    if target and not target.is_opaque:
        return result + call_function(frame, target, call, is_bound)
    for row in () if target else rows:
        if row.runs and (later := _run_later(frame, call, row)) is not None:
            result += later
            if row.later != "iterator":
                return result
    return result + call_library(frame, call, [] if target else rows)


def _project_callee(namespace: Namespace, call: Invocation) -> tuple[Namespace | None, bool]:
    """The function or class called, and whether the call leaves out its first parameter."""
    function = call.function
    if found := namespace.definition(function):
        return found, "builtins.classmethod" in found.decorators
    if not isinstance(function, ast.Attribute):
        return None, False
    holder = next((loan.holder for loan in call.receiver if loan.holder), None)
    if holder and not values.is_super(namespace, function.value):
        found = holder.method(function.attr)
    else:
        found = values.callee_of(namespace, function)
    if found is None or found.is_decorated("makes_property"):
        return None, False
    return found, found.self_name is not None


def _on_receiver(frame: Frame, call: Invocation) -> Value:
    """A method of a resource or a container. The project's own methods are called afterwards."""
    method, node, receiver = call.method or "", call.node, call.receiver_node
    own = bare(call.receiver)
    result = operate(frame, own, method, node)
    fields = tuple(loan for loan in call.receiver if loan.path and loan.path[0].key == method)
    result += call_value(frame, attribute(frame, fields, method, node), node)
    for loan in call.receiver if method == "start" else ():
        is_thread = loan.holder and "threading.Thread" in loan.holder.library_bases
        if is_thread and is_needed_by(frame, loan, ("run",)):
            frame.start((loan,), Work(node, "thread", ()), node)
    if isinstance(receiver, ast.Name) and any(loan.kind.ends_with(method) for loan in own):
        _end_in_variable(frame, receiver.id, node)
    return result + containers.look_into(frame, call)


def _end_in_variable(frame: Frame, name: str, node: ast.AST) -> None:
    """Whichever resource the variable has, it has ended. Its aliases may have another."""
    ended = (
        loan._replace(ended=node)
        if loan.tie == "is" and not (loan.path or loan.ended or loan.resource.is_scoped)
        else loan
        for loan in frame.state.get(name)
    )
    if not frame.expects_failure:
        frame.set(name, together(ended))


def _note_surroundings(frame: Frame, call: Invocation, rows: list[Row]) -> None:
    """What a call does to loans that it is not given."""
    roles = {role for row in rows for role in row.roles}
    if "prints" in roles and not call.argument("file", None):
        for loan in frame.state.get(STDOUT):
            frame.use(loan, call.node)
    if any(row.removes for row in rows):
        for work in frame.running():
            work.is_waited_for |= work.sort == "callback"
        frame.trace.taken_out.update((None, each.loan.resource) for each in frame.trace.stores)
    # After `queue.join()` or `done.wait()`, say, the work started so far may be over.
    is_lookup = call.method in ("join", "get") and call.argument(0)  # of a string or a dictionary
    is_about_one = any(loan.origin in frame.trace.work for loan in call.receiver)
    waits = "waits" in roles and not (is_lookup or is_about_one)
    for work in frame.running():
        if work.sort != "callback" and work.node is not call.node:
            work.is_waited_for |= waits
            work.may_be_waited_for |= not (rows or bare(call.receiver))


def _run_later(frame: Frame, call: Invocation, row: Row) -> Value | None:
    """The result of a call that starts or wraps a function. None if this call does neither."""
    needed: Value = ()
    results: Value = ()
    functions = [each for each in call.among(row.runs) if _may_run(frame, call, each)]
    for function in functions:
        if "*" in row.runs or any(loan.kind.name == "coroutine" for loan in function.value):
            coroutines = tuple(loan for loan in function.value if loan.kind.name == "coroutine")
            frame.lend(tuple(set(function.value) - set(coroutines)), call.node)
            needed += coroutines
            continue
        passed = _passed_on(frame, call, row, function)
        if row.later == "iterator" and not any(each.value for each in passed):
            return None
        with frame.rehearsal() as rehearsed:
            results += invoke(
                frame, Invocation(call.node, function.node, function.value, (), passed)
            )
        needed += tuple(rehearsed)
    if not functions:
        return None
    if row.later == "task" or row.later == "callback":
        needed += tuple(loan for loan in results if loan.kind.name == "coroutine")
        starter = (
            getattr(call.receiver_node, "id", ""),
            *(loan.resource for loan in call.receiver),
        )
        task = frame.start(needed, Work(call.node, row.later, starter), call.node)
        return task if row.later == "task" else ()
    hop = {"function": RESULT, "coroutine": AWAITED, "iterator": ITEM}.get(row.later)
    return frame.made(needed, row.later, call.node) + (inside(results, hop) if hop else ())


def _may_run(frame: Frame, call: Invocation, function: Argument) -> bool:
    """Forms and job queues have a `submit` too, which does not take a function."""
    namespace, receiver = frame.namespace, call.receiver_node
    if call.method != "submit" or function.value or not receiver:
        return True
    is_function = values.callee_of(namespace, function.node) or namespace.dotted(function.node)
    return bool(is_function or values.kind_of(namespace, receiver))


def _passed_on(frame: Frame, call: Invocation, row: Row, function: Argument) -> list[Argument]:
    if row.packed:
        return [each for pack in call.among(row.packed) for each in unpacked(pack.node, pack.value)]
    passed = call.after(function)
    if row.maps and row.later == "iterator":
        return [each._replace(value=through(each.value, ITEM)) for each in passed]
    if row.maps:  # an executor reads the iterables at once
        return [each._replace(value=elements(frame, each.value, call.node)) for each in passed]
    return passed
