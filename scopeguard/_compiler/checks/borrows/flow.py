"""The checker as a client of the solver, and the effects that running it on a callee gives."""

import ast
from functools import cached_property

from scopeguard._compiler.checks.borrows import acquisitions, managers, places
from scopeguard._compiler.checks.borrows.arguments import defaults_of
from scopeguard._compiler.checks.borrows.classes import fills_a_cache, is_needed_after_construction
from scopeguard._compiler.checks.borrows.conditions import assume, flag, recurring_tests
from scopeguard._compiler.checks.borrows.expectations import expectations
from scopeguard._compiler.checks.borrows.expressions import bind, combine, evaluate
from scopeguard._compiler.checks.borrows.frame import Following, Frame
from scopeguard._compiler.checks.borrows.library_calls import WRAPPED
from scopeguard._compiler.checks.borrows.loans import (
    AWAITED,
    ITEM,
    STAND_IN,
    Holder,
    Holdings,
    Loan,
    Premise,
    Premises,
    Value,
    bare,
    inside,
    together,
)
from scopeguard._compiler.checks.borrows.operations import as_function, elements
from scopeguard._compiler.checks.borrows.project_calls import closure
from scopeguard._compiler.checks.borrows.trace import Effect, Handover, LoanStore, Work
from scopeguard._compiler.semantic import graph_steps
from scopeguard._compiler.semantic.control import graph_in
from scopeguard._compiler.semantic.graph import Action, Edge, EdgeKind, Leaving, Step
from scopeguard._compiler.semantic.liveness import Liveness
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.solver import Dataflow, solve_forwards
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import rows_for
from scopeguard._compiler.syntax.expressions import operation
from scopeguard._compiler.syntax.statements import FUNCTIONS, LOOPS

_MANY_VARIABLES = 6  # with more, it pays to find out which are dead


class BorrowFlow(Frame, Dataflow[Holdings]):
    def __init__(self, function: Namespace, following: Following) -> None:
        super().__init__(function, EFFECTS, following)
        self.has_collected = self.follows_plain and acquisitions.has_collected(function)
        self.graph = graph_in(function)
        self.at_end: Holdings | None = None
        self._closed = set(acquisitions.closed_places(function))
        self._meant_to_fail, self._allowed_to_fail = expectations(function)

    def run(self, start: Holdings) -> None:
        solve_forwards(self.graph, self, start)

    def join(self, first: Holdings, second: Holdings) -> Holdings:
        return first.join(second)

    def transfer(self, step: Step, state: Holdings) -> Holdings:
        self.state, self.new_wrappers, node = state, [], step.node
        self.expects_failure = step.statement in self._meant_to_fail
        self.tolerates_failure = step.statement in self._allowed_to_fail
        match step.action:
            case Action.RUN:
                self._run(node)
            case Action.ITERATE:
                self.set(node, evaluate(self, node.iter))
            case Action.SUBJECT:
                self.set(node, evaluate(self, node.subject))
            case Action.ADVANCE:
                elements(self, state.get(node), node.iter)
            case Action.ENTER:
                entered = managers.enter(self, node)
                if node.optional_vars:
                    self.set(node.optional_vars, entered)
            case Action.BIND:
                self._bind(step)
            case Action.EXIT:
                managers.leave(self, node, step.leaving is Leaving.EXCEPTION)
            case Action.TEST:
                evaluate(self, node)
            case Action.FAIL:
                evaluate(self, node.msg)
        managers.drop_wrappers(self, self.new_wrappers)
        return self.state

    def along(self, step: Step, edge: Edge, state: Holdings) -> Holdings | None:
        self.state, is_true = state, edge.kind is EdgeKind.TRUE
        if step.action is Action.TEST and (is_true or edge.kind is EdgeKind.FALSE):
            others = (each.target for each in step.edges if each.kind is not edge.kind)
            else_raises = isinstance(next(others).node, (ast.Raise, ast.Assert))
            if not assume(self, step.node, is_true, else_raises):
                return None
        elif step.action is Action.ADVANCE and not is_true:
            self.set(step.node, ())
            managers.drop_wrappers(
                self, (x for x in state.get(step.node) if x.origin is step.node.iter)
            )
        elif step.action is Action.CATCH and is_true and step.node.type:
            self._doubt_fallbacks()
        if edge.target is self.graph.returned:
            self._return()
        elif self._may_go_on(edge.target):
            return self._without_dead(self.state, edge.target)
        return None

    def interrupted(self, step: Step, before: Holdings, after: Holdings | None) -> Holdings | None:
        handler = next(edge.target for edge in step.edges if edge.kind is EdgeKind.RAISE)
        is_exit = step.action is Action.RUN and step.edges[0].remote  # as `os._exit` is
        if is_exit or step.action is Action.EXIT or not self._may_go_on(handler):
            return None
        # A value that was on its way out is dropped.
        leaving = [each for each in before.values if isinstance(each, ast.Return)]
        return self._without_dead(before.set(leaving[0], ()) if leaving else before, handler)

    def _may_go_on(self, step: Step) -> bool:
        """Whether any more of the body's code may run."""
        while step.action is Action.EXIT and step.leaving is Leaving.EXCEPTION:
            if any(each.kind is EdgeKind.SWALLOW and not each.remote for each in step.edges):
                return True
            step = step.edges[0].target
        return step is not self.graph.raised

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.graph)

    def _without_dead(self, state: Holdings, step: Step) -> Holdings:
        if len(state.values) <= _MANY_VARIABLES:
            return state
        kept = {each: value for each, value in state.values.items() if self._is_live(each, step)}
        return state._replace(values=kept)

    def _is_live(self, holder: Holder, step: Step) -> bool:
        if isinstance(holder, (*LOOPS, ast.Match)):
            return holder is step.statement or holder in step.loops
        is_own = holder in self.function.scope.bindings
        return not is_own or self.liveness.is_live_before(str(holder), step)

    def _doubt_fallbacks(self) -> None:
        """Which line raises this type is unknown, so the variable may still have its old value."""
        for name, value in self.state.values.items():
            if isinstance(name, str) and len(self.function.scope.lookup(name)) > 1:
                doubted = (
                    loan._replace(guessed=True)
                    if loan.ended and loan.resource.is_scoped and not loan.sure
                    else loan
                    for loan in value
                )
                self.set(name, together(doubted))

    @cached_property
    def _closed_names(self) -> set[str | None]:
        items = (item for block in self.function.scope.withs for item in block.items)
        managed = (acquisitions.ended_with(self.function, item.context_expr) for item in items)
        return {*managed, *(getattr(each, "id", None) for each in self._closed)}

    # Steps

    def _run(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(closed))) if closed in self._closed:
                managers.note_closing(self, closed)
                evaluate(self, node.value)
            case ast.Expr(value) | ast.Raise(value):
                evaluate(self, value)
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                self._assign(node, value)
            case ast.AugAssign():
                self._update(node)
            case ast.Return(ast.expr() as value):
                loans = evaluate(self, value)
                self.trace.returned += (Handover(each, value, True) for each in loans if each.ended)
                self.set(node, managers.past_wrappers(self, loans))
            case ast.Delete(targets):
                for target in targets:
                    bind(self, target, (), node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if self.state.values:
                self._define(node)
            case _:
                self._clear(Step(Action.RUN, node, node))

    def _assign(self, node: ast.stmt, value: ast.expr) -> None:
        loans, targets = evaluate(self, value), graph_steps.assigned_targets(node)
        name = getattr(targets[0], "id", "")
        loans += managers.opened_by_hand(self, targets[0], value, name in self._closed_names)
        for target in targets:
            bind(self, target, loans, node)
        if isinstance(value, ast.Constant) and name in recurring_tests(self.function):
            self.learn(flag(name, bool(value.value)))

    def _update(self, node: ast.AugAssign) -> None:
        target = node.target
        held, value = evaluate(self, target), evaluate(self, node.value)
        result = combine(self, operation(node), held, value)
        if isinstance(node.op, ast.Add) and not bare(held):
            lazy = tuple(loan for loan in bare(value) if "*" not in loan.kind.needs)
            result += inside(elements(self, lazy, node), ITEM)
        places.keep(self, target, tuple(loan for loan in result if loan.path), node)
        places.forget_premises(self, getattr(target, "id", ""))

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        function = self.namespace.inner(node)
        held: Value = ()
        for name, default in defaults_of(node.args).items():
            for loan in evaluate(self, default):
                effect = effect_of(function, name, loan.as_argument(), frozenset())
                held += as_function(self, effect, loan, default)
        if len(self.namespace.scope.lookup(node.name)) > 1:
            held += closure(self, function, node)  # its name will not lead here
        self.set(node.name, together(held))
        for decorator in node.decorator_list:
            if any(
                row.runs and row.later == "callback" for row in rows_for(self.function, decorator)
            ):
                needed = bare((*held, *closure(self, function, node)))
                self.start(needed, Work(decorator, "callback", ()), node)

    def _bind(self, step: Step) -> None:
        node, target = step.node, graph_steps.bound_target(step)
        if target and isinstance(node, ast.withitem):
            value = self.state.get(target)
            self.set(target, ())
            managers.bind_entered(self, target, value)
        elif target:
            bind(self, target, elements(self, self.state.get(node), node.iter), node.iter)
        else:
            self._clear(step)
            if isinstance(node, ast.match_case) and (name := getattr(node.pattern, "name", None)):
                self.set(name, self.state.get(step.statement))

    def _clear(self, step: Step) -> None:
        for name in graph_steps.bound_names(step):
            bind(self, ast.Name(name, ast.Store()), (), step.statement)

    def _return(self) -> None:
        state = self.state
        for holder, value in self.state.values.items():
            if isinstance(holder, ast.Return) and holder.value:
                self.trace.returned += (Handover(loan, holder.value, False) for loan in value)
                state = state.set(holder, ())
        if not isinstance(self.function.node, ast.Module):
            state = state._replace(values={})
        self.at_end = self.at_end.join(state) if self.at_end else state

    def is_parked(self, store: LoanStore) -> bool:
        """Plain code often puts a file in `self` for its helpers, and leaves it there unused."""
        loan, variable, function = store.loan, store.variable or "", self.function
        if "path" in loan.kind.traits and (not variable or places.is_imported(function, variable)):
            return True  # as in `sys.path`, where a stale entry does no harm
        if (variable, loan.resource) not in self.trace.put_to_work:
            return loan.resource in self.trace.suspended
        is_constructor = getattr(function.node, "name", "") == "__init__"
        if is_constructor and variable == function.self_name and loan.holder:
            return not is_needed_after_construction(loan, EFFECTS, was_used=True)
        return True


# Summaries


@summary(Effect())
def effect_of(function: Namespace, variable: str, loan: Loan, known: Premises) -> Effect:
    flow = BorrowFlow(function, Following.NOTHING)
    flow.run(Holdings({variable: (loan,)}, known))
    trace, at_end = flow.trace, flow.at_end.known if flow.at_end else frozenset()
    returned = _shapes([each.loan for each in trace.returned])
    stores = trace.lasting_stores()
    is_dropped = WRAPPED in at_end and not (returned or trace.stores or trace.freed or trace.lent)
    is_own = variable == function.self_name
    effect = Effect(
        uses=bool(trace.uses),
        guessed=all(use.loan.guessed for use in trace.uses),
        once=bool(trace.uses)
        and (all(use.once for use in trace.uses) or (is_own and fills_a_cache(function))),
        tolerated=all(use.tolerated for use in trace.uses),
        lends=bool(trace.lent),
        ends=is_dropped or Premise(STAND_IN) in at_end,
        frees=STAND_IN in trace.freed,
        replaces=STAND_IN in trace.replaced,
        starts_work=not all(
            each.is_waited_for or each.may_be_waited_for for each in trace.work.values()
        ),
        returns=returned,
        keeps=tuple(
            (keeper, _shapes([store.loan])[0], flow.is_parked(store))
            for store in stores
            if (keeper := store.variable and places.callers_variable(flow, store.variable))
            or store.variable is None
        ),
    )
    # None of the body of a generator or a coroutine runs at the call.
    is_guess = effect.guessed or not effect.uses
    if isinstance(function.node, FUNCTIONS) and function.yields:
        own = loan.derive(flow.kind("generator"), STAND_IN.site, is_guess)
        return Effect(returns=(own,) * effect.needs + inside(_shapes(trace.yielded), ITEM))
    if isinstance(function.node, ast.AsyncFunctionDef):
        own = loan.derive(flow.kind("coroutine"), STAND_IN.site, is_guess)
        returns = (own,) * effect.needs + inside(returned, AWAITED)
        return effect._replace(uses=False, lends=False, ends=False, returns=returns)
    return effect


@summary(())
def yielded_by(manager: Namespace) -> Value:
    flow = BorrowFlow(manager, Following.UNKNOWN_TOO)
    flow.run(Holdings({}))
    ended = {*flow.trace.blocks, *(each.test for each in (flow.at_end or Holdings({})).known)}
    loans = (each for each in flow.trace.yielded if not flow.trace.is_free(each))
    shapes = _shapes([each for each in loans if each.resource in ended])
    return tuple(each if each.path else each._replace(tie="is", sure=True) for each in shapes)


def _shapes(loans: list[Loan]) -> Value:
    return together(
        each.as_argument()._replace(sure=each.sure, guessed=each.guessed) for each in loans
    )


class _InferredEffects:
    of = staticmethod(effect_of)
    yielded_by = staticmethod(yielded_by)


EFFECTS = _InferredEffects()
