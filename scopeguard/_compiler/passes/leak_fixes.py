"""Writes the fixes of `check --fix`, as ordinary Python that imports nothing of ours."""

import ast
from collections.abc import Iterable

from scopeguard._compiler.backend.code import Code
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.checks.leaks.repairs import Form, Repair

_FINALLY = """
    try:
        {body}
    finally:
        {ending}"""
_GUARD = """
    try:
        {body}
    except BaseException:
        {ending}
        raise"""
_WITH = """
    {keyword} {manager}{binding}:
        {body}
        {ending}"""


def fix_leaks(plan: Plan, repairs: Iterable[Repair]) -> None:
    """One repair in each outermost function. It may change what is safe for the others there."""
    module = plan.module
    chosen: dict[ast.AST | None, Repair] = {}
    for repair in repairs:
        around = (each for each in module.ancestors(repair.statement) if each in module.scopes)
        functions = [each for each in around if not isinstance(each, (ast.Module, ast.ClassDef))]
        chosen.setdefault(functions[-1], repair)
    for repair in chosen.values():
        _fix(plan, repair)
    closings = [each.statement for each in chosen.values() if each.form is Form.CLOSING]
    if any(not module.scope_of(each).lookup("closing") for each in closings):
        anchor = _place_for_an_import(module.tree)
        plan.insert_before(anchor, plan.code("from contextlib import closing", anchor))


def _fix(plan: Plan, repair: Repair) -> None:
    statement, resource, covered = repair.statement, repair.resource, list(repair.covered)
    ending = [repair.ending] if repair.ending else []
    match repair.form:
        case Form.AWAIT:
            plan.replace_expression(resource, plan.code("await {call}", resource, call=resource))
        case Form.FINALLY:
            code = plan.code(_FINALLY, statement, body=covered, ending=ending)
            plan.replace([*covered, *ending], code)
        case Form.GUARD:
            plan.replace(
                covered, plan.code(_GUARD, statement, body=covered, ending=repair.new_ending)
            )
        case Form.HOIST:
            plan.replace_expression(resource, plan.code(repair.holder, resource))
            plan.replace(statement, _block(plan, repair, _copied(plan, resource), [statement]))
        case Form.CLOSING if isinstance(statement, ast.With):
            both = repair._replace(holder=f"{repair.holder}, {repair.holder}")
            plan.replace(statement, _block(plan, both, _closing(plan, resource), statement.body))
        case Form.WITH | Form.CLOSING:
            manager = _closing(plan, resource) if repair.form is Form.CLOSING else resource
            if repair.ending:
                plan.drop(repair.ending)
            plan.replace([statement, *covered, *ending], _block(plan, repair, manager, covered))


def _closing(plan: Plan, call: ast.expr) -> Code:
    return plan.code("closing({call:argument})", call, call=call)


def _copied(plan: Plan, call: ast.expr) -> Code:
    """In a hole, the call would be replaced by the name that now stands for it."""
    return plan.code("{text}", call, text=plan.module.source.segment(call))


def _block(plan: Plan, repair: Repair, manager: ast.expr | Code, body: list[ast.stmt]) -> Code:
    return plan.code(
        _WITH,
        repair.statement,
        keyword="async with" if repair.is_async else "with",
        manager=manager,
        binding=f" as {repair.holder}" if repair.holder else "",
        body=body,
        ending=[repair.ending] if repair.ending else None,
    )


def _place_for_an_import(tree: ast.Module) -> ast.stmt:
    """The first statement after the docstring and the imports from `__future__`."""
    for number, statement in enumerate(tree.body):
        is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
        is_docstring = number == 0 and ast.get_docstring(tree) is not None
        if not (is_future or is_docstring):
            return statement
    return tree.body[-1]
