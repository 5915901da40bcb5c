"""Imports `scopeguard.rt` for a plan whose code calls it, ahead of the first such call."""

import ast
from itertools import takewhile

from scopeguard._compiler.analysis.watching.extent import MARKER
from scopeguard._compiler.backend.names import RUNTIME
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.semantic.bindings import import_binding
from scopeguard._compiler.syntax.statements import COMPOUND, is_docstring

_IMPORTS = (ast.Import, ast.ImportFrom)


def import_runtime(plan: Plan, *, for_the_hook: bool) -> None:
    if (place := _place(plan)) is None:
        return
    body = plan.module.tree.body
    at = _neighbour(body, place)
    package, _, name = (_part_needed(plan) if for_the_hook else RUNTIME).rpartition(".")
    line, blank = plan.code(f"from {package} import {name} as {{rt}}", at), plan.code("", at)
    if not place:
        lines = [line, blank, blank] if type(body[0]) in COMPOUND else [line, blank]
    else:
        lines = [line] if isinstance(body[place - 1], _IMPORTS) else [blank, line]
    plan.insertions[body[place]][:0] = lines


def import_runtime_in_tree(plan: Plan) -> None:
    """For a plan of wraps alone, which the hook applies straight to the `ast` tree."""
    if (place := _place(plan)) is None:
        return
    source, body = plan.module.source, plan.module.tree.body
    start, end = plan.code("", _neighbour(body, place)).anchor
    package, _, name = _part_needed(plan).rpartition(".")
    statement = ast.ImportFrom(package, [ast.alias(name, plan.names.runtime)], 0)
    vars(statement).update(is_lazy=0)  # new in 3.15, where the parser always sets it
    statement.lineno, statement.col_offset = source.position(start)
    statement.end_lineno, statement.end_col_offset = source.position(end)
    body.insert(place, ast.fix_missing_locations(statement))


def _part_needed(plan: Plan) -> str:
    """Loading the runtime is most of a warm import, and code that nobody keeps may take a part."""
    if plan.module.may_name(RUNTIME, MARKER):  # an earlier rewrite may have left any call
        return RUNTIME
    if not plan.wraps:  # which only watching makes
        return "scopeguard._runtime.unwatched"
    return "scopeguard._runtime.watching.generated" if plan.only_wraps else RUNTIME


def _place(plan: Plan) -> int | None:
    """Where the import goes among the module's statements. None if it is there or not needed."""
    if not plan.uses_runtime:
        return None
    edited: list[ast.stmt | ast.expr] = [*plan.insertions, *plan.expression_edits]
    edited += [*(edit.statements[0] for edit in plan.edits), *(wrap.node for wrap in plan.wraps)]
    first = min((node.lineno, node.col_offset) for node in edited)
    body = plan.module.tree.body
    earlier = list(takewhile(lambda each: (each.end_lineno, each.end_col_offset) <= first, body))
    imported = [_imported(statement) for statement in earlier]
    if any(plan.names.runtime in each for each in imported):
        return None
    # After the user's own import of scopeguard, which may follow changes to `sys.path`.
    for place, each in enumerate(imported):
        if any(dotted.partition(".")[0] == "scopeguard" for dotted in each.values()):
            return place + 1
    place = int(bool(earlier) and is_docstring(earlier[0]))
    while place < len(earlier) and isinstance(earlier[place], _IMPORTS):
        place += 1
    return place


def _imported(statement: ast.stmt) -> dict[str, str]:
    if isinstance(statement, _IMPORTS):
        return dict(import_binding(statement, alias) for alias in statement.names)
    return {}


def _neighbour(body: list[ast.stmt], place: int) -> ast.AST:
    """What runs just before or after the import, so that tracers see no new step."""
    if place > 0 and isinstance(body[place - 1], _IMPORTS):
        return body[place - 1]
    decorators = getattr(body[place], "decorator_list", None)
    return decorators[0] if decorators else body[place]
