"""The calls in a loop's body during which code that is not watched might change its container."""

import ast
from collections.abc import Iterator

from scopeguard._compiler.analysis.watching.reading import Reading
from scopeguard._compiler.semantic.bindings import target_names
from scopeguard._compiler.semantic.namespaces import namespace_of
from scopeguard._compiler.semantic.values import callee_of
from scopeguard._compiler.syntax.expressions import SUSPENSIONS, arguments_of
from scopeguard._compiler.syntax.statements import own_statements


def calls_to_trace(reading: Reading, loop: ast.For) -> Iterator[ast.expr]:
    """What to mark in each call of the body, if the loop is worth tracing.

    One call that has to do with the loop makes it worth it. The others are then marked too, or
    their changes would be laid to that one. So would another task's, if the loop suspends.
    """
    values = (getattr(statement, "value", None) for statement in own_statements(loop.body))
    calls = [each for each in values if isinstance(each, ast.Call) and _is_foreign(reading, each)]
    is_worth_it = any(_concerns(reading, call, loop) for call in calls)
    if is_worth_it and not any(isinstance(each, SUSPENSIONS) for each in ast.walk(loop)):
        for function in (call.func for call in calls):
            # A bound method would have to be made just to be marked.
            is_method = isinstance(function, ast.Attribute) and not reading.name(function)
            yield vars(function)["value"] if is_method else function


def _is_foreign(reading: Reading, call: ast.Call) -> bool:
    """A container's own methods have their marks, and a type checker reads some calls by name."""
    if reading.name(call.func).partition(".")[0] in ("builtins", "typing", "scopeguard"):
        return False
    rows = reading.rows(call.func)
    return not any(row.rearranges or "changes_receiver" in row.roles for row in rows)


def _concerns(reading: Reading, call: ast.Call, loop: ast.For) -> bool:
    """Whether the call is made on or with the loop's container, its owner or its item."""
    only_reads = any(row.reads for row in reading.rows(call.func))  # as `write` and `send` do
    if only_reads or callee_of(namespace_of(reading.module, call), call.func):  # which is watched
        return False
    owners = {_root(reading, each) for each in reading.stepped_through(loop.iter)}
    items = {name.id for name in target_names(loop.target)}
    given = {getattr(each, "id", "") for each in arguments_of(call)}
    receiver = _root(reading, call.func) if isinstance(call.func, ast.Attribute) else ""
    if not isinstance(reading.module.parent(call), ast.Expr):  # `old = node.removeChild(child)`
        return receiver in owners and not items.isdisjoint(given)
    return not (owners | items).isdisjoint({receiver, *given})


def _root(reading: Reading, node: ast.expr) -> object:
    """`a`, for `a.b().c[0]`."""
    while isinstance(node := reading.bare(node), (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", node)
