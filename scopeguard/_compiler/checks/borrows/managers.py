"""Where resources begin and end: `with` items, and what is opened and closed by hand."""

import ast
from collections.abc import Iterable

from scopeguard._compiler.checks.borrows import acquisitions, places
from scopeguard._compiler.checks.borrows.acquisitions import Acquisition
from scopeguard._compiler.checks.borrows.conditions import recurring_tests
from scopeguard._compiler.checks.borrows.expressions import bind, evaluate
from scopeguard._compiler.checks.borrows.frame import RUNNING, Following, Frame
from scopeguard._compiler.checks.borrows.loans import (
    AWAITED,
    STAND_IN,
    Hop,
    Loan,
    Resource,
    Value,
    bare,
    inside,
    through,
    together,
)
from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic import values
from scopeguard._compiler.semantic.declarations import scoped_arguments


def enter(frame: Frame, item: ast.withitem) -> Value:
    """Gives what `as` binds. Until the block ends, the item holds what that will end."""
    namespace = frame.namespace
    scoped = scoped_arguments(namespace, item.context_expr)
    manager, terminal = scoped or (item.context_expr, None)
    value = evaluate(frame, manager)
    for store in frame.trace.stores:
        if store.node is manager:  # a manager's exit restores what it set
            frame.trace.taken_out.add((store.variable, store.loan.resource))
    ending = () if terminal else _enter_again(frame, manager, value, bool(scoped))
    value = tuple(loan for loan in value if not loan.ended and loan.kind.name != "coroutine")
    value += through(value, AWAITED)
    acquired = None
    if scoped and frame.following is not Following.NOTHING:
        acquired = acquisitions.under_scoped(frame.effects, namespace, manager, terminal)
    elif frame.follows_plain:
        acquired = acquisitions.under_with(frame.effects, namespace, manager)
    if acquired:
        earlier = next((loan.resource for loan in ending if loan.tie == "is"), None)
        resource = Resource(item, bool(scoped), terminal) if scoped or not earlier else earlier
        own = (acquired.loan(resource),)
        if resource is not earlier:
            _begin(frame, resource)
            name = acquisitions.ended_with(namespace, manager)
            if name and not acquired.kind.guessed:  # `with f:` leaves the variable spent too
                frame.set(name, together(frame.state.get(name) + own))
        ending += own
        entered = acquired.entered(resource)
        # A folder that is made inside another is not that one.
        value = entered if acquired.bound else together(value + entered)
    # A test that is made twice may keep the standard stream and the file apart.
    if frame.follows_plain and not recurring_tests(frame.function):
        for name in acquisitions.standard_streams(namespace, item.context_expr):
            frame.set(name, _fresh(frame, frame.kind("io.file"), manager))
            ending += frame.state.get(name)
    frame.set(item, together(ending))
    return value


def _enter_again(frame: Frame, manager: ast.expr, value: Value, is_scoped: bool) -> Value:
    """Enter a value that already has loans, and give those that its exit will end."""
    ending, is_closing = [], values.is_closing(frame.namespace, manager)
    for loan in bare(value):
        kind = loan.kind
        if kind.name == "coroutine" or (loan.ended and "__enter__" in kind.needs):
            frame.use(loan, manager)
        elif loan.ended:
            frame.revive(loan)  # many managers can be entered again, and this one may be such
        elif is_closing or (kind.with_ends and (is_scoped or not kind.guessed)):
            if loan.resource.is_scoped and loan.tie == "is":
                frame.end(loan, manager, "this block closes it too")
            elif loan.sure and loan.tie != "needs":
                ending.append(loan)
    return tuple(ending)


def bind_entered(frame: Frame, target: ast.expr, value: Value) -> None:
    if isinstance(target, (ast.Tuple, ast.List)):
        value = tuple(loan for loan in value if loan.path)  # a part of it is not the resource
    bind(frame, target, value, target)
    if (place := places.place_of(frame, target)) and place.path:  # `as self.file` parks it
        frame.trace.put_to_work.update((place.variable, loan.resource) for loan in value)


def leave(frame: Frame, item: ast.withitem, is_failing: bool) -> None:
    ending = [loan for loan in frame.state.get(item) if not frame.trace.is_free(loan)]
    resources = dict.fromkeys(loan.resource for loan in ending)
    names = (getattr(each, "id", None) for each in (item.optional_vars, item.context_expr))
    waited_for = {*resources, *filter(None, names)}
    for work in frame.running():
        work.is_waited_for |= not waited_for.isdisjoint(work.starter)
    frame.set(item, ())
    for resource in resources:
        frame.trace.blocks[resource] = item
        frame.end_everywhere(resource, item)
    running = frame.state.get(RUNNING)
    if not is_failing:
        frame.trace.left_running += (loan for loan in running if loan.ended is item)
    frame.set(RUNNING, tuple(loan for loan in running if not loan.ended))


def opened_by_hand(frame: Frame, target: ast.expr, value: ast.expr, is_closed_here: bool) -> Value:
    """The loans that `f = open(path)` adds."""
    namespace = frame.namespace
    call = value.value if isinstance(value, ast.Await) else value
    if not frame.follows_plain:
        return ()
    if isinstance(target, ast.Tuple):
        parts = enumerate(_parts_opened(frame, target, call))
        return tuple(loan for place, part in parts for loan in inside(part, Hop("item", place)))
    if not isinstance(call, ast.Call):
        return ()
    kind = acquisitions.opened_by(namespace, call)
    if kind is None and is_closed_here:
        kind = acquisitions.by_hand(frame.effects, namespace, call)
        if kind is None and frame.following is Following.UNKNOWN_TOO:
            kind = frame.kind("unknown")
    if kind and kind.collector_ends and isinstance(target, ast.Name):
        frame.collected.add(call)
    return _fresh(frame, kind, call) if kind else ()


def _parts_opened(frame: Frame, target: ast.Tuple, value: ast.expr) -> list[Value]:
    if isinstance(value, ast.Tuple):
        pairs = zip(target.elts, value.elts, strict=False)
        return [opened_by_hand(frame, *pair, False) for pair in pairs]
    rows = values.rows_of(frame.namespace, value) if isinstance(value, ast.Call) else ()
    kinds = map(frame.kind, next((row.opens_each for row in rows if row.opens_each), ()))
    return [_fresh(frame, kind, part) for kind, part in zip(kinds, target.elts, strict=False)]


def note_closing(frame: Frame, closed: ast.expr) -> None:
    """A parameter or a field is about to be closed, whose value came from elsewhere."""
    place = places.place_of(frame, closed) if frame.follows_plain else None
    if place is None or any(hop.via != "field" for hop in place.path) or evaluate(frame, closed):
        return
    if kind := acquisitions.by_hand(frame.effects, frame.namespace, closed):
        held = inside(_fresh(frame, kind, closed), *place.path)
        frame.set(place.variable, frame.state.get(place.variable) + held)


def drop_wrappers(frame: Frame, loans: Iterable[Loan]) -> None:
    """The collector closes the stream under a wrapper, if nothing made from that is still held."""
    for wrapper in filter(_closes_when_collected, loans):
        held = (loan for value in frame.state.values.values() for loan in value)
        if not any(loan.resource == wrapper.resource and loan.tie != "is" for loan in held):
            frame.trace.wrappers.add(wrapper.origin)
            frame.end(wrapper, wrapper.origin, "the wrapper closes it when it is collected")


def past_wrappers(frame: Frame, returned: Value) -> Value:
    """What is still open at a `return`. The wrappers in local variables are about to be dropped."""
    scope, values = frame.function.scope, frame.state.values
    local = (loan for name in values if name in scope.bindings for loan in values[name])
    ends = {loan.resource: loan.origin for loan in filter(_closes_when_collected, local)}
    frame.trace.wrappers.update(ends.values())
    return tuple(
        loan._replace(ended=ends.get(loan.resource)) if loan.tie == "is" else loan
        for loan in returned
        if not loan.ended
    )


def _closes_when_collected(loan: Loan) -> bool:
    is_ours = loan.sure and not (loan.path or loan.ended or loan.resource is STAND_IN)
    return is_ours and loan.tie == "owns" and loan.kind.collector_ends


def _fresh(frame: Frame, kind: Kind, site: ast.expr) -> Value:
    if not acquisitions.can_be_needed(kind):
        return ()
    _begin(frame, Resource(site))
    return (Acquisition(kind).loan(Resource(site)),)


def _begin(frame: Frame, resource: Resource) -> None:
    """What an earlier round of a loop left open is another resource, which we no longer follow."""
    frame.change(lambda loan: loan.resource == resource and not loan.ended)
