"""Finds each acquisition of a module, and decides from its outcome whether and how it leaks."""

import ast
import math
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from scopeguard._compiler.checks.leaks import fields
from scopeguard._compiler.checks.leaks.doubts import (
    Doubt,
    doubt_about_neglect,
    doubt_about_resource,
    ends_the_process,
)
from scopeguard._compiler.checks.leaks.failures import EXPECTED, ROUTINE, is_fallback
from scopeguard._compiler.checks.leaks.far_fetched import is_far_fetched, is_foreseen
from scopeguard._compiler.checks.leaks.locks import says_it_is_held, uses_of_lock
from scopeguard._compiler.checks.leaks.obligations import (
    CONSTRUCTORS,
    ENTERING,
    Fate,
    Handle,
    Holding,
    Loss,
    Obligation,
    Odds,
    Outcome,
    is_within,
    last_name,
    start,
)
from scopeguard._compiler.checks.leaks.ownership import acquired_by, lock_taken_by, outcome_of
from scopeguard._compiler.checks.leaks.paths import can_run
from scopeguard._compiler.checks.leaks.sites import possible_acquisitions
from scopeguard._compiler.checks.leaks.sure_calls import is_always_there
from scopeguard._compiler.semantic.control import graph_in
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, namespace_of
from scopeguard._compiler.semantic.values import has_role, kind_of, rows_of
from scopeguard._compiler.syntax.statements import COMPREHENSIONS, WITHS

_MOST_STEPS = 100_000  # that one body's obligations may follow between them
_READS = ("read", "readline", "readlines", "readinto")


class Leaking(Enum):
    """In the order in which we prefer to report them."""

    UNAWAITED = "SG505"
    NEVER_ENDED = "SG501"
    NEGLECTED_FIELD = "SG506"
    ON_A_WAY_OUT = "SG502"
    OVERWRITTEN = "SG504"
    ON_FAILURE = "SG503"


class Leak(NamedTuple):
    leaking: Leaking
    place: ast.AST | None  # the way out; None for the end of the body
    body: Namespace
    obligation: Obligation
    outcome: Outcome
    doubt: Doubt | None = None


def find_leaks(module: Module) -> list[Leak]:
    found = list(_leaking_acquisitions(module))
    places = {each.place for each in found}
    return found + [each for each in _unawaited_endings(module) if each.place not in places]


def _leaking_acquisitions(module: Module) -> Iterator[Leak]:
    steps: Counter[Namespace] = Counter()
    for call in possible_acquisitions(module):
        body = namespace = namespace_of(module, call)
        is_awaited = isinstance(module.parent(call), ast.Await)
        handles = acquired_by(namespace, call, is_awaited=is_awaited)
        obligations = [Obligation(each, call) for each in handles]
        if not handles and (lock := lock_taken_by(namespace, call)):
            obligations = [lock]
        elif not (handles and _is_worth_following(namespace, call, handles[0])):
            continue
        while isinstance(body.node, COMPREHENSIONS):
            body = body.outer
        steps[body] += len(graph_in(body).steps)
        if steps[body] <= _MOST_STEPS and not _is_meant_to_fail(body, call):
            leaks = (_verdict(body, each) for each in obligations)
            leak = min(filter(None, leaks), key=lambda each: bool(each.doubt), default=None)
            if leak and can_run(body, call):
                yield leak


def _is_worth_following(body: Namespace, call: ast.Call, handle: Handle) -> bool:
    is_managed = isinstance(body.module.parent(call), ast.withitem) and handle.kind.with_ends
    return not (is_managed or _is_a_standard_stream(body, call, handle) or is_fallback(body, call))


def _is_a_standard_stream(body: Namespace, call: ast.Call, handle: Handle) -> bool:
    """Whether it opens one again, or opens a descriptor that stands in for one."""
    is_descriptor = not handle.kind.ends
    if is_descriptor and (is_always_there(body, call) or _refills_a_standard_number(body, call)):
        return True
    match call.args:
        case [ast.Call(ast.Attribute(stream, "fileno")), *_]:
            is_standard = body.dotted(stream) in ("sys.stdin", "sys.stdout", "sys.stderr")
            return is_standard and any(row.owns for row in rows_of(body, call))
    return False


def _refills_a_standard_number(body: Namespace, call: ast.Call) -> bool:
    """A new descriptor takes the lowest free number, so a daemon has no need to note which."""
    if not isinstance(body.module.parent(call), ast.Expr):
        return False
    for node in ast.walk(body.node):
        match node:
            case ast.Call(_, [ast.Constant(0 | 1 | 2), *_]):
                if has_role(body, node, "frees_descriptor"):
                    return True
    return False


def _is_meant_to_fail(body: Namespace, call: ast.Call) -> bool:
    for node in body.module.ancestors(call):
        around = [each.context_expr for each in node.items] if isinstance(node, WITHS) else [node]
        calls = (each for each in around if isinstance(each, ast.Call))
        if any(has_role(body, each, "expects_failure") for each in calls):
            return True
    return False


def _verdict(body: Namespace, obligation: Obligation) -> Leak | None:
    outcome = outcome_of(body, obligation)
    found = [*_losses(body, obligation, outcome), *_in_class(body, obligation, outcome)]
    if outcome.unawaited:
        found.append(_Found(Leaking.UNAWAITED, outcome.unawaited))
    if obligation.is_lock and _is_never_released(body, obligation):
        found.append(_Found(Leaking.NEVER_ENDED, None))
    if not found:
        return None
    best = min(found, key=_preference)
    doubt = best.doubt or doubt_about_resource(body, obligation)
    if not doubt and best.leaking in (Leaking.NEVER_ENDED, Leaking.NEGLECTED_FIELD):
        doubt = doubt_about_neglect(body, obligation, outcome)
    return Leak(best.leaking, best.place, body, obligation, outcome, doubt)


class _Found(NamedTuple):
    leaking: Leaking
    place: ast.AST | None
    doubt: Doubt | None = None


def _preference(found: _Found) -> tuple[object, ...]:
    line, column = start(found.place) if found.place else (math.inf, 0)
    # Where no way out ends it, the last is the usual one.
    position = (-line, column) if found.leaking is Leaking.NEVER_ENDED else (line, column)
    return found.doubt is not None, list(Leaking).index(found.leaking), position


def _losses(body: Namespace, obligation: Obligation, outcome: Outcome) -> Iterator[_Found]:
    for loss in outcome.losses:
        if found := _fault_in(body, obligation, outcome, loss):
            found = _with_culprit(body, obligation, outcome, found, loss.holding)
            is_every_way = found.leaking is Leaking.NEVER_ENDED
            if not is_every_way and (
                is_far_fetched(body, obligation, outcome, found.place)
                or is_foreseen(body, outcome, loss.holding)
            ):
                found = found._replace(doubt=Doubt.UNLIKELY)
            elif found.leaking is Leaking.OVERWRITTEN and loss.holding.loan:
                found = found._replace(doubt=Doubt.HANDED_OVER)
            yield found


def _with_culprit(
    body: Namespace, obligation: Obligation, outcome: Outcome, found: _Found, holding: Holding
) -> _Found:
    """Names the operation that failed, unless it is plain which way out that leads to."""
    if holding.cause == EXPECTED:  # here the operation is the guess
        is_grave = obligation.is_lock and not isinstance(found.place, ast.Call)
        is_sure = found.leaking is Leaking.NEVER_ENDED
        return found._replace(doubt=None if is_grave or is_sure else Doubt.UNLIKELY)
    if not isinstance(holding.culprit, ast.expr):
        return found
    least = Odds.SLIM if _is_handed_over(body, outcome) else Odds.GOOD
    doubt = Doubt.UNLIKELY if holding.odds > least else None
    if isinstance(found.place, ast.stmt) and found.leaking is Leaking.ON_A_WAY_OUT:
        match body.module.index.parents.get(body.module.parent(found.place)):
            case ast.Try([first, *_], [only]) if is_within(found.place, only):
                if start(first) <= start(holding.culprit) < start(only):
                    return found._replace(doubt=doubt)
    return _Found(Leaking.ON_FAILURE, holding.culprit, doubt)


def _is_handed_over(body: Namespace, outcome: Outcome) -> bool:
    """Whether it is kept in a field or returned, perhaps inside a tuple or a new object."""
    passings = (*outcome.sequels, *outcome.escapes)
    statements = (body.module.index.parents.get(each) for each in passings)
    is_inside_result = not outcome.endings and any(type(e) is ast.Return for e in statements)
    return bool(outcome.returns or outcome.fields) or is_inside_result


def _fault_in(
    body: Namespace, obligation: Obligation, outcome: Outcome, loss: Loss
) -> _Found | None:
    is_ever_settled = outcome.fate is not Fate.BORROWS
    holding, is_at_exit = loss.holding, loss.place is body.node
    place = holding.way if is_at_exit else holding.way or loss.place
    if holding.is_idle:
        return None
    if holding.cause == ROUTINE and not _minds_routine(obligation, outcome, holding.way):
        return None
    if obligation.is_lock and not is_at_exit and not isinstance(place, ast.Continue):
        return None  # a semaphore may be taken many times
    if obligation.is_lock and not holding.error and getattr(body.node, "name", "") in ENTERING:
        return None  # it is held until `__exit__`
    if _may_be_taken_over(body, obligation, outcome, holding, place):
        return None
    if is_at_exit and not obligation.is_lock and _is_still_kept(body, loss):
        return None
    if _is_retried_field(body, obligation, holding):
        return None
    is_replaced = not (is_within(obligation.call, loss.place) or type(loss.place) is ast.Delete)
    if holding.error and not isinstance(place, ast.Raise):
        if is_ever_settled and not ends_the_process(body):
            return _Found(Leaking.ON_FAILURE, place)
    elif holding.holders and not is_at_exit and not is_ever_settled and is_replaced:
        return _Found(Leaking.OVERWRITTEN, loss.place)
    elif not (is_ever_settled or holding.error):
        return _Found(Leaking.NEVER_ENDED, holding.way if is_at_exit else loss.place)
    elif not is_ever_settled:
        return None  # it may be meant to last until the process ends
    elif is_at_exit or isinstance(place, (ast.Continue, ast.Break)):
        is_jump = place is None or isinstance(place, ast.stmt)
        return _Found(Leaking.ON_A_WAY_OUT if is_jump else Leaking.ON_FAILURE, place)
    elif holding.has_failed and not isinstance(place, ast.stmt):
        return _Found(Leaking.ON_FAILURE, place)
    else:
        return _Found(Leaking.OVERWRITTEN, loss.place)
    return None


def _may_be_taken_over(
    body: Namespace, obligation: Obligation, outcome: Outcome, holding: Holding, way: ast.AST | None
) -> bool:
    """A loan is a handover, unless the function would have gone on to end the resource."""
    if holding.loan is None:
        return False
    if obligation.is_lock:
        uses = uses_of_lock(body, obligation)
        if uses.is_released_for_others and says_it_is_held(way):
            return True
        is_for_itself = uses.is_private and not uses.is_released_for_others and outcome.endings
        if is_for_itself and holding.loan is obligation.call and not says_it_is_held(way):
            return False
    return not (way and outcome.is_ended_after(holding.loan, way))


def _is_retried_field(body: Namespace, obligation: Obligation, holding: Holding) -> bool:
    """Whether a `while` fills a field. Its test may well ask, out of our sight, if that is done."""
    if obligation.is_lock or not any("." in name for name, _ in holding.holders):
        return False
    around = body.module.ancestors(obligation.call or body.node)
    return any(isinstance(e, ast.While) and type(e.test) is not ast.Constant for e in around)


def _minds_routine(obligation: Obligation, outcome: Outcome, way: ast.AST | None) -> bool:
    """A plain read or write seldom fails. That counts only where the leak would then last."""
    kind = obligation.handle.kind
    if "stream" in kind.traits:
        # What is read may be malformed, whereas a write fails only if the disk is full.
        is_read = isinstance(way, ast.Call) and last_name(way.func) in _READS
        return is_read and bool(outcome.returns or outcome.fields) and not kind.collector_ends
    return obligation.is_lock or "descriptor" in kind.traits


def _is_still_kept(body: Namespace, loss: Loss) -> bool:
    """Whether an object holds it that somebody can still close."""
    if not any("." in name for name, _ in loss.holding.holders):
        return False
    is_constructor = getattr(body.node, "name", "") in CONSTRUCTORS
    return not (loss.holding.error and is_constructor and not body.outer.method("__del__"))


def _in_class(body: Namespace, obligation: Obligation, outcome: Outcome) -> Iterator[_Found]:
    if len(outcome.fields) != 1 or obligation.is_lock:
        return
    (field,) = outcome.fields
    uses = fields.uses_of_field(body.outer, field, obligation.handle.kind)
    if uses is None:
        return
    for each in uses:
        if each.unawaited and len([other for other in uses if other.endings]) == 1:
            yield _Found(Leaking.UNAWAITED, each.unawaited)
    if overwriting := fields.overwriting(body, outcome, uses):
        yield _Found(Leaking.OVERWRITTEN, overwriting)
    is_elsewhere = outcome.endings or outcome.escapes or outcome.returns or outcome.sequels
    if is_elsewhere or not fields.is_neglected(uses, body.outer):
        return
    if not (fields.may_hold_nothing(body, field, obligation) or fields.is_global(body.outer)):
        yield _Found(Leaking.NEGLECTED_FIELD, None)


def _is_never_released(body: Namespace, obligation: Obligation) -> bool:
    """Whether it is certainly a lock, and the module only ever takes it."""
    assert obligation.call is not None
    if not isinstance(body.module.parent(obligation.call), ast.Expr):
        return False
    if body.node is body.module.tree or len(list(body.statements())) == 1:
        return False
    uses = uses_of_lock(body, obligation)
    return uses.is_private and not uses.is_released


def _unawaited_endings(module: Module) -> Iterator[Leak]:
    """These close nothing, wherever the resource came from."""
    for statement in module.index.by_type.get(ast.Expr, ()):
        match statement.value:
            case ast.Call(ast.Attribute(holder, "close" | "aclose" | "dispose" as method)) as call:
                body = namespace_of(module, call)
                kind = kind_of(body, holder)
                if kind and method in kind.awaited_ends:
                    obligation = Obligation(Handle(kind), call)
                    yield Leak(Leaking.UNAWAITED, call, body, obligation, Outcome())
