"""Which variables a kernel may read ahead of time, and which of its results anybody needs."""

import ast
import re
from functools import cached_property

from scopeguard._compiler.semantic.bindings import Scope
from scopeguard._compiler.semantic.control import graph_of
from scopeguard._compiler.semantic.graph import EdgeKind, Step
from scopeguard._compiler.semantic.liveness import DefiniteBinding, Liveness
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.solver import solve_forwards
from scopeguard._compiler.syntax.statements import FUNCTIONS, TRIES

# Names of what reads its caller's variables. They go by spelling, since most are methods, as in
# `table.query(text)`, and a wrong guess only keeps an array.
_FRAME_READERS = frozenset(
    {"f_locals", "_getframe", "currentframe", "getargvalues", "locals", "vars", "eval", "exec"}
    | {"evaluate", "re_evaluate", "query", "select", "dmatrix", "dmatrices", "from_formula"}
    | {"model_matrix", "breakpoint", "set_trace", "embed", "sql"}
)


class Variables:
    """Of one function, or of the module."""

    def __init__(self, module: Module, scope: Scope) -> None:
        self._module, self.scope = module, scope

    def is_global(self, name: str) -> bool:
        return self.scope.owner(name) is self.scope.root

    def is_local(self, name: str) -> bool:
        return self.scope.parent is not None and self.scope.owner(name) is self.scope

    def can_read_early(self, name: str, statement: ast.stmt) -> bool:
        """Whether reading it cannot fail. The runtime looks up a global itself, without raising."""
        owner = self.scope.owner(name)
        if owner is self.scope.root:
            return True
        unbinders = [
            binding.scope
            for binding in owner.bindings[name]
            if binding.kind == "deletion" or isinstance(binding.node, TRIES)
        ]
        if owner is self.scope:
            return all(each is owner for each in unbinders) and self._is_bound(name, statement)
        inner = self.scope
        while inner.parent is not owner and inner.parent is not None:
            inner = inner.parent
        assert isinstance(inner.node, ast.stmt)
        return not unbinders and Variables(self._module, owner)._is_bound(name, inner.node)

    def _is_bound(self, name: str, statement: ast.stmt) -> bool:
        steps = graph_of(self._module, self.scope.node).steps_of(statement)
        states = [self._bound[step] for step in steps if step in self._bound]
        return bool(states) and all(name in state for state in states)

    @cached_property
    def _bound(self) -> dict[Step, frozenset[str]]:
        graph = graph_of(self._module, self.scope.node)
        return solve_forwards(graph, DefiniteBinding(), frozenset())

    def is_needed_after(self, name: str, statement: ast.stmt) -> bool:
        return (
            not self.is_local(name)
            or name in self._read_by_name
            or self._liveness.is_live_after(name, statement)
        )

    def is_needed_if_it_raises(self, name: str, statement: ast.stmt) -> bool:
        return any(
            self._liveness.is_live_before(name, edge.target)
            for step in graph_of(self._module, self.scope.node).steps_of(statement)
            for edge in step.edges
            if edge.kind is EdgeKind.RAISE
        )

    @cached_property
    def _liveness(self) -> Liveness:
        return Liveness(graph_of(self._module, self.scope.node))

    @cached_property
    def _read_by_name(self) -> set[str]:
        """What may be read through the frame, as by `numexpr.evaluate("x")` or `query("@x")`."""
        function = self.scope.node
        assert isinstance(function, FUNCTIONS)
        names: set[str] = set()
        for node in ast.walk(function):
            if isinstance(node, ast.Name | ast.Attribute) and self._reads_frames(node):
                return set(self.scope.bindings)
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_text and not isinstance(self._module.parent(node), ast.Expr):
                names.update(re.findall(r"\w+", node.value))  # type: ignore[attr-defined]
        return names

    def _reads_frames(self, node: ast.Name | ast.Attribute) -> bool:
        package, _, name = (self._module.qualified(node) or "").rpartition(".")
        name = name or (node.id if isinstance(node, ast.Name) else node.attr)
        return package == "inspect" or (package != "numpy" and name in _FRAME_READERS)
