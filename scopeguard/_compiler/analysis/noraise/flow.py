"""Which locals are definitely bound before each statement of a function, and to what types.

This follows any code. The proof then has only to look at one statement at a time.
"""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce

from scopeguard._compiler.analysis.noraise.scalars import INT, UNKNOWN, Types
from scopeguard._compiler.semantic.bindings import import_binding, parameters, target_names
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.syntax.statements import DEFINITIONS, LOOPS, TRIES, WITHS, suites

# The definitely bound locals. Where control cannot reach, there is None in place of a state.
State = dict[str, Types]
TypeOf = Callable[[ast.expr, State], Types]


def private_locals(module: Module, function: Function) -> set[str]:
    """The locals that only this function's own statements read and write."""
    scope = module.scopes[function]
    names = {
        name
        for name, bindings in scope.bindings.items()
        if all(
            each.scope is scope and not isinstance(each.node, ast.NamedExpr) for each in bindings
        )
    }
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and node.id in names:
            used_in = module.scope_of(node)
            if used_in is not scope and used_in.owner(node.id) is scope:
                names.remove(node.id)
    # In a class, `__x` and `_Class__x` are one variable.
    return {name for name in names if "__" not in name}


def _join(first: State | None, second: State | None) -> State | None:
    if first is None or second is None:
        return second if first is None else first
    return {name: types | second[name] for name, types in first.items() if name in second}


class Flow:
    def __init__(self, module: Module, function: Function, type_of: TypeOf) -> None:
        self.before: dict[ast.stmt, State] = {}
        self._module = module
        self._type_of = type_of
        self._private = private_locals(module, function)
        self._watchers: list[list[State | None]] = []
        entry = self._bind({}, [each.arg for each in parameters(function.args)])
        self.falls_through = self._block(function.body, entry) is not None

    @contextmanager
    def _watching(self, start: State) -> Iterator[list[State | None]]:
        """Collects the join of every state in a block, since control may leave at any of them."""
        seen: list[State | None] = [start]
        self._watchers.append(seen)
        yield seen
        self._watchers.pop()

    def _saw(self, state: State) -> State:
        for seen in self._watchers:
            seen[0] = _join(seen[0], state)
        return state

    def _bind(self, state: State, names: list[str], types: Types = UNKNOWN) -> State:
        return self._saw(state | {name: types for name in names if name in self._private})

    def _unbind(self, state: State, names: list[str]) -> State:
        return self._saw({name: types for name, types in state.items() if name not in names})

    def _assign(self, state: State, target: ast.expr | None, types: Types) -> State:
        if isinstance(target, ast.Name):
            return self._bind(state, [target.id], types)
        return self._bind(state, [name.id for name in target_names(target)]) if target else state

    def _block(self, statements: list[ast.stmt], state: State | None) -> State | None:
        for statement in statements:
            if state is None:
                break
            self.before[statement] = _join(self.before.get(statement), state) or {}
            state = self._step(statement, state)
        return state

    def _step(self, statement: ast.stmt, state: State) -> State | None:
        if isinstance(statement, (ast.Return, ast.Raise, ast.Break, ast.Continue)):
            return None
        if isinstance(statement, ast.If):
            return reduce(_join, (self._block(suite, state) for suite in suites(statement)))
        if isinstance(statement, LOOPS):
            return self._loop(statement, state)
        if isinstance(statement, TRIES):
            return self._try(statement, state)
        if isinstance(statement, WITHS):
            return self._with(statement, state)
        if isinstance(statement, ast.Match):
            return self._match(statement, state)
        return self._simple(statement, state)

    def _simple(self, statement: ast.stmt, state: State) -> State:
        if isinstance(statement, ast.Assign):
            types = self._type_of(statement.value, state)
            for target in statement.targets:
                state = self._assign(state, target, types)
        elif isinstance(statement, ast.AnnAssign) and statement.value:
            return self._assign(state, statement.target, self._type_of(statement.value, state))
        elif isinstance(statement, ast.AugAssign):
            return self._assign(state, statement.target, self._type_of(operation(statement), state))
        elif isinstance(statement, ast.Delete):
            names = [name.id for target in statement.targets for name in target_names(target)]
            return self._unbind(state, names)
        elif isinstance(statement, (ast.Import, ast.ImportFrom)):
            return self._bind(state, [import_binding(statement, a)[0] for a in statement.names])
        elif isinstance(statement, DEFINITIONS):
            return self._bind(state, [statement.name])
        elif isinstance(alias := getattr(statement, "name", None), ast.Name):  # `type X = ...`
            return self._bind(state, [alias.id])
        return state

    def _loop(self, loop: ast.For | ast.AsyncFor | ast.While, head: State) -> State | None:
        while True:
            with self._watching(head) as seen:
                self._block(loop.body, self._start_of_round(loop, head))
            if seen[0] == head:
                return _join(head, self._block(loop.orelse, head))
            head = seen[0] or {}

    def _start_of_round(self, loop: ast.For | ast.AsyncFor | ast.While, head: State) -> State:
        if isinstance(loop, ast.While):
            return head
        source = loop.iter.func if isinstance(loop.iter, ast.Call) else None
        counts = source is not None and self._module.qualified(source) == "builtins.range"
        return self._assign(head, loop.target, INT if counts else UNKNOWN)

    def _try(self, statement: ast.Try | ast.TryStar, state: State) -> State | None:
        with self._watching(state) as anywhere:
            with self._watching(state) as caught:
                finished = self._block(statement.body, state)
            after = self._block(statement.orelse, finished)
            for handler in statement.handlers:
                # One `except*` clause may run after another.
                start = anywhere if isinstance(statement, ast.TryStar) else caught
                after = _join(after, self._handler(handler, start[0] or {}))
        self._block(statement.finalbody, anywhere[0])
        return self._block(statement.finalbody, after)

    def _handler(self, handler: ast.ExceptHandler, state: State) -> State | None:
        names = [handler.name] if handler.name else []
        after = self._block(handler.body, self._bind(state, names))
        self._unbind(state, names)  # on every way out
        return None if after is None else self._unbind(after, names)

    def _with(self, statement: ast.With | ast.AsyncWith, state: State) -> State | None:
        # A context manager may swallow an exception raised anywhere inside.
        with self._watching(state) as seen:
            for item in statement.items:
                state = self._assign(state, item.optional_vars, UNKNOWN)
            self._block(statement.body, state)
        return seen[0]

    def _match(self, statement: ast.Match, state: State) -> State | None:
        after: State | None = None
        for case in statement.cases:
            parts = ast.walk(case.pattern)
            found = (getattr(each, "name", None) or getattr(each, "rest", None) for each in parts)
            matched = self._bind(state, [name for name in found if name])
            after = _join(after, self._block(case.body, matched))
            state = _join(state, matched) or {}  # a guard fails after the names are bound
        return _join(after, state)


def operation(statement: ast.AugAssign) -> ast.BinOp:
    """`x += y` as `x + y`, which is what it does on scalars."""
    return ast.copy_location(ast.BinOp(statement.target, statement.op, statement.value), statement)
