"""The objects that an ORM's session loads, and which of their fields it leaves to load later."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.namespaces import Namespace, namespace_of
from scopeguard._compiler.semantic.origins import (
    ValueOrigin,
    origins,
    possible_sources,
    sole_sources,
)
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import callee_of, has_role, rows_of
from scopeguard._compiler.syntax.expressions import last_name


@summary(None)
def loaded_by(namespace: Namespace, call: ast.AST, kind: Kind) -> Kind | None:
    """The kind of a plain query's results, whose attributes are the model's lazy fields."""
    match call:
        case ast.Call(_, [query, *_], []) if model := _model(namespace, query, kind):
            fields = dict.fromkeys(_lazy_fields(model), "data")
            return replace(kind, attributes=fields) if fields else None
    return None


def _model(namespace: Namespace, query: ast.expr, kind: Kind) -> Namespace | None:
    """None where the query has a step, such as `options`, that may load more."""

    def earlier(origin: ValueOrigin) -> Iterator[ValueOrigin]:
        match origin.node:
            case ast.Call(_, [only]) as call if has_role(origin.home, call, "selects"):
                yield origin.at(only)
            case ast.Call(ast.Attribute(receiver, method)) if method in kind.gives:
                yield origin.at(receiver)

    *_, first = origins(namespace, query, sole_sources, earlier)
    found = first.home.definition(first.node)
    return found if found and found.is_class else None


def _lazy_fields(model: Namespace) -> Iterator[str]:
    for name, given in model.fields.items():
        match given:
            case [(ast.Call() as call, _, home)]:
                if any("lazy_field" in row.roles for row in rows_of(home, call)[:1]):
                    yield name


def is_loaded_by_caller(function: Namespace, kind: Kind) -> bool:
    """Whether the module reads a lazy field of what the function returns."""
    return any(function in _read_from(function.top, field) for field in kind.attributes)


@summary(())
def _read_from(top: Namespace, field: str) -> set[Namespace | None]:
    """The functions from whose results, and from nothing else, the module reads a field."""
    functions: set[Namespace | None] = set()
    for read in top.module.index.by_type.get(ast.Attribute, ()):
        if read.attr == field and isinstance(read.ctx, ast.Load):
            found = list(origins(namespace_of(top.module, read), read.value, possible_sources))
            makers = {
                callee_of(h, node.func) for node, h, *_ in found if isinstance(node, ast.Call)
            }
            is_passed_on = any(last_name(each.node) in _passed_on(each.home) for each in found)
            functions |= makers if len(makers) == 1 and not is_passed_on else set()
    return functions


@summary(())
def _passed_on(body: Namespace) -> set[str]:
    """The variables that a statement passes, as to another session's `add`."""
    return {
        each.id for call in body.scope.calls for each in call.args if isinstance(each, ast.Name)
    }
