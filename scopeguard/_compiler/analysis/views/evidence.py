"""Which names are likely to hold a view.

This only picks the sites. The rewritten code is also right for a value that is not a view.
"""

import ast
from collections.abc import Iterator

from scopeguard._compiler.semantic.declarations import SOA, soa_names
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.origins import (
    ValueOrigin,
    calls_by_callee,
    origins,
    possible_sources,
)
from scopeguard._compiler.semantic.values import PASS_THROUGH, argument
from scopeguard._compiler.syntax.expressions import unsubscripted

_VIEW_TYPES = (f"{SOA}.ReadView", f"{SOA}.WriteView")


def holds_view(namespace: Namespace, name: ast.Name) -> bool:
    found = origins(namespace, name, possible_sources, _through)
    return any(_is_view(origin) for origin in found if not origin.depth)


def _is_view(origin: ValueOrigin) -> bool:
    node, home = origin.node, origin.home
    if origin.is_annotation:
        head = unsubscripted(node)
        if isinstance(head, ast.Name) and not home.scope.lookup(head.id):  # quoted, never imported
            return f"{SOA}.{head.id}" in _VIEW_TYPES and bool(soa_names(home.top))
        return home.dotted(head) in _VIEW_TYPES
    if isinstance(node, ast.Call) and home.dotted(node.func) in PASS_THROUGH:
        return any(map(_is_loan, node.args[:1]))
    return _is_loan(node) and bool(soa_names(home.top))


def _is_loan(value: ast.expr) -> bool:
    match value:
        case ast.Call(func=ast.Attribute(attr="read" | "write"), args=[], keywords=[]):
            return True
    return False


def _through(origin: ValueOrigin) -> Iterator[ValueOrigin]:
    match None if origin.is_annotation else origin.node:
        case ast.Subscript(whole, ast.Slice()):
            yield origin.at(whole)
        case ast.Call(ast.Attribute(whole, "split_at")) if origin.depth:
            yield origin.at(whole, -1)
        case ast.Name(name):
            owner = origin.home.owner(name)
            first = owner.scope.bindings.get(name, [])[:1]
            if first and first[0].kind == "parameter" and not first[0].annotation:
                yield from (each._replace(depth=origin.depth) for each in _passed(owner, name))


def _passed(function: Namespace, parameter: str) -> Iterator[ValueOrigin]:
    """What this module passes for a parameter, where it calls the function by name."""
    signature = function.node.args  # type: ignore[attr-defined]
    names = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    position = names.index(parameter) if parameter in names else None
    for call, home in calls_by_callee(function.top).get(function, ()):
        if isinstance(call.func, ast.Name) and (value := argument(call, position, parameter)):
            yield ValueOrigin(value, home)
