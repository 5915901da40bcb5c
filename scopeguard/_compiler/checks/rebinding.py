"""SG104: a borrow that is rebound or deleted inside its scope."""

import ast
import re
from collections.abc import Iterator

from scopeguard._compiler.analysis.scopes import SCOPED, marked_items
from scopeguard._compiler.checks.borrows.acquisitions import under_scoped
from scopeguard._compiler.checks.borrows.flow import EFFECTS
from scopeguard._compiler.reports import Diagnostic, Label
from scopeguard._compiler.semantic.bindings import Binding, target_names
from scopeguard._compiler.semantic.declarations import scoped_arguments
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, namespace_of
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import class_of

_IN_PLACE = re.compile(r"__i(add|sub|mul|matmul|truediv|floordiv|mod|pow|[lr]shift|and|x?or)__")
_OTHER_SCOPES = (ast.stmt, ast.comprehension, ast.Lambda)


def rebinding_diagnostics(module: Module) -> Iterator[Diagnostic]:
    borrows: dict[ast.AST, dict[str, ast.Name]] = {}
    variables = {}
    for statement in (each for scope in module.scopes.values() for each in scope.withs):
        for item in marked_items(module, statement, SCOPED):
            for name in target_names(item.optional_vars) if item.optional_vars else ():
                if name is not item.optional_vars and not _is_read(module, name):
                    continue  # the `_` of `as (file, _, _)`
                borrows.setdefault(statement, {}).setdefault(name.id, name)
                variables[module.scope_of(name).owner(name.id), name.id] = True
    for owner, variable in variables:
        for binding in dict.fromkeys(owner.bindings.get(variable, ())):
            for target in _targets(binding, variable):
                around = (
                    borrows.get(block, {}).get(variable) for block in module.ancestors(target)
                )
                earlier = (each for each in around if each and _precedes(module, each, target))
                borrow = next(earlier, None)
                updates = isinstance(binding.node, ast.AugAssign)
                if borrow and not (updates and _may_update_in_place(module, borrow)):
                    yield _rebound(module, borrow, target, binding.kind == "deletion")


def _is_read(module: Module, name: ast.Name) -> bool:
    return name.id in _names_read(namespace_of(module, name).owner(name.id))


@summary(frozenset())
def _names_read(body: Namespace) -> frozenset[str]:
    names = (node for node in ast.walk(body.node) if isinstance(node, ast.Name))
    return frozenset(name.id for name in names if isinstance(name.ctx, ast.Load))


def _precedes(module: Module, first: ast.AST, second: ast.AST) -> bool:
    return module.location(first) < module.location(second)


def _may_update_in_place(module: Module, borrow: ast.Name) -> bool:
    """Whether `view *= 2` may give the same object back, as it does for an array or a list."""
    item = module.parent(borrow)
    namespace = namespace_of(module, borrow)
    scoped = isinstance(item, ast.withitem) and scoped_arguments(namespace, item.context_expr)
    if not scoped or not (acquired := under_scoped(EFFECTS, namespace, *scoped)):
        return True
    if cls := class_of(namespace, borrow):
        return any(_IN_PLACE.fullmatch(name) for name in cls.methods)
    kind = acquired.bound[0].kind if acquired.bound else acquired.kind
    return "*" in kind.needs or "[:]" in kind.needs or kind.name == "value"


def _targets(binding: Binding, variable: str) -> list[ast.AST]:
    """Where in its statement a binding names the variable."""
    found: list[ast.AST] = []
    pending = [] if binding.kind in ("annotation", "parameter") else [binding.node]
    for node in pending:
        if isinstance(node, ast.Name):
            if node.id == variable and not isinstance(node.ctx, ast.Load):
                found.append(node)
        elif variable in (getattr(node, field, None) for field in ("asname", "name", "rest")):
            found.append(node)
        children = ast.iter_child_nodes(node)
        pending.extend(each for each in children if not isinstance(each, _OTHER_SCOPES))
    return found


def _rebound(module: Module, borrow: ast.Name, target: ast.AST, deleted: bool) -> Diagnostic:
    verb = "deleted" if deleted else "rebound"
    return Diagnostic(
        "SG104",
        "error",
        module.location(target),
        f"`{borrow.id}` is a borrow, and cannot be {verb} inside its scope",
        "remove the `del`: the block ends it" if deleted else "give the new value another name",
        (Label(module.location(borrow), "bound until this block ends"),),
        is_borrow=True,
    )
