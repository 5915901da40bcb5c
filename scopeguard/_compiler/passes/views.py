"""Rewrites `rows[i].x` in a loop to `_sg_rows_x[i]`, on a column looked up before the loop.

A column does what `rows[i].x` would for any `rows` and any `i`, so the output needs no type test.
"""

import ast
from collections.abc import Iterator
from itertools import takewhile

from scopeguard._compiler.analysis.views.accesses import Access, NoHost, find_accesses, host_of
from scopeguard._compiler.backend.code import Code
from scopeguard._compiler.backend.plan import Plan


def lower_views(plan: Plan) -> None:
    hosted: dict[ast.stmt, list[Access]] = {}
    for access in find_accesses(plan.module):
        host = host_of(plan.module, access)
        if isinstance(host, NoHost):
            plan.decline("view", access.node, host.reason, host.advice)
        elif reason := plan.claim(host, blocks=0):
            plan.decline("view", access.node, reason)
        else:
            hosted.setdefault(host, []).append(access)
    for host, accesses in hosted.items():
        _index_columns(plan, host, accesses)


def _index_columns(plan: Plan, host: ast.stmt, accesses: list[Access]) -> None:
    columns: dict[tuple[str, str, bool], str] = {}
    lookups = []
    # A generator may read its column after the function, and so the region, has ended.
    around = (parent for each in accesses for parent in _within(plan, each.node))
    may_release = not any(isinstance(parent, ast.GeneratorExp) for parent in around)
    for access in accesses:
        view, field = access.view.id, access.node.attr
        key = view, field, access.in_place
        if key not in columns:
            columns[key] = plan.fresh(f"{view}_{field}", host, holds_value=may_release)
            lookups.append(_lookup(plan, columns[key], access, host))
        # What is left is a copy of `rows[i]`, so an error there keeps its carets.
        plan.replace_expression(access.node, plan.code("{row:bare}", access.node, row=access.row))
        plan.replace_expression(access.view, plan.code(columns[key], access.view))
        plan.never_wrapped.update((access.row, access.view))
        reason = f"`{view}` cannot change in the loop, so its column `{field}` is looked up once"
        plan.decide("view", access.node, "direct column access", reason)
    plan.replace(host, plan.code("{lookups}\n{loop}", host, lookups=lookups, loop=[host]))


def _within(plan: Plan, node: ast.expr) -> Iterator[ast.AST]:
    return takewhile(lambda each: not isinstance(each, ast.stmt), plan.module.ancestors(node))


def _lookup(plan: Plan, column: str, access: Access, host: ast.stmt) -> Code:
    return plan.code(
        "{column} = {rt}.column({view}, lambda row: row.{field}{option})",
        host,
        column=column,
        view=access.view.id,
        field=access.node.attr,
        option=", in_place=True" if access.in_place else "",
    )
