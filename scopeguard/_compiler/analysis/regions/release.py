"""Which locals a function may let go of as it returns, so that its region can rewind."""

import ast
from typing import NamedTuple

from scopeguard._compiler.analysis.regions.values import ArrayFlow, Holds
from scopeguard._compiler.analysis.variables import has_two_spellings, may_run_later
from scopeguard._compiler.semantic.bindings import Binding, Scope, parameters
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.semantic.namespaces import body_of
from scopeguard._compiler.syntax.expressions import own_nodes, unsubscripted

_FINAL = ("typing.Final", "typing_extensions.Final")


class Locals(NamedTuple):
    """The locals that may hold an array, by what can be done with them."""

    released: list[str]
    never_read: list[str]  # those of `released` that a linter would call unused
    kept: dict[str, ast.AST]  # with the closure or the declaration that forbids a release


def sort_locals(module: Module, function: Function, values: ArrayFlow) -> Locals:
    scope = module.scopes[function]
    holders = {name: None for name in scope.bindings if values.in_variable(name) & ~Holds.SEQUENCE}
    kept: dict[str, ast.AST] = {
        name: binding.node
        for name in holders
        for binding in scope.bindings[name]
        if _is_fixed(module, binding)
        or binding.scope is not scope
        or has_two_spellings(body_of(module, function), name)
    }
    read = {parameter.arg for parameter in parameters(function.args)}
    for node in (node for statement in function.body for node in ast.walk(statement)):
        if isinstance(node, ast.Name) and node.id in holders and _is_own(module, node, scope):
            if not isinstance(node.ctx, ast.Store):
                read.add(node.id)
            if may_run_later(module, node, function):
                kept.setdefault(node.id, node)
    # Python unbinds these itself, and a type checker forbids assigning them.
    caught = {n.name for n in own_nodes(function.body) if isinstance(n, ast.ExceptHandler)}
    released = [name for name in holders if name not in kept and name not in caught]
    return Locals(released, [name for name in released if name not in read], kept)


def _is_own(module: Module, name: ast.Name, scope: Scope) -> bool:
    return module.scope_of(name).owner(name.id) is scope


def _is_fixed(module: Module, binding: Binding) -> bool:
    """Whether a type checker would object to another assignment."""
    annotation = binding.annotation
    is_final = annotation is not None and module.qualified(unsubscripted(annotation)) in _FINAL
    return is_final or binding.kind in ("import", "definition")
