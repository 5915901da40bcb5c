"""Whether a class ever ends a resource that it keeps."""

import ast

from scopeguard._compiler.checks.leaks.evaluation import has_only_known_bases
from scopeguard._compiler.checks.leaks.obligations import Fate, Outcome
from scopeguard._compiler.checks.leaks.ownership import CALLEES
from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.namespaces import Namespace, namespace_of
from scopeguard._compiler.semantic.summaries import summary


def uses_of_field(cls: Namespace, field: str, kind: Kind) -> list[Outcome] | None:
    """What each method of the class's family does with a field. None if other code has a hand."""
    methods = {method for each in cls.lineage for method in each.methods.values()}
    for node in _mentions(cls.at(cls.scope.root)).get(field, ()):
        home = namespace_of(cls.module, node)
        while isinstance(home.node, ast.expr):
            home = home.outer
        if not home.own_field(node):
            return None
        if cls in home.outer.lineage or not set(home.outer.lineage).isdisjoint(cls.lineage):
            methods.add(home)
    if not has_only_known_bases(cls):
        return None
    ordered = sorted(methods, key=lambda each: getattr(each.node, "lineno", 0))
    return [CALLEES.field(each, field, kind) for each in ordered if each.self_name]


def is_neglected(uses: list[Outcome], cls: Namespace) -> bool:
    has_fallback = cls.method("__getattr__")  # which may pass `close` on to the field
    return not has_fallback and all(each.fate is Fate.BORROWS for each in uses)


@summary({})
def _mentions(top: Namespace) -> dict[str, list[ast.expr]]:
    """The module's attributes by name, with the strings that `getattr` is given."""
    found: dict[str, list[ast.expr]] = {}
    by_type = top.module.index.by_type
    for node in by_type.get(ast.Attribute, ()):
        found.setdefault(node.attr, []).append(node)
    for call in by_type.get(ast.Call, ()):
        match call:
            case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(name)), *_]):
                found.setdefault(name, []).append(call)
    return found
