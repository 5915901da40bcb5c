"""Calls that make a function run later: threads, tasks, executors, callbacks and `partial`."""

import ast
from collections.abc import Callable

from scopeguard._compiler.checks.borrows import library
from scopeguard._compiler.checks.borrows.arguments import Argument, Call, unpacked
from scopeguard._compiler.checks.borrows.frame import Frame, Work
from scopeguard._compiler.checks.borrows.library import KINDS
from scopeguard._compiler.checks.borrows.loans import (
    AWAITED,
    RESULT,
    Value,
    derived,
    inside,
    join,
)
from scopeguard._compiler.checks.borrows.operations import elements, needed_by_methods

Invoke = Callable[[Frame, Call], Value]


def defer(frame: Frame, call: Call, names: tuple[str, ...], invoke: Invoke) -> Value | None:
    """The result of such a call. None for any other call."""
    for name in names:
        if name in library.THREADS:
            return _thread(frame, call, *library.THREADS[name], invoke)
        if name in library.TASK_STARTERS:
            return _start_coroutines(frame, call)
        function = call.argument(library.SCHEDULERS.get(name, 0))
        if function is None:
            continue
        if name in library.DEFERRERS:
            kind = library.DEFERRERS[name]
            needed, result = _rehearse(frame, call.forwarded(function), invoke)
            later = inside(result, RESULT if kind == "function" else AWAITED)
            return join(derived(needed, kind, call.node), later)
        if name in library.REGISTRARS:
            needed, _ = _rehearse(frame, call.forwarded(function), invoke)
            frame.start(Work(needed, call.node, "callback"), call.node)
            return ()
        if name == ".map" and _is_executor(frame, call):
            return _map(frame, call, function, invoke)
        if name in library.SCHEDULERS and _schedules(frame, call, function):
            forwarded = call.forwarded(function)
            if name == ".apply_async":
                forwarded = _with_packed_arguments(call, function, 1)
            needed, result = _rehearse(frame, forwarded, invoke)
            return _start(frame, call, join(needed, _coroutines(result)))
    return None


def note_waiting(frame: Frame, call: Call) -> None:
    """After `queue.join()` or `done.wait()`, say, the work started so far may be over."""
    if call.method not in library.WAITS or frame.is_deferring:
        return
    if call.method in ("join", "get") and call.argument(0):
        return  # of a string, a path or a dictionary
    if not any(loan.origin in frame.work for loan in call.receiver):
        frame.wait_for_all()


def start_thread_object(frame: Frame, call: Call) -> None:
    """`start()` on the project's own subclass of `Thread`."""
    for loan in call.receiver:
        is_thread = loan.holder and "threading.Thread" in loan.holder.library_bases
        if is_thread and needed_by_methods(frame, loan, ("run",)):
            frame.start(Work((loan,), call.node, "thread"), call.node)


def _thread(frame: Frame, call: Call, keyword: str, position: int, invoke: Invoke) -> Value:
    function = call.argument(1, keyword)
    if function is None:
        return ()
    needed, _ = _rehearse(frame, _with_packed_arguments(call, function, position), invoke)
    return derived(needed, "thread", call.node)


def _with_packed_arguments(call: Call, function: Argument, position: int) -> Call:
    packs = (call.argument(position, "args"), call.argument(position + 1, "kwargs", "kwds"))
    arguments = [each for pack in packs if pack for each in unpacked(pack.node, pack.value)]
    return Call(call.node, function.node, function.value, (), arguments)


def _rehearse(frame: Frame, call: Call, invoke: Invoke) -> tuple[Value, Value]:
    """What a call will need when it is made, and the loans of its result."""
    with frame.deferring() as needed:
        result = invoke(frame, call)
    return tuple(needed), result


def _schedules(frame: Frame, call: Call, function: Argument) -> bool:
    """Forms and job queues have a `submit` too, which does not take a function."""
    if call.method != "submit" or function.value or call.receiver_node is None:
        return True
    namespace = frame.namespace
    if _is_executor(frame, call):
        return True
    if isinstance(function.node, ast.Attribute) and namespace.bound_method(function.node):
        return True
    return bool(namespace.definition(function.node) or namespace.qualified(function.node))


def _is_executor(frame: Frame, call: Call) -> bool:
    made_by = call.receiver_node and frame.namespace.type_of(call.receiver_node)
    return isinstance(made_by, str) and library.OPENERS.get(made_by) is KINDS["executor"]


def _map(frame: Frame, call: Call, function: Argument, invoke: Invoke) -> Value:
    """An executor reads the iterables at once, and runs the function later."""
    mapped = call.forwarded(function)
    items = [
        each._replace(value=elements(frame, each.value, call.node)) for each in mapped.arguments
    ]
    needed, _ = _rehearse(frame, mapped._replace(arguments=items), invoke)
    return _start(frame, call, needed)


def _start_coroutines(frame: Frame, call: Call) -> Value:
    coroutines = _coroutines(call.passed)
    frame.lend(tuple(loan for loan in call.passed if loan not in coroutines), call.node)
    return _start(frame, call, coroutines)


def _coroutines(value: Value) -> Value:
    return tuple(loan for loan in value if loan.kind is KINDS["coroutine"])


def _start(frame: Frame, call: Call, needed: Value) -> Value:
    if not needed:
        return ()
    executor = getattr(call.receiver_node, "id", None)
    resources = {loan.resource for loan in call.receiver}
    frame.start(Work(needed, call.node, "task", executor, resources), call.node)
    return derived(needed, "task", call.node)
