"""What may have become of each owner, at every point where its name is read or bound.

A forward analysis over the statements, with a fixed point for each loop. `None` is the state
of code that cannot be reached.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from scopeguard._compiler.analysis.owners.sites import Loop, OwningFunction, Role
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.statements import (
    COMPREHENSIONS,
    DEFINITIONS,
    FUNCTIONS,
    LOOPS,
    TRIES,
    WITHS,
    own_statements,
)

_NEVER_RETURN = frozenset(
    {"sys.exit", "builtins.exit", "builtins.quit", "os._exit", "os.abort"}
    | {"typing.assert_never", "pytest.fail", "pytest.skip"}
)
_LOOP_JUMPS: tuple[type[ast.stmt], ...] = (ast.Break, ast.Continue)
_SWALLOW = frozenset({"contextlib.suppress", "pytest.raises"})
_CANNOT_RAISE = (ast.Name, ast.Constant, ast.Tuple, ast.List, ast.keyword, ast.expr_context)


class Status(Enum):
    LIVE = auto()
    CLOSED = auto()  # perhaps ended by hand, so it may be both read and replaced
    MOVED = auto()
    DROPPED = auto()
    EXPIRED = auto()  # ended with an iteration
    PLAIN = auto()  # the name has some other value, or none


class Fact(NamedTuple):
    name: str
    status: Status
    cause: ast.AST | None  # the `own`, or what ended it
    loop: Loop | None = None  # that it will end with


State = frozenset[Fact] | None


def _join(*states: State) -> State:
    reached = [state for state in states if state is not None]
    return frozenset().union(*reached) if reached else None


class Flow:
    """`reads` and `overwrites` have the facts that hold on arriving at each node."""

    def __init__(self, function: OwningFunction) -> None:
        self.reads: defaultdict[ast.Name, set[Fact]] = defaultdict(set)
        self.overwrites: defaultdict[ast.AST, set[Fact]] = defaultdict(set)
        self._function = function
        self._module = function.module
        self._acquisitions = {each.target: each for each in function.acquisitions}
        self._state: State = frozenset(Fact(name, Status.PLAIN, None) for name in function.names)
        # The states in which control has left by break, continue, return or raise.
        self._jumps: dict[type[ast.stmt], State] = {}
        self._block(function.node.body)

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if self._state is not None:
                self._statement(statement)

    def _from(self, state: State, statements: list[ast.stmt]) -> State:
        self._state = state
        self._block(statements)
        return self._state

    def _statement(self, node: ast.stmt) -> None:
        if isinstance(node, ast.If):
            self._evaluate(node.test)
            tested = self._state
            self._state = _join(self._from(tested, node.body), self._from(tested, node.orelse))
        elif isinstance(node, LOOPS):
            self._loop(node)
        elif isinstance(node, TRIES):
            self._try(node)
        elif isinstance(node, WITHS):
            self._with(node)
        elif isinstance(node, ast.Match):
            self._match(node)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            self._assign(node)
        elif isinstance(node, (*DEFINITIONS, ast.Import, ast.ImportFrom)):
            self._define(node)
        else:
            self._simple(node)

    def _simple(self, node: ast.stmt) -> None:
        for child in ast.iter_child_nodes(node):
            self._evaluate(child)
        if isinstance(node, ast.Assert):
            self._may_jump(ast.Raise)
        if isinstance(node, (ast.Return, ast.Break, ast.Continue, ast.Raise)):
            self._may_jump(type(node))
            self._state = None
        elif _never_completes(self._module, node):
            self._state = None

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value is None:
            return
        self._evaluate(node.value)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            self._evaluate(target)
        for name, mention in self._function.mentions.items():
            if mention.site is node:
                self._end(name.id, Status.MOVED, node)

    def _define(self, node: ast.stmt) -> None:
        self._capture(node)
        bindings = self._module.scopes[self._function.node].bindings
        for name in self._function.names:
            if any(binding.node is node for binding in bindings[name]):
                self._bind(name, node)

    def _loop(self, node: Loop) -> None:
        if not isinstance(node, ast.While):
            self._evaluate(node.iter)
        outer = {kind: self._jumps.pop(kind, None) for kind in _LOOP_JUMPS}
        while True:
            head = self._state
            finished = self._iteration(node)
            again = _join(self._state, self._jumps.pop(ast.Continue, None))
            self._state = _join(head, _expire(again, node))
            if self._state == head:
                break
        self._jumps = {kind: _expire(state, node) for kind, state in self._jumps.items()}
        broken = self._jumps.get(ast.Break)
        self._jumps.update(outer)
        self._state = _join(self._from(finished, node.orelse), broken)

    def _iteration(self, node: Loop) -> State:
        """Run the body once, and return the state in which the loop finishes instead."""
        if isinstance(node, ast.While):
            self._evaluate(node.test)
            is_endless = isinstance(node.test, ast.Constant) and node.test.value
            finished = None if is_endless else self._state
        else:
            self._may_jump(ast.Raise)
            finished = self._state
            self._evaluate(node.target)
        self._block(node.body)
        return finished

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        outer, self._jumps = self._jumps, {}
        self._block(node.body)
        raised = self._jumps.get(ast.Raise)
        completed = [self._from(self._state, node.orelse)]
        for handler in node.handlers:
            self._state = raised
            if handler.type:
                self._evaluate(handler.type)
            if handler.name:
                self._bind(handler.name, handler)
            completed.append(self._from(self._state, handler.body))
        inner, self._jumps = self._jumps, outer
        for kind, state in inner.items():
            self._from(state, node.finalbody)
            self._may_jump(kind)
        self._from(_join(*completed), node.finalbody)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        for item in node.items:
            self._evaluate(item.context_expr)
            self._may_jump(ast.Raise)
            if item.optional_vars:
                self._evaluate(item.optional_vars)
        outer = self._jumps.pop(ast.Raise, None)
        self._block(node.body)
        self._may_jump(ast.Raise)
        raised = self._jumps.get(ast.Raise)
        self._jumps[ast.Raise] = _join(outer, raised)
        if any(_callee(self._module, item.context_expr) in _SWALLOW for item in node.items):
            self._state = _join(self._state, raised)

    def _match(self, node: ast.Match) -> None:
        self._evaluate(node.subject)
        completed = []
        for case in node.cases:
            for pattern in ast.walk(case.pattern):
                if capture := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                    self._bind(capture, pattern)
            if case.guard:
                self._evaluate(case.guard)
            tested = self._state
            completed.append(self._from(tested, case.body))
            is_wildcard = isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern
            self._state = None if is_wildcard and not case.guard else tested
        self._state = _join(self._state, *completed)

    def _evaluate(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name):
            self._name(node)
        elif isinstance(node, (ast.Lambda, *COMPREHENSIONS)):
            self._closure(node)
        elif isinstance(node, ast.IfExp):
            self._evaluate(node.test)
            tested = self._state
            self._evaluate(node.body)
            chosen, self._state = self._state, tested
            self._evaluate(node.orelse)
            self._state = _join(self._state, chosen)
        elif isinstance(node, ast.BoolOp):
            stops = []
            for value in node.values:
                self._evaluate(value)
                stops.append(self._state)
            self._state = _join(*stops)
        else:
            for child in _operands(node):
                self._evaluate(child)
            if not isinstance(node, _CANNOT_RAISE) and not self._is_move(node):
                self._may_jump(ast.Raise)

    def _is_move(self, node: ast.AST) -> bool:
        return _callee(self._module, node) == "scopeguard.move"

    def _closure(self, node: ast.expr) -> None:
        if isinstance(node, COMPREHENSIONS):
            self._evaluate(node.generators[0].iter)
            for inner in ast.walk(node):
                if isinstance(inner, ast.NamedExpr):
                    self._bind(inner.target.id, inner.target)
        self._capture(node)

    def _capture(self, node: ast.AST) -> None:
        """A closure is taken to read what it captures when it is made."""
        mentions = self._function.mentions
        for name in ast.walk(node):
            if isinstance(name, ast.Name) and name in mentions:
                if mentions[name].role is Role.USE:
                    self.reads[name].update(self._facts(name.id))
                elif isinstance(node, (ast.Lambda, *DEFINITIONS)):  # in a default or a decorator
                    self._name(name)
        self._may_jump(ast.Raise)

    def _name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id, node)
        elif mention := self._function.mentions.get(node):
            self.reads[node].update(self._facts(node.id))
            if mention.role in (Role.MOVE, Role.REACQUIRE):
                self._end(node.id, Status.MOVED, mention.site)
            elif mention.role is Role.DROP:
                self._end(node.id, Status.DROPPED, mention.site)
            elif mention.role is Role.TERMINATE or self._is_closing_method(mention.site):
                self._end(node.id, Status.CLOSED, mention.site)

    def _is_closing_method(self, site: ast.AST) -> bool:
        return isinstance(site, ast.Attribute) and site.attr in self._function.terminal_methods

    def _bind(self, name: str, node: ast.AST) -> None:
        if self._state is None or name not in self._function.names:
            return
        facts = self._facts(name)
        self.overwrites[node].update(facts)
        new = Fact(name, Status.PLAIN, None)
        if isinstance(node, ast.Name) and (acquisition := self._acquisitions.get(node)):
            new = Fact(name, Status.LIVE, acquisition.call, acquisition.loop)
        self._state = self._state.difference(facts) | {new}

    def _end(self, name: str, status: Status, cause: ast.AST) -> None:
        if self._state is not None:
            self._state = frozenset(
                Fact(name, status, cause)
                if fact.name == name and fact.status in (Status.LIVE, Status.CLOSED)
                else fact
                for fact in self._state
            )

    def _facts(self, name: str) -> list[Fact]:
        return [fact for fact in self._state or () if fact.name == name]

    def _may_jump(self, kind: type[ast.stmt]) -> None:
        self._jumps[kind] = _join(self._jumps.get(kind), self._state)


def _expire(state: State, loop: Loop) -> State:
    if state is None:
        return None
    return frozenset(
        Fact(fact.name, Status.EXPIRED, fact.cause) if fact.loop is loop else fact for fact in state
    )


def _operands(node: ast.AST) -> Iterable[ast.AST]:
    """A node's children, in the order in which Python evaluates them."""
    if isinstance(node, ast.Dict):
        return [part for pair in zip(node.keys, node.values, strict=True) for part in pair if part]
    if isinstance(node, ast.NamedExpr):
        return node.value, node.target
    return ast.iter_child_nodes(node)


def _callee(module: Module, node: ast.AST) -> str | None:
    return module.qualified(node.func) if isinstance(node, ast.Call) else None


def _never_completes(module: Module, node: ast.stmt) -> bool:
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant) and not node.test.value
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
        return False
    callee = node.value.func
    if module.qualified(callee) in _NEVER_RETURN:
        return True
    bindings = module.scope_of(callee).lookup(callee.id) if isinstance(callee, ast.Name) else []
    return bool(bindings) and all(_never_returns(module, each.node) for each in bindings)


def _never_returns(module: Module, function: ast.AST) -> bool:
    if not isinstance(function, FUNCTIONS):
        return False
    if function.returns and module.qualified(function.returns) in (
        "typing.NoReturn",
        "typing.Never",
    ):
        return True
    last = function.body[-1]
    exits = isinstance(last, ast.Expr) and _callee(module, last.value) in _NEVER_RETURN
    returns = any(isinstance(each, ast.Return) for each in own_statements(function.body))
    return (exits or isinstance(last, ast.Raise)) and not returns
