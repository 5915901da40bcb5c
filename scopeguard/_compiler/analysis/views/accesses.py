"""Each `rows[i].x`, and the statement before which its column can be looked up once.

That is sound where `rows` is certain to be bound there, and cannot change until the access.
"""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.analysis.variables import may_run_later
from scopeguard._compiler.analysis.views.evidence import holds_view
from scopeguard._compiler.semantic.bindings import Binding
from scopeguard._compiler.semantic.control import graph_in
from scopeguard._compiler.semantic.graph import Step
from scopeguard._compiler.semantic.liveness import DefiniteBinding
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, namespace_of
from scopeguard._compiler.semantic.solver import solve_forwards
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.syntax.statements import (
    COMPREHENSIONS,
    DEFINITIONS,
    LOOPS,
    TRIES,
)


class Access(NamedTuple):
    node: ast.Attribute  # rows[i].x
    row: ast.Subscript  # rows[i]
    view: ast.Name  # rows
    in_place: bool  # the target of an augmented assignment


class NoHost(NamedTuple):
    reason: str
    advice: str = ""


def find_accesses(module: Module) -> Iterator[Access]:
    for row in module.nodes(ast.Subscript):
        node, view = module.parent(row), row.value
        if isinstance(node, ast.Attribute) and isinstance(view, ast.Name):
            user = module.parent(node)
            is_method = isinstance(user, ast.Call) and user.func is node
            is_row = not isinstance(row.slice, (ast.Slice, ast.Tuple))
            if is_row and not is_method and holds_view(namespace_of(module, view), view):
                in_place = isinstance(user, ast.AugAssign) and user.target is node
                yield Access(node, row, view, in_place)


def host_of(module: Module, access: Access) -> ast.stmt | NoHost:
    """The outermost loop, or statement with a comprehension, that can share one lookup."""
    hosts = list(_repeaters(module, access.node))
    if not hosts:
        return NoHost("it is not in a loop, so looking its column up first would save nothing")
    if obstacle := _in_expression(module, access) or _in_bindings(module, access.view):
        return obstacle
    name = access.view.id
    bindings = _bindings(module, access.view)
    steady = [host for host in hosts if not any(_is_in(module, b.node, host) for b in bindings)]
    if not steady:
        return NoHost(f"`{name}` is bound inside the loop", "take the view outside the loop")
    owner = namespace_of(module, access.view).owner(name)
    bound = [host for host in steady if _is_bound_before(owner, name, host)]
    if not bound:
        return NoHost(f"`{name}` may be unbound when the loop starts")
    return bound[-1]


def _repeaters(module: Module, node: ast.AST) -> Iterator[ast.stmt]:
    """The statements of the same function that run a node repeatedly, innermost first."""
    pending = isinstance(module.scope_of(node).node, COMPREHENSIONS)
    child = node
    for parent in module.ancestors(node):
        if isinstance(parent, (*DEFINITIONS, ast.Lambda)):
            return
        if isinstance(parent, LOOPS):
            pending |= child not in parent.orelse and child is not getattr(parent, "iter", None)
        if pending and isinstance(parent, ast.stmt) and not _is_elif(module, parent):
            pending = False
            yield parent
        child = parent


def _is_elif(module: Module, statement: ast.stmt) -> bool:
    parent = module.parent(statement)
    is_pair = isinstance(statement, ast.If) and isinstance(parent, ast.If)
    return is_pair and statement.col_offset == vars(parent)["col_offset"]


def _in_expression(module: Module, access: Access) -> NoHost | None:
    node = access.node
    if module.in_formatted_string(node):
        return NoHost("it is in an f-string, which can print its own source", "name it first")
    if isinstance(node.ctx, ast.Del):
        return NoHost("a field cannot be deleted")
    if node.end_lineno != access.row.end_lineno:
        return NoHost("its field is on a line of its own")
    child: ast.AST = node
    while not isinstance(parent := module.parent(child), ast.stmt):
        child = parent
    if isinstance(parent, ast.Assert):
        return NoHost("it is in an `assert`, whose failure pytest explains from the source")
    if isinstance(parent, ast.AnnAssign) and (child is parent.annotation or not parent.value):
        return NoHost("it is part of an annotation")
    return None


def _bindings(module: Module, view: ast.Name) -> list[Binding]:
    return [each for each in module.scope_of(view).lookup(view.id) if each.kind != "annotation"]


def _in_bindings(module: Module, view: ast.Name) -> NoHost | None:
    name = view.id
    owner = module.scope_of(view).owner(name)
    bindings = _bindings(module, view)
    if any(binding.scope is not owner for binding in bindings):
        return NoHost(f"another function can rebind `{name}`")
    if any(each.kind == "deletion" or isinstance(each.node, TRIES) for each in bindings):
        return NoHost(f"`{name}` is deleted, so it may be unbound")
    if may_run_later(module, view, owner.node):
        if owner.parent is None:
            return NoHost(f"`{name}` is a global, which can change", "pass it as an argument")
        if len(bindings) > 1 or any(_repeats(module, each.node) for each in bindings):
            return NoHost(f"`{name}` may be rebound before this runs", "give it its own name")
    return None


def _repeats(module: Module, binder: ast.AST) -> bool:
    return isinstance(binder, LOOPS) or any(_repeaters(module, binder))


def _is_in(module: Module, node: ast.AST, statement: ast.stmt) -> bool:
    return node is statement or statement in module.ancestors(node)


def _is_bound_before(owner: Namespace, name: str, statement: ast.AST) -> bool:
    """Whether every path to a statement, or to the definition that holds it, binds the name."""
    module = owner.module
    while not isinstance(statement, ast.stmt) or module.scope_of(statement) is not owner.scope:
        statement = module.parent(statement)
    states = _bound_names(owner)
    steps = graph_in(owner).steps_of(statement)
    return bool(states) and all(name in states[step] for step in steps if step in states)


@summary({})
def _bound_names(owner: Namespace) -> dict[Step, frozenset[str]]:
    indexed = {getattr(n.value, "id", "") for n in ast.walk(owner.node) if type(n) is ast.Subscript}

    class OfIndexedNames(DefiniteBinding):  # states with all of a module's names would be large
        def transfer(self, step: Step, state: frozenset[str]) -> frozenset[str]:
            after = super().transfer(step, state)
            return after if after is state else after & indexed

    return solve_forwards(graph_in(owner), OfIndexedNames(), frozenset())
