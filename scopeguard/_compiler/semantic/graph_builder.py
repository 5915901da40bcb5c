"""Builds a control-flow graph from the last statement to the first.

Each method is given the step that comes afterwards, and returns the step at which its code begins.
"""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from scopeguard._compiler.semantic.graph import (
    Action,
    Edge,
    EdgeKind,
    Graph,
    Leaving,
    Loop,
    Step,
)
from scopeguard._compiler.syntax.statements import LOOPS, TRIES, WITHS


class Foresight(Protocol):
    """What the syntax alone does not say about where control goes."""

    def never_returns(self, call: ast.Call) -> bool: ...

    def swallows(self, item: ast.withitem) -> bool:
        """Whether the manager is known to swallow some exceptions."""


def build_graph(definition: ast.AST, foresight: Foresight) -> Graph:
    """The graph of a module, class, function or lambda, without the bodies defined inside it."""
    return _FlowGraphBuilder(definition, foresight).graph


class _Destinations(dict[Leaving, Step]):
    """Where each kind of jump lands. Cleanup is built for a kind when a jump first needs it."""

    def __init__(self, build: Callable[[Leaving], Step]) -> None:
        self._build = build

    def __missing__(self, way: Leaving) -> Step:
        step = self[way] = self._build(way)
        return step


class _Surroundings(NamedTuple):
    jumps: _Destinations
    loops: tuple[Loop, ...] = ()
    leaving: Leaving | None = None

    def redirected(self, destinations: dict[Leaving, Step]) -> "_Surroundings":
        jumps = _Destinations(self.jumps.__getitem__)
        jumps.update(destinations)
        return self._replace(jumps=jumps)

    def through(self, cleanup: Callable[[Leaving, Step], Step]) -> "_Surroundings":
        jumps = _Destinations(lambda way: cleanup(way, self.jumps[way]))
        jumps[Leaving.EXCEPTION]  # built now, so that it comes after every step that raises
        return self._replace(jumps=jumps)


_JUMPS = {ast.Return: Leaving.RETURN, ast.Break: Leaving.BREAK, ast.Continue: Leaving.CONTINUE}


class _FlowGraphBuilder:
    def __init__(self, definition: ast.AST, foresight: Foresight) -> None:
        self._foresight = foresight
        raised = Step(Action.RAISED, definition, definition)
        returned = Step(Action.RETURNED, definition, definition)
        self._steps = [raised, returned]
        around = _Surroundings(
            _Destinations(lambda way: raised if way is Leaving.EXCEPTION else returned)
        )
        if isinstance(definition, ast.Lambda):
            body: list[ast.stmt] = [ast.copy_location(ast.Return(definition.body), definition.body)]
        else:
            body = getattr(definition, "body", [])
        start = Step(Action.START, definition, definition)
        start.edges.append(Edge(EdgeKind.NEXT, self._block(body, returned, around)))
        self.graph = Graph([start, *reversed(self._steps)])

    def _step(
        self,
        action: Action,
        node: ast.AST,
        statement: ast.AST,
        around: _Surroundings,
        *edges: Edge,
        may_raise: bool = True,
    ) -> Step:
        step = Step(action, node, statement, around.loops, around.leaving)
        step.edges = [*edges, Edge(EdgeKind.RAISE, around.jumps[Leaving.EXCEPTION], not may_raise)]
        self._steps.append(step)
        return step

    def _block(self, body: Sequence[ast.stmt], after: Step, around: _Surroundings) -> Step:
        for statement in reversed(body):
            if isinstance(statement, ast.If):
                after = self._if(statement, after, around)
            elif isinstance(statement, LOOPS):
                after = self._loop(statement, after, around)
            elif isinstance(statement, TRIES):
                after = self._try(statement, after, around)
            elif isinstance(statement, WITHS):
                after = self._with(statement, after, around)
            elif isinstance(statement, ast.Match):
                after = self._match(statement, after, around)
            elif isinstance(statement, ast.Assert):
                after = self._assert(statement, after, around)
            else:
                after = self._simple(statement, after, around)
        return after

    def _simple(self, statement: ast.stmt, after: Step, around: _Surroundings) -> Step:
        if isinstance(statement, ast.Raise):
            return self._step(Action.RUN, statement, statement, around)
        if way := _JUMPS.get(type(statement)):
            after = around.jumps[way]
        value = getattr(statement, "value", None)
        call = value.value if isinstance(value, ast.Await) else value
        stops = isinstance(call, ast.Call) and self._foresight.never_returns(call)
        edge = Edge(EdgeKind.NEXT, after, stops)
        may_raise = not _only_moves_values(statement)
        return self._step(Action.RUN, statement, statement, around, edge, may_raise=may_raise)

    def _test(
        self, test: ast.expr, statement: ast.AST, true: Step, false: Step, around: _Surroundings
    ) -> Step:
        while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test, true, false = test.operand, false, true
        if isinstance(test, ast.BoolOp):
            is_and = isinstance(test.op, ast.And)
            for operand in reversed(test.values):
                first = self._test(operand, statement, true, false, around)
                true, false = (first, false) if is_and else (true, first)
            return first
        edges = _branches(true, false)
        if isinstance(test, ast.Constant):
            edges = edges[:1] if test.value else edges[1:]
        may_raise = not _is_atom(test)
        return self._step(Action.TEST, test, statement, around, *edges, may_raise=may_raise)

    def _if(self, statement: ast.If, after: Step, around: _Surroundings) -> Step:
        chain = [statement]  # a long `elif` chain must not recurse
        while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], ast.If):
            chain.append(rest[0])
        otherwise = self._block(rest, after, around)
        for branch in reversed(chain):
            body = self._block(branch.body, after, around)
            otherwise = self._test(branch.test, branch, body, otherwise, around)
        return otherwise

    def _assert(self, statement: ast.Assert, after: Step, around: _Surroundings) -> Step:
        failure = self._step(Action.FAIL, statement, statement, around)
        first = self._test(statement.test, statement, after, failure, around)
        first.edges.append(Edge(EdgeKind.NEXT, after, remote=True))  # `python -O` skips it
        return first

    def _loop(self, loop: Loop, after: Step, around: _Surroundings) -> Step:
        finished = self._block(loop.orelse, after, around)
        repeat = self._step(Action.REPEAT, loop, loop, around, may_raise=False)
        inside = around.redirected({Leaving.BREAK: after, Leaving.CONTINUE: repeat})
        inside = inside._replace(loops=(*around.loops, loop))
        body = self._block(loop.body, repeat, inside)
        if isinstance(loop, ast.While):
            first = head = self._test(loop.test, loop, body, finished, around)
        else:
            body = self._bind(loop, loop, loop.target, body, around)
            head = self._step(Action.ADVANCE, loop, loop, around, *_branches(body, finished))
            first = self._step(Action.ITERATE, loop, loop, around, Edge(EdgeKind.NEXT, head))
        repeat.edges.append(Edge(EdgeKind.NEXT, head))
        return first

    def _bind(
        self,
        node: ast.AST,
        statement: ast.AST,
        target: ast.expr | None,
        after: Step,
        around: _Surroundings,
    ) -> Step:
        edge = Edge(EdgeKind.NEXT, after)
        may_raise = not _is_atom(target)
        return self._step(Action.BIND, node, statement, around, edge, may_raise=may_raise)

    def _with(
        self, statement: ast.With | ast.AsyncWith, after: Step, around: _Surroundings
    ) -> Step:
        levels = []
        for item in statement.items:
            leave = partial(self._exit, item, statement, after, around)
            after = leave(Leaving.FALLING_THROUGH, after)
            inside = around.through(leave)
            levels.append((item, around, inside))
            around = inside
        first = self._block(statement.body, after, around)
        for item, outside, inside in reversed(levels):
            if item.optional_vars:
                first = self._bind(item, statement, item.optional_vars, first, inside)
            first = self._step(Action.ENTER, item, statement, outside, Edge(EdgeKind.NEXT, first))
        return first

    def _exit(
        self,
        item: ast.withitem,
        statement: ast.stmt,
        after: Step,
        around: _Surroundings,
        way: Leaving,
        destination: Step,
    ) -> Step:
        edges = [_onwards(way, destination)]
        if way is Leaving.EXCEPTION:
            edges.append(Edge(EdgeKind.SWALLOW, after, not self._foresight.swallows(item)))
        return self._step(Action.EXIT, item, statement, around._replace(leaving=way), *edges)

    def _try(self, statement: ast.Try | ast.TryStar, after: Step, around: _Surroundings) -> Step:
        if statement.finalbody:
            run_finally = partial(self._finally, statement, around)
            after = run_finally(Leaving.FALLING_THROUGH, after)
            around = around.through(run_finally)
        completed = self._block(statement.orelse, after, around)
        if statement.handlers:
            caught = self._handlers(statement, after, around)
            around = around.redirected({Leaving.EXCEPTION: caught})
        return self._block(statement.body, completed, around)

    def _finally(
        self,
        statement: ast.Try | ast.TryStar,
        around: _Surroundings,
        way: Leaving,
        destination: Step,
    ) -> Step:
        around = around._replace(leaving=way)
        if way is Leaving.EXCEPTION:
            destination = self._reraise(statement, around)
        return self._block(statement.finalbody, destination, around)

    def _reraise(self, statement: ast.stmt, around: _Surroundings) -> Step:
        edge = Edge(EdgeKind.PROPAGATE, around.jumps[Leaving.EXCEPTION])
        return self._step(Action.RERAISE, statement, statement, around, edge, may_raise=False)

    def _handlers(
        self, statement: ast.Try | ast.TryStar, after: Step, around: _Surroundings
    ) -> Step:
        following = self._reraise(statement, around)
        in_turn = isinstance(statement, ast.TryStar)
        if in_turn:
            following.edges.append(Edge(EdgeKind.NEXT, after))  # every part has been handled
        for handler in reversed(statement.handlers):
            if in_turn:  # the next `except*` clause is tried however this one ends
                inside = around.redirected({Leaving.EXCEPTION: following})
                body = self._handler(handler, statement, following, inside)
            else:
                body = self._handler(handler, statement, after, around)
            edges = _branches(body, following)
            if not in_turn and _catches_all(handler):
                edges = [edges[0], edges[1]._replace(remote=True)] if handler.type else edges[:1]
            following = self._step(
                Action.CATCH, handler, statement, around, *edges, may_raise=False
            )
        return following

    def _handler(
        self, handler: ast.ExceptHandler, statement: ast.stmt, after: Step, around: _Surroundings
    ) -> Step:
        if not handler.name:
            return self._block(handler.body, after, around)

        def unbind(way: Leaving, destination: Step) -> Step:
            edge, outside = _onwards(way, destination), around._replace(leaving=way)
            return self._step(Action.UNBIND, handler, statement, outside, edge, may_raise=False)

        after = unbind(Leaving.FALLING_THROUGH, after)
        body = self._block(handler.body, after, around.through(unbind))
        return self._bind(handler, statement, None, body, around)

    def _match(self, statement: ast.Match, after: Step, around: _Surroundings) -> Step:
        following = after
        for case in reversed(statement.cases):
            body = self._block(case.body, after, around)
            if case.guard:
                body = self._test(case.guard, statement, body, following, around)
            edges = _branches(self._bind(case, statement, None, body, around), following)
            may_fail = not _always_fits(case.pattern)
            edges = edges if may_fail else edges[:1]
            following = self._step(Action.CASE, case, statement, around, *edges, may_raise=may_fail)
        edge = Edge(EdgeKind.NEXT, following)
        return self._step(Action.SUBJECT, statement, statement, around, edge)


def _branches(true: Step, false: Step) -> list[Edge]:
    return [Edge(EdgeKind.TRUE, true), Edge(EdgeKind.FALSE, false)]


def _onwards(way: Leaving, destination: Step) -> Edge:
    return Edge(EdgeKind.PROPAGATE if way is Leaving.EXCEPTION else EdgeKind.NEXT, destination)


def _is_atom(node: ast.expr | None) -> bool:
    return node is None or isinstance(node, (ast.Name, ast.Constant))


def _only_moves_values(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return _is_atom(statement.value) and all(map(_is_atom, statement.targets))
    if isinstance(statement, ast.AnnAssign):
        return _is_atom(statement.value) and _is_atom(statement.target)
    if isinstance(statement, (ast.Return, ast.Expr)):
        return _is_atom(statement.value)
    return isinstance(statement, (ast.Pass, ast.Break, ast.Continue, ast.Global, ast.Nonlocal))


def _catches_all(handler: ast.ExceptHandler) -> bool:
    kind = handler.type
    return kind is None or (isinstance(kind, ast.Name) and kind.id == "BaseException")


def _always_fits(pattern: ast.pattern) -> bool:
    if isinstance(pattern, ast.MatchOr):
        return _always_fits(pattern.patterns[-1])
    if isinstance(pattern, ast.MatchAs):
        return pattern.pattern is None or _always_fits(pattern.pattern)
    return False
