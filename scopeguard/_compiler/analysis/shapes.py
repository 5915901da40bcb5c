"""Which expressions a constructor call or an annotation shows to be lock-counted containers.

This is evidence, not proof: one origin is enough. A guard confirms the type when it runs.
"""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.semantic.markers import candidates
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.origins import ValueOrigin, origins, possible_sources
from scopeguard._compiler.semantic.values import alternatives
from scopeguard._compiler.syntax.expressions import unsubscripted

CLASSES = {f"scopeguard.{name}": name for name in ("LockedList", "LockedDict", "LockedSet")}


class Shape(NamedTuple):
    kind: str
    shown_by: str


def shape_of(namespace: Namespace, value: ast.expr) -> Shape | None:
    for node, home, is_annotation, depth in origins(namespace, value, possible_sources, _through):
        match None if depth else node:
            case ast.expr() if is_annotation and (kind := _class_named(home, node)):
                return Shape(kind, "an annotation")
            case ast.Call(ast.Attribute(named, "fromkeys") | named):
                if kind := _class_named(home, named):
                    return Shape(kind, "a constructor call")
    return None


def _through(origin: ValueOrigin) -> Iterator[ValueOrigin]:
    match origin.node:
        case ast.Call(ast.Attribute(whole, "keys" | "values" | "items" | "copy")):
            yield origin.at(whole)
        case ast.Call(callee, [whole, *_]) if origin.depth:
            if origin.home.dotted(callee) in ("builtins.enumerate", "builtins.reversed"):
                yield origin.at(whole)


def _class_named(namespace: Namespace, expression: ast.expr) -> str | None:
    """The lock-counted class that this is, or is an alias or a subclass of."""
    for node, home in alternatives(namespace, expression):
        head = unsubscripted(node)
        subclass = home.definition(head)
        names = subclass.library_bases if subclass else candidates(head, home.scope)
        if found := CLASSES.keys() & names:
            return CLASSES[min(found)]
    return None
