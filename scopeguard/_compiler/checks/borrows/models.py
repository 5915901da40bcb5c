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
    module = function.module
    for read in module.nodes(ast.Attribute):
        if read.attr in kind.attributes and isinstance(read.ctx, ast.Load):
            found = list(origins(namespace_of(module, read), read.value, possible_sources))
            calls = (each for each in found if isinstance(each.node, ast.Call))
            is_ours = {callee_of(each.home, vars(each.node)["func"]) is function for each in calls}
            if is_ours == {True} and not any(_is_passed_on(function, each.node) for each in found):
                return True
    return False


def _is_passed_on(function: Namespace, variable: ast.expr) -> bool:
    """As to another session's `add`, which can then load the field."""
    if not isinstance(variable, ast.Name):
        return False
    calls = namespace_of(function.module, variable).scope.calls
    return any(getattr(each, "id", None) == variable.id for call in calls for each in call.args)
