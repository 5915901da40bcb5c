"""Follows one obligation along every path of a body, from where it begins until it is settled."""

import ast
from functools import cached_property

from scopeguard._compiler.checks.leaks import failures
from scopeguard._compiler.checks.leaks.branches import Branches
from scopeguard._compiler.checks.leaks.evaluation import Evaluation, Settled, is_captured
from scopeguard._compiler.checks.leaks.failing_calls import failures_in
from scopeguard._compiler.checks.leaks.likelihood import is_likely, may_be_undecodable
from scopeguard._compiler.checks.leaks.obligations import (
    CONSTRUCTORS,
    Callees,
    Holding,
    Loss,
    Obligation,
    Odds,
    Outcome,
    is_within,
    spelling,
    start,
)
from scopeguard._compiler.checks.leaks.sure_calls import works_given
from scopeguard._compiler.semantic.control import graph_in
from scopeguard._compiler.semantic.graph import Action, Edge, EdgeKind, Step
from scopeguard._compiler.semantic.graph_steps import (
    assigned_targets,
    bound_names,
    bound_target,
    deleted_names,
    evaluated,
)
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.solver import Dataflow, solve_forwards
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import rows_of
from scopeguard._compiler.syntax.statements import DEFINITIONS

State = frozenset[Holding]

_ENTERED = "with"  # holds what `as` is about to bind; no variable can have this name
_MOST_HOLDINGS = 64


def follow(body: Namespace, obligation: Obligation, callees: Callees) -> Outcome:
    graph, paths = graph_in(body), _Paths(body, obligation, callees)
    first = _step_of(body, obligation.call) if obligation.call else graph.start
    holders = frozenset([] if obligation.call else [(obligation.holder or "", obligation.handle)])
    if first is None or is_captured(body, obligation.holder or ""):
        return Outcome(escapes={body.node})
    holding = Holding(holders, is_idle=obligation.handle.kind.starts_idle)
    states = solve_forwards(graph, paths, frozenset({holding}), first)
    for way_out in (graph.returned, graph.raised):
        for holding in states.get(way_out, ()):
            if holding.holders and holding.error != failures.EXPECTED:
                paths.outcome.losses.append(Loss(holding, body.node))
    return paths.outcome


def can_run(body: Namespace, call: ast.Call) -> bool:
    """False after a `raise` or an exit, and under `if 0:`."""
    return _step_of(body, call) in _reachable(body) and _is_defined(body)


def _is_defined(body: Namespace) -> bool:
    if not isinstance(body.node, DEFINITIONS):
        return True
    steps = graph_in(body.outer).steps_of(body.node)
    return not _reachable(body.outer).isdisjoint(steps) and _is_defined(body.outer)


@summary(frozenset())
def _reachable(body: Namespace) -> frozenset[Step]:
    graph = graph_in(body)
    found = {graph.start}
    for step in graph.steps:
        if step in found:
            found.update(e.target for e in step.edges if e.kind is EdgeKind.RAISE or not e.remote)
    return frozenset(found)


def _step_of(body: Namespace, call: ast.Call) -> Step | None:
    graph = graph_in(body)
    around = (each for each in body.module.ancestors(call) if isinstance(each, ast.stmt))
    steps = graph.steps if isinstance(body.node, ast.Lambda) else graph.steps_of(next(around))
    # In a `finally`, the last copy is the one that runs when nothing has gone wrong.
    for step in reversed(steps):
        if any(is_within(call, each) for each in evaluated(step)):
            return step
    return None


class _Paths(Dataflow[State]):
    def __init__(self, body: Namespace, obligation: Obligation, callees: Callees) -> None:
        self.outcome = Outcome()
        self._body = body
        self._obligation = obligation
        self._callees = callees
        self._branches = Branches(body, obligation.call)
        # What each holding was left as by the latest step, which the solver may now interrupt.
        self._latest: dict[Holding, Holding] = {}

    def join(self, first: State, second: State) -> State:
        """Of the paths that differ only in how they came here, the earliest stands for all.

        Each `return` stands for itself, since the last is the one most surely taken.
        """
        kept: dict[Holding, Holding] = {}
        for each in sorted(first | second, key=_earliness):
            way = each.way if isinstance(each.way, ast.Return) else None
            kept.setdefault(each._replace(way=way, culprit=None), each)
        if len(kept) > _MOST_HOLDINGS:
            return first
        return frozenset(kept.values())

    def transfer(self, step: Step, state: State) -> State | None:
        self._latest = {}
        found = set()
        for before in state:
            evaluation = Evaluation(
                self._body, self._obligation, before, self.outcome, self._callees
            )
            try:
                self._run(step, evaluation)
            except Settled:
                continue
            after = before._replace(holders=frozenset(evaluation.holders.items()))
            after = after._replace(loan=evaluation.loan, is_idle=evaluation.is_idle)
            self._latest[before] = after
            if not after.holders or (evaluation.is_reacquired and self._obligation.is_lock):
                self.outcome.losses.append(
                    Loss(after._replace(holders=before.holders), step.statement)
                )
            elif self._is_way_out(step):
                found.add(after._replace(way=step.node, error=None))
            elif evaluation.is_touched and not (step.leaving or after.has_failed):
                found.add(after._replace(way=None))
            else:
                found.add(after)
        return frozenset(found) or None

    def _is_way_out(self, step: Step) -> bool:
        if isinstance(step.node, (ast.Break, ast.Continue)) and self._obligation.call:
            return is_within(self._obligation.call, step.loops[-1]) if step.loops else False
        return isinstance(step.node, ast.Return)

    def _run(self, step: Step, evaluation: Evaluation) -> None:
        node = step.node
        if step.action is Action.RUN:
            self._run_statement(node, evaluation)
        elif step.action is Action.ITERATE:
            evaluation.iterate(node.iter)
        elif step.action is Action.ENTER:
            if handle := evaluation.value(node.context_expr):
                if handle.owns and (handle.kind.with_ends or self._obligation.is_lock):
                    raise evaluation.end(node.context_expr)
                evaluation.holders[_ENTERED] = handle
        elif step.action is Action.BIND and (target := bound_target(step)):
            is_with = isinstance(node, ast.withitem)
            evaluation.assign(target, evaluation.holders.pop(_ENTERED, None) if is_with else None)
            return
        elif step.action is Action.SUBJECT and evaluation.value(node.subject):
            raise evaluation.escape(node)
        elif step.action in (Action.TEST, Action.FAIL):
            for each in evaluated(step):
                assert isinstance(each, ast.expr)
                evaluation.value(each)
        if step.action is not Action.START and not assigned_targets(node):
            for name in bound_names(step) + deleted_names(step):
                evaluation.holders.pop(name, None)

    def _run_statement(self, statement: ast.stmt, evaluation: Evaluation) -> None:
        match statement:
            case ast.Expr(value):
                evaluation.value(value, is_dropped=True)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                for target, each in zip(targets, list(map(evaluation.value, values)), strict=True):
                    evaluation.assign(target, each)
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                handle = evaluation.value(value)
                for target in assigned_targets(statement):
                    evaluation.assign(target, handle)
            case ast.Return(ast.expr() as value):
                if handle := evaluation.value(value):
                    if not handle.owns or evaluation.loan:
                        raise evaluation.escape(statement)
                    self.outcome.returns[statement] = handle
                    raise Settled
            case _ if isinstance(statement, DEFINITIONS):
                evaluation.define(statement)
            case ast.AugAssign() | ast.Raise():
                if evaluation.parts(statement):
                    raise evaluation.escape(statement)

    def interrupted(self, step: Step, before: State, after: State | None) -> State | None:
        held = [(each, left) for each, left in self._latest.items() if each.holders]
        if self._obligation.call is None:
            # A summary has to see what the handlers do, whatever leads to them.
            return frozenset(each for each, _ in held) or None
        failure = self._failure(step, before) if held else None
        if failure is None or failure.error in failures.IMPOSSIBLE:
            return None
        found = set()
        odds = self._odds(failure, before)
        for each, left in held:
            way = failure.operation
            failed = left._replace(error=failure.error, cause=each.cause or failure.error)
            if not each.has_failed:
                failed = failed._replace(culprit=way, odds=odds)
            if isinstance(way, ast.Raise):
                is_again = way.exc is None and each.has_failed and each.way
                found.add(failed._replace(way=each.way if is_again else way))
            elif not each.has_failed:  # one failure at a time
                found.add(failed._replace(holders=each.holders, way=way))
        return frozenset(found) or None

    def _failure(self, step: Step, state: State) -> failures.Failure | None:
        if isinstance(step.node, ast.Raise):
            return failures.Failure(step.node, failures.raised_by(self._body, step.node))
        if step.leaving or step.action is Action.FAIL:
            return None
        parts = evaluated(step)
        found = list(failures_in(self._body, parts))
        holders = {name: handle for each in state for name, handle in each.holders}
        calls = [each for each in failures.parts_run_now(parts) if isinstance(each, ast.Call)]
        for call in calls:
            if isinstance(call.func, ast.Attribute):
                handle = holders.get(spelling(call.func.value) or "")
                if failure := failures.failure_of_method(self._body, call, handle and handle.kind):
                    found.append(failure)
        if getattr(self._body.node, "name", "") in CONSTRUCTORS:
            found += failures.rejected_arguments(self._body, parts)
        found = [
            each
            for each in found
            if not works_given(self._body, each.operation, self._obligation, holders)
        ]
        if found:
            found.sort(key=lambda each: self._odds(each, state))
            return min(found, key=lambda each: each.error == failures.ROUTINE)
        # The handlers of a `try` that was entered with the resource are meant for its calls.
        tries = failures.tries_around(self._body, step.statement) - self._tries_around_acquisition
        if calls and any(failures.is_for_calls(self._body, each) for each in tries):
            return failures.Failure(calls[0], failures.EXPECTED)
        return failures.expected_lookup(self._body, parts, tries)

    def _odds(self, failure: failures.Failure, state: State) -> Odds:
        call, acquisition = failure.operation, self._obligation.call
        if not (isinstance(call, ast.Call) and acquisition):
            return Odds.GOOD
        is_lock = self._obligation.is_lock  # one that stays held does too much harm to pass over
        if is_lock and (rows_of(self._body, call) or not failure.suspects):
            return Odds.GOOD
        holders = {name for each in state for name, _ in each.holders}
        if failure.error == failures.ROUTINE:
            return Odds.GOOD if may_be_undecodable(call, acquisition, holders) else Odds.DOUBTFUL
        if not is_likely(self._body, call, failure.suspects, acquisition, holders):
            return Odds.DOUBTFUL
        is_parsed = failure.suspects and any(spelling(each) in holders for each in call.args)
        return Odds.SLIM if failure.is_seldom and not (is_parsed or is_lock) else Odds.GOOD

    @cached_property
    def _tries_around_acquisition(self) -> set[ast.Try]:
        return failures.tries_around(self._body, self._obligation.call or self._body.node)

    def along(self, step: Step, edge: Edge, state: State) -> State | None:
        if step.action is Action.TEST:
            taking = (e for e in state if self._branches.can_take(step, edge, dict(e.holders)))
            return frozenset(taking) or None
        if step.action is Action.CATCH:
            return frozenset(filter(None, (self._tried(step, edge, e) for e in state))) or None
        if edge.kind is EdgeKind.SWALLOW:
            return frozenset(each._replace(error=None) for each in state)
        return state

    def _tried(self, step: Step, edge: Edge, holding: Holding) -> Holding | None:
        """A holding as it enters a handler, or as it passes one by."""
        handler, error = step.node, holding.error or failures.UNNAMED
        if edge.kind is EdgeKind.TRUE:
            fits = failures.may_catch(self._body, handler, error)
            return holding._replace(error=None) if fits else None
        is_last = handler is vars(step.statement)["handlers"][-1]
        is_presumed = is_last and error in (failures.UNNAMED, failures.ROUTINE, failures.EXPECTED)
        return None if is_presumed or failures.must_catch(self._body, handler, error) else holding


def _earliness(holding: Holding) -> list[tuple[bool, tuple[int, int]]]:
    places = (holding.way, holding.culprit)
    return [(False, start(each)) if each else (True, (0, 0)) for each in places]
