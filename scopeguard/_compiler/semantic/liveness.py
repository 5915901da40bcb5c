"""Which variables of a body certainly have a value, and which may still be read.

Code that reaches variables by name at run time, as `locals()` does, is the caller's to rule out,
and so are readers outside the body: those of a module's or a class's variables.
"""

import ast
from collections.abc import Iterable

from scopeguard._compiler.semantic.graph import EdgeKind, Graph, Step
from scopeguard._compiler.semantic.graph_steps import bound_names, deleted_names, evaluated
from scopeguard._compiler.semantic.solver import Dataflow, solve_backwards
from scopeguard._compiler.syntax.statements import DEFINITIONS

# `type X = ...` is new in 3.12.
_RUNS_LATER = (*DEFINITIONS, ast.Lambda, ast.GeneratorExp, getattr(ast, "TypeAlias", ast.Lambda))


class DefiniteBinding(Dataflow[frozenset[str]]):
    """The names that the body has bound on every path. A closure may still delete one."""

    is_proof = True

    def join(self, first: frozenset[str], second: frozenset[str]) -> frozenset[str]:
        return first if first is second else first & second

    def transfer(self, step: Step, state: frozenset[str]) -> frozenset[str]:
        if deleted := deleted_names(step):
            return state.difference(deleted)
        bound = bound_names(step)
        return state if state.issuperset(bound) else state.union(bound)


class Liveness(Dataflow[int]):
    """A state has one bit for each name. A name that a closure mentions is live everywhere."""

    is_proof = True

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._bits: dict[str, int] = {}
        self._shared = 0
        self._reads = {step: self._read_by(step) for step in graph.steps}
        self._overwrites = {
            step: self._mask([*bound_names(step), *deleted_names(step)]) for step in graph.steps
        }
        self._live = solve_backwards(graph, self, 0)

    def is_live_before(self, name: str, step: Step) -> bool:
        return bool((self._live[step] | self._shared) & self._bits.get(name, 0))

    def is_live_after(self, name: str, statement: ast.stmt) -> bool:
        """Whether the value that the name has once a simple statement finishes may be read."""
        return any(
            self.is_live_before(name, edge.target)
            for step in self._graph.steps_of(statement)
            for edge in step.edges
            if edge.kind is not EdgeKind.RAISE
        )

    def join(self, first: int, second: int) -> int:
        return first | second

    def transfer(self, step: Step, state: int) -> int:
        return state & ~self._overwrites[step] | self._reads[step]

    def _read_by(self, step: Step) -> int:
        names = []
        pending = evaluated(step)
        for node in pending:
            if isinstance(node, _RUNS_LATER):
                self._shared |= self._mask(name for each in ast.walk(node) for name in _named(each))
            elif isinstance(node, (ast.Global, ast.Nonlocal)):
                self._shared |= self._mask(node.names)
            elif isinstance(node, ast.Name):
                if not isinstance(node.ctx, ast.Store):  # `del` fails on an unbound name
                    names.append(node.id)
            else:
                if isinstance(node, ast.AugAssign):
                    names += _named(node.target)
                pending.extend(ast.iter_child_nodes(node))
        return self._mask(names)

    def _mask(self, names: Iterable[str]) -> int:
        mask = 0
        for name in names:
            mask |= self._bits.setdefault(name, 1 << len(self._bits))
        return mask


def _named(node: ast.AST) -> list[str]:
    return [node.id] if isinstance(node, ast.Name) else []
