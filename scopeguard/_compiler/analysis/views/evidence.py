"""Which names are likely to hold a view.

This only picks the sites. The rewritten code is also right for a value that is not a view.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator

from scopeguard._compiler.semantic.namespaces import Namespace, body_of, namespace_of
from scopeguard._compiler.semantic.origins import ValueOrigin, origins, possible_sources
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import PASS_THROUGH, argument

_SOA = "scopeguard.soa"
_VIEW_TYPES = (f"{_SOA}.ReadView", f"{_SOA}.WriteView")


def holds_view(namespace: Namespace, name: ast.Name) -> bool:
    found = origins(namespace, name, possible_sources, _through)
    return any(_is_view(origin) for origin in found if not origin.depth)


def _is_view(origin: ValueOrigin) -> bool:
    node, home = origin.node, origin.home
    if origin.is_annotation:
        head = node.value if isinstance(node, ast.Subscript) else node
        if isinstance(head, ast.Name) and not home.scope.lookup(head.id):  # quoted, never imported
            return f"{_SOA}.{head.id}" in _VIEW_TYPES and _uses_soa(_top(home))
        return home.dotted(head) in _VIEW_TYPES
    if isinstance(node, ast.Call) and home.dotted(node.func) in PASS_THROUGH:
        return any(map(_is_loan, node.args[:1]))
    return _is_loan(node) and _uses_soa(_top(home))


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
    for call, home in _calls(_top(function)).get(function, ()):
        if value := argument(call, position, parameter):
            yield ValueOrigin(value, home)


@summary({})
def _calls(top: Namespace) -> dict[Namespace | None, list[tuple[ast.Call, Namespace]]]:
    found = defaultdict(list)
    for call in top.module.nodes(ast.Call):
        if isinstance(call.func, ast.Name):
            home = namespace_of(top.module, call)
            found[home.definition(call.func)].append((call, home))
    return found


@summary(False)
def _uses_soa(top: Namespace) -> bool:
    module = top.module
    used = map(module.qualified, (*module.nodes(ast.Name), *module.nodes(ast.Attribute)))
    names = (*module.imported_names, *used)
    return any(name and f"{name}.".startswith(f"{_SOA}.") for name in names)


def _top(namespace: Namespace) -> Namespace:
    return body_of(namespace.module, namespace.module.tree)
