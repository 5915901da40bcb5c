"""What a module declares with scopeguard's own markers."""

import ast

from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import argument
from scopeguard._compiler.syntax.expressions import constant
from scopeguard._compiler.syntax.statements import is_none

AFFINE = "scopeguard.affine"
SOA = "scopeguard.soa"


def scoped_arguments(
    namespace: Namespace, item: ast.expr
) -> tuple[ast.expr, ast.expr | None] | None:
    """The value and the explicit terminal, if this is a call of `scoped`."""
    if not isinstance(item, ast.Call) or namespace.dotted(item.func) != "scopeguard.scoped":
        return None
    value, terminal = argument(item, 0, "value"), argument(item, 1, "terminal")
    return (value, None if is_none(terminal) else terminal) if value else None


def manager_of(namespace: Namespace, item: ast.withitem) -> ast.expr:
    scoped = scoped_arguments(namespace, item.context_expr)
    return scoped[0] if scoped else item.context_expr


def declared_terminal(cls: Namespace) -> str | None:
    """The method that `@affine` names on a class or its nearest base, if that is written out."""
    for each in cls.lineage:
        for decorator in getattr(each.node, "decorator_list", ()):
            is_called = isinstance(decorator, ast.Call)
            if each.outer.dotted(decorator.func if is_called else decorator) == AFFINE:
                named = argument(decorator, 0, "terminal") if is_called else None
                name = constant(named) if named else "close"
                return name if isinstance(name, str) else None
    return None


@summary(frozenset())
def soa_names(top: Namespace) -> frozenset[str]:
    """What the module imports or uses of `scopeguard.soa`."""
    module = top.module
    names = (*module.imported_names, *map(module.qualified, module.nodes(ast.Name, ast.Attribute)))
    return frozenset(name for name in names if name and f"{name}.".startswith(f"{SOA}."))
