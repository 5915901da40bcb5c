"""Puts a call of the runtime around each loop's iterable, and around what each change acts on.

Runs last. Every edit wraps one expression in a call that returns it or a stand-in for it, so
the statement, its order of evaluation and its frame stay the user's. There is no temporary and
no new block.
"""

import ast

from scopeguard._compiler.analysis.watching.changes import Change, Role, find_changes
from scopeguard._compiler.analysis.watching.extent import MARKER, Extent
from scopeguard._compiler.analysis.watching.loops import find_loops
from scopeguard._compiler.analysis.watching.spelling import CHANGE_MARKS, called_name, last_name
from scopeguard._compiler.backend.plan import Plan

_CHANGES = {
    Role.CONTAINER: "changing",
    Role.INDEXED: "changing_item",
    Role.METHOD: "changing_via",
    Role.ARGUMENT: "rearranging",
    Role.OPERAND: "changing_by",
    Role.OWNER: "changing_part",
}
_WRAPPERS = CHANGE_MARKS | {"watched"}


def lower_watching(plan: Plan) -> None:
    text = plan.module.source.text
    if not (plan.watch or "guarded" in text or ".watching" in text):
        return
    extent = Extent(plan.module, everywhere=plan.watch)
    _lower_markers(plan, extent)
    if extent.is_empty:
        return
    _watch_loops(plan, extent)
    for change in find_changes(plan.module):
        if _should_mark(plan, extent, change):
            leading = [each for each in (change.variable, change.operator) if each]
            plan.wrap(change.node, _CHANGES[change.role], *leading)


def _lower_markers(plan: Plan, extent: Extent) -> None:
    module = plan.module
    for _, decorator in extent.decorators:
        if module.qualified(decorator) == MARKER:
            plan.replace_expression(decorator, plan.code("{rt}.watching", decorator))
        elif module.may_be(decorator, MARKER):
            reason = "this name is not always `scopeguard.guarded`"
            plan.decline("loop", decorator, reason, "bind it once, by an import")


def _watch_loops(plan: Plan, extent: Extent) -> None:
    asked = "its module is named in `guard`" if plan.watch else "it is under `@guarded`"
    for site, iterable in find_loops(plan.module):
        if not extent.covers(iterable) or plan.names.is_generated(iterable):
            continue
        if obstacle := extent.obstacle(iterable):
            plan.decline("loop", site, obstacle)
            continue
        if not _is_wrapped(plan, iterable):
            plan.wrap(iterable, "watched")
            plan.decide("loop", site, "watched", asked)


def _should_mark(plan: Plan, extent: Extent, change: Change) -> bool:
    node = change.node
    return (
        extent.covers(node)
        and not _is_wrapped(plan, node)
        and not plan.names.is_generated(node)
        and not extent.obstacle(node)
        # pytest would print our call as part of a failed assertion.
        and not any(isinstance(parent, ast.Assert) for parent in plan.module.ancestors(node))
    )


def _is_wrapped(plan: Plan, node: ast.expr) -> bool:
    if not isinstance(node, ast.Call) or called_name(node) not in _WRAPPERS:
        return False
    return plan.module.qualified(node.func) == f"scopeguard.rt.{last_name(node.func)}"
