"""Which private locals are definitely bound before each statement, and to what exact types."""

import ast
from collections.abc import Callable
from functools import reduce

from scopeguard._compiler.analysis.noraise.scalars import INT, NONE, UNKNOWN, Scalars
from scopeguard._compiler.analysis.variables import has_two_spellings
from scopeguard._compiler.semantic.control import graph_in
from scopeguard._compiler.semantic.graph import Action, Step
from scopeguard._compiler.semantic.graph_steps import assigned_targets, bound_names, deleted_names
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.solver import Dataflow, solve_forwards
from scopeguard._compiler.syntax.expressions import operation

State = dict[str, Scalars]


class LocalTypes(Dataflow[State]):
    is_proof = True

    def __init__(self, function: Namespace, type_of: Callable[[ast.expr, State], Scalars]) -> None:
        self._module = function.module
        self._type_of = type_of
        self._private = _private_locals(function)
        self._graph = graph_in(function)
        self._states = solve_forwards(self._graph, self, {})

    def before(self, statement: ast.stmt) -> State:
        """In code that is never reached, they all count as bound."""
        steps = self._graph.steps_of(statement)
        states = [self._states[step] for step in steps if step in self._states]
        return reduce(self.join, states) if states else dict.fromkeys(self._private, UNKNOWN)

    def implicit_result(self) -> Scalars:
        """None, if the function can run off its end."""
        last = (step for step, _ in self._graph.predecessors[self._graph.returned])
        falls_off = any(s in self._states and not isinstance(s.node, ast.Return) for s in last)
        return NONE if falls_off else frozenset()

    def join(self, first: State, second: State) -> State:
        return {name: types | second[name] for name, types in first.items() if name in second}

    def transfer(self, step: Step, state: State) -> State:
        if deleted := deleted_names(step):
            return {name: types for name, types in state.items() if name not in deleted}
        bound = [name for name in bound_names(step) if name in self._private]
        return state | dict.fromkeys(bound, self._given(step, state)) if bound else state

    def _given(self, step: Step, state: State) -> Scalars:
        match step.node:
            case ast.For(ast.Name(), ast.Call(callee)):
                return INT if self._module.qualified(callee) == "builtins.range" else UNKNOWN
            case ast.AugAssign():
                return self._type_of(operation(step.node), state)
            case ast.Assign(value=value) | ast.AnnAssign(value=value) if step.action is Action.RUN:
                if value and all(isinstance(t, ast.Name) for t in assigned_targets(step.node)):
                    return self._type_of(value, state)
        return UNKNOWN


def is_bound_only_by(function: Namespace, name: str) -> bool:
    """Whether it is a local that only the function's own statements bind.

    A `:=` does not count as one, since it may be in a generator that runs later.
    """
    bindings = function.scope.bindings.get(name)
    if not bindings or has_two_spellings(function, name):
        return False
    return all(b.scope is function.scope and type(b.node) is not ast.NamedExpr for b in bindings)


def _private_locals(function: Namespace) -> set[str]:
    """The locals that only this function's own statements read and write."""
    scope = function.scope
    names = {name for name in scope.bindings if is_bound_only_by(function, name)}
    for node in ast.walk(function.node):
        if isinstance(node, ast.Name) and node.id in names:
            used_in = function.module.scope_of(node)
            if used_in is not scope and used_in.owner(node.id) is scope:
                names.remove(node.id)
    return names
