"""What may have become of each owner, at every point where its name is read or bound."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from scopeguard._compiler.analysis.owners.sites import MOVE, OwningFunction, Use
from scopeguard._compiler.semantic.control import graph_of
from scopeguard._compiler.semantic.graph import Action, Edge, EdgeKind, Loop, Step
from scopeguard._compiler.semantic.graph_steps import bound_names, evaluated
from scopeguard._compiler.semantic.solver import Dataflow, solve_forwards
from scopeguard._compiler.syntax.statements import COMPREHENSIONS, DEFINITIONS

_CANNOT_RAISE = (
    ast.Constant,
    ast.Tuple,
    ast.List,
    ast.keyword,
    ast.expr_context,
    ast.Expr,
    ast.Return,
)
_BIND_WITHOUT_A_TARGET = (
    *DEFINITIONS,
    ast.Import,
    ast.ImportFrom,
    ast.ExceptHandler,
    ast.match_case,
)
_CATCH_ALL = ("builtins.Exception", "builtins.BaseException")


class Status(Enum):
    LIVE = auto()
    CLOSED = auto()  # perhaps ended by hand, so it may be both read and replaced
    MOVED = auto()
    DROPPED = auto()
    EXPIRED = auto()  # ended with an iteration
    PLAIN = auto()  # the name has some other value, or none


_LEAVES = {
    Use.MOVE: Status.MOVED,
    Use.REACQUIRE: Status.MOVED,
    Use.DROP: Status.DROPPED,
    Use.TERMINATE: Status.CLOSED,
}


class OwnerFate(NamedTuple):
    name: str
    status: Status
    cause: ast.AST | None = None  # the `own`, or what ended it
    loop: Loop | None = None  # that it will end with
    is_guess: bool = (
        False  # it holds only if one operation, and not another, raised what was caught
    )


State = frozenset[OwnerFate]


class Fates(Dataflow[State]):
    """`reads` and `overwrites` have the fates that hold on arriving at each node."""

    def __init__(self, function: OwningFunction) -> None:
        self.reads: defaultdict[ast.Name, set[OwnerFate]] = defaultdict(set)
        self.overwrites: defaultdict[ast.AST, set[OwnerFate]] = defaultdict(set)
        self._function = function
        self._module = function.module
        self._acquisitions = {each.target: each for each in function.acquisitions}
        self._stored = defaultdict(list)
        for name, (role, site) in function.mentions.items():
            if role is Use.STORE:
                self._stored[site].append(name.id)
        # Within the step being followed: the state so far, and wherever it could have raised.
        self._state: State = frozenset(OwnerFate(name, Status.PLAIN) for name in function.names)
        self._raising: list[State] = []
        solve_forwards(graph_of(self._module, function.node), self, self._state)

    def join(self, first: State, second: State) -> State:
        return first | second

    def transfer(self, step: Step, state: State) -> State:
        self._raising = []
        self._state = frozenset(
            fate._replace(status=Status.EXPIRED, loop=None)
            if fate.loop and fate.loop not in step.loops
            else fate
            for fate in state
        )
        for part in evaluated(step):
            self._evaluate(part)
        if isinstance(step.node, _BIND_WITHOUT_A_TARGET):
            for name in bound_names(step):
                self._bind(name, getattr(step.node, "pattern", step.node))
        for name in self._stored.get(step.node, ()):
            self._end(name, Status.MOVED, step.node)
        if step.action is not Action.RUN:
            self._raising.append(self._state)
        return self._state

    def interrupted(self, step: Step, before: State, after: State | None) -> State | None:
        return frozenset().union(*self._raising) if self._raising else None

    def along(self, step: Step, edge: Edge, state: State) -> State:
        is_caught = step.action is Action.CATCH and edge.kind is EdgeKind.TRUE
        if (
            not is_caught
            or not step.node.type
            or self._module.qualified(step.node.type) in _CATCH_ALL
        ):
            return state
        statuses = Counter(name for name, _ in {fate[:2] for fate in state})
        return frozenset(f._replace(is_guess=True) if statuses[f.name] > 1 else f for f in state)

    def _evaluate(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name):
            self._name(node)
        elif isinstance(node, (ast.Lambda, *COMPREHENSIONS, *DEFINITIONS)):
            self._closure(node)
        elif isinstance(node, ast.IfExp):
            self._evaluate(node.test)
            tested = self._state
            self._evaluate(node.body)
            chosen, self._state = self._state, tested
            self._evaluate(node.orelse)
            self._state |= chosen
        elif isinstance(node, ast.BoolOp):
            stops = []
            for value in node.values:
                self._evaluate(value)
                stops.append(self._state)
            self._state = frozenset().union(*stops)
        else:
            for child in _operands(node):
                self._evaluate(child)
            is_move = isinstance(node, ast.Call) and self._module.qualified(node.func) == MOVE
            if not isinstance(node, _CANNOT_RAISE) and not is_move:
                self._raising.append(self._state)

    def _closure(self, node: ast.AST) -> None:
        """It is taken to read what it captures when it is made."""
        mentions = self._function.mentions
        is_comprehension = isinstance(node, COMPREHENSIONS)
        if isinstance(node, COMPREHENSIONS):
            self._evaluate(node.generators[0].iter)
        for inner in ast.walk(node):
            if isinstance(inner, ast.NamedExpr) and is_comprehension:
                self._bind(inner.target.id, inner.target)
            elif isinstance(inner, ast.Name) and inner in mentions:
                if mentions[inner].role is Use.BORROW:
                    self.reads[inner].update(self._fates(inner.id))
                elif not is_comprehension:  # in a default or a decorator
                    self._name(inner)
        self._raising.append(self._state)

    def _name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id, node)
        elif mention := self._function.mentions.get(node):
            role, site = mention
            self.reads[node].update(self._fates(node.id))
            if role in _LEAVES:
                self._end(node.id, _LEAVES[role], site)
            elif isinstance(site, ast.Attribute) and site.attr in self._function.terminal_methods:
                self._end(node.id, Status.CLOSED, site)

    def _bind(self, name: str, node: ast.AST) -> None:
        if name in self._function.names:
            fates, new = self._fates(name), OwnerFate(name, Status.PLAIN)
            self.overwrites[node].update(fates)
            if isinstance(node, ast.Name) and (owning := self._acquisitions.get(node)):
                new = OwnerFate(name, Status.LIVE, owning.call, owning.loop)
            self._state = self._state.difference(fates) | {new}

    def _end(self, name: str, status: Status, cause: ast.AST) -> None:
        held = [each for each in self._fates(name) if each.status in (Status.LIVE, Status.CLOSED)]
        ended = (OwnerFate(name, status, cause, None, each.is_guess) for each in held)
        self._state = self._state.difference(held).union(ended)

    def _fates(self, name: str) -> list[OwnerFate]:
        return [fate for fate in self._state if fate.name == name]


def _operands(node: ast.AST) -> Iterable[ast.AST]:
    """A node's children, in the order in which Python evaluates them."""
    if isinstance(node, ast.Dict):
        return [part for pair in zip(node.keys, node.values, strict=True) for part in pair if part]
    if isinstance(node, ast.NamedExpr):
        return node.value, node.target
    return ast.iter_child_nodes(node)
