"""Infers a function's effect on an argument by running it on a stand-in for that argument."""

import ast

from scopeguard._compiler.checks.borrows import stores
from scopeguard._compiler.checks.borrows.acquisitions import Acquisitions
from scopeguard._compiler.checks.borrows.classes import fills_a_cache
from scopeguard._compiler.checks.borrows.effects import Effect, Flags, Question
from scopeguard._compiler.checks.borrows.flow import Flow
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.library import KINDS
from scopeguard._compiler.checks.borrows.loans import (
    AWAITED,
    ITEM,
    Loan,
    Resource,
    Shape,
    Value,
    inside,
)
from scopeguard._compiler.checks.borrows.names import Namespace
from scopeguard._compiler.syntax.statements import DEFINITIONS

_DEEPEST_CALLS = 24
# Recursion that wraps its argument asks a new question at each level, and those multiply.
_DEEPEST_RECURSION = 4
_MOST_FOLLOW_UPS = 1000
_UNKNOWN = Effect(lends=True)


class Inference:
    """Each answer is worked out when it is first asked for, so unrelated code is never read."""

    def __init__(self) -> None:
        self.acquisitions = Acquisitions(self)
        self._asking: list[tuple[Namespace, Question]] = []
        # These called back into the outermost function before its effect was known.
        self._guessed: list[tuple[Namespace, Question]] = []
        self._follow_ups = 0  # of the outermost question

    def new_frame(self, namespace: Namespace, flags: Flags = frozenset()) -> Frame:
        return Frame(namespace, self, self.acquisitions, flags)

    def of(
        self, function: Namespace, variable: str, shape: Shape, flags: Flags = frozenset()
    ) -> Effect:
        flags = frozenset(flag for flag in flags if len(function.scope.lookup(flag[0])) == 1)
        question = (variable, shape, flags)
        if question in function.effects:
            return function.effects[question]
        key = (function, question)
        if key in self._asking:
            if key == self._asking[0]:
                self._guessed += self._asking[1:]
            return Effect()
        self._follow_ups = self._follow_ups + 1 if self._asking else 0
        if (
            len(self._asking) == _DEEPEST_CALLS
            or sum(asked is function for asked, _ in self._asking) == _DEEPEST_RECURSION
            or self._follow_ups > _MOST_FOLLOW_UPS
        ):
            return _UNKNOWN
        self._asking.append(key)
        try:
            effect = function.effects[question] = self._infer(function, *question)
        finally:
            self._asking.pop()
        while self._guessed and not self._asking:
            caller, asked = self._guessed.pop()
            caller.effects.pop(asked, None)
        return effect

    def yielded_by(self, manager: Namespace) -> tuple[Shape, ...]:
        frame = self.new_frame(manager)
        Flow(frame).run()
        return _shapes(tuple(loan for loan in frame.yielded if loan.at_risk and loan.resource.site))

    def _infer(self, function: Namespace, variable: str, shape: Shape, flags: Flags) -> Effect:
        frame = self.new_frame(function, flags)
        stand_in = Resource(variable)
        frame.variables.set(variable, (Loan(stand_in, function.node, *shape),))
        Flow(frame).run()
        returned, yielded = (
            tuple(loan for loan in value if loan.resource is stand_in)
            for value in (frame.returned, frame.yielded)
        )
        needs_it = stand_in.used or stand_in.used_once or stand_in.lent
        if _is_generator(function):  # none of its body runs at the call
            own = (Shape(KINDS["generator"]),) if needs_it else ()
            return Effect(returns=own + _shapes(inside(yielded, ITEM)))
        effect = _effect_of_body(frame, stand_in)
        if isinstance(function.node, ast.AsyncFunctionDef):
            own = (Shape(KINDS["coroutine"]),) if needs_it else ()
            returns = own + _shapes(inside(returned, AWAITED))
            return effect._replace(uses=False, once=False, lends=False, returns=returns)
        return effect._replace(returns=_shapes(returned))


def _effect_of_body(frame: Frame, stand_in: Resource) -> Effect:
    keeps, parks = {}, set()
    for store in stores.lasting_stores(frame):
        keeper = store.holder and stores.caller_variable(frame.function, store.holder)
        if store.loan.resource is stand_in and (keeper or store.holder is None):
            keeps[keeper, store.loan.shape] = True
            if stores.was_only_lent(frame, store):
                parks.add((keeper, store.loan.shape))
    running = (loan for work in frame.unfinished if not work.waited for loan in work.loans)
    uses = stand_in.used or stand_in.used_once
    is_own = stand_in.name == frame.function.self_name
    return Effect(
        uses=uses,
        once=uses and (not stand_in.used or (is_own and fills_a_cache(frame.function))),
        releases=stand_in.released,
        lends=stand_in.lent,
        closes=stand_in.closed,
        settles=stand_in.settled,
        starts_work=any(loan.resource is stand_in for loan in running),
        keeps=tuple(keeps),
        parks=frozenset(parks),
    )


def _shapes(value: Value) -> tuple[Shape, ...]:
    return tuple(dict.fromkeys(loan.shape for loan in value))


def _is_generator(function: Namespace) -> bool:
    source = function.module.source
    if "yield" not in source.segment(function.node):
        return False
    pending = list(ast.iter_child_nodes(function.node))
    for node in pending:
        if isinstance(node, (ast.Yield, ast.YieldFrom)):
            return True
        if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
            pending.extend(ast.iter_child_nodes(node))
    return False
