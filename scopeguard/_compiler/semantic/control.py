"""The graph of a body, with what is known of calls that never return and managers that swallow."""

import ast

from scopeguard._compiler.semantic.declarations import manager_of
from scopeguard._compiler.semantic.graph import Graph
from scopeguard._compiler.semantic.graph_builder import build_graph
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, body_of
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import annotated, callee_of, class_of, has_role, rows_of

_NEVER = frozenset(
    f"{package}.{name}"
    for package in ("typing", "typing_extensions")
    for name in ("NoReturn", "Never")
)


def graph_of(module: Module, definition: ast.AST) -> Graph:
    """For the module's tree, a `def` or a `class`."""
    return graph_in(body_of(module, definition))


def graph_in(body: Namespace) -> Graph:
    graphs = body.module.project.memory.graphs
    if body.node not in graphs:
        graphs[body.node] = build_graph(body.node, _ResolvedForesight(body))
    return graphs[body.node]


class _ResolvedForesight:
    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace

    def never_returns(self, call: ast.Call) -> bool:
        if rows := rows_of(self._namespace, call):
            return any("never_returns" in row.roles for row in rows)
        callee = callee_of(self._namespace, call.func)
        return callee is not None and not callee.is_class and never_returns(callee)

    def swallows(self, item: ast.withitem) -> bool:
        namespace, manager = self._namespace, manager_of(self._namespace, item)
        if isinstance(manager, ast.Call) and has_role(namespace, manager, "swallows"):
            return True
        cls = class_of(namespace, manager)
        leave = cls and (cls.method("__exit__") or cls.method("__aexit__"))
        return bool(leave and any(getattr(each, "value", 0) is True for each in leave.returned))


@summary(False)
def never_returns(function: Namespace) -> bool:
    """Whether it says so, or ends in a `raise` or such a call and has no `return`."""
    node = function.node
    if isinstance(node, ast.Lambda) or function.is_opaque:
        return False
    annotation = getattr(node, "returns", None)
    if isinstance(annotation, ast.Name | ast.Attribute):
        if function.outer.dotted(annotation) in _NEVER:
            return True
    elif isinstance(annotation, ast.Constant) and annotated(function.outer, annotation) & _NEVER:
        return True
    if not _stops(function, getattr(node, "body", [])):
        return False
    returns = any(isinstance(each, ast.Return) for each in function.statements())
    return not (returns or function.yields)


def _stops(function: Namespace, body: list[ast.stmt]) -> bool:
    match body[-1:]:
        case [ast.Raise(error)]:  # but not a method that is there to be overridden
            return not (function.self_name and error and len(body) <= 2)
        case [ast.Expr(ast.Call() as call)]:
            if has_role(function, call, "never_returns"):
                return True
            # Only a helper beside it is followed, or every statement would read other modules.
            is_local = isinstance(call.func, ast.Name) and not function.dotted(call.func)
            return is_local and _ResolvedForesight(function).never_returns(call)
        case [ast.If(_, first, second)]:
            return _stops(function, first) and _stops(function, second)
    return False
