"""Imports `scopeguard.rt` for a plan whose code calls it, ahead of the first such call."""

import ast
from itertools import takewhile

from scopeguard._compiler.backend.pieces import Code, leaves
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.semantic.bindings import import_binding
from scopeguard._compiler.syntax.source import Span
from scopeguard._compiler.syntax.statements import COMPOUND, is_docstring

_IMPORTS = (ast.Import, ast.ImportFrom)


def import_runtime(plan: Plan) -> None:
    name = plan.names.runtime
    if not any(leaf == name for edit in plan.edits for leaf in leaves(edit.code)):
        return
    earlier = _statements_before(plan, min(edit.span.start for edit in plan.edits))
    if not any(bound == name for each in earlier for bound, _ in _imported(each)):
        _insert(plan, f"from scopeguard import rt as {name}", _place(earlier))


def import_runtime_in_tree(plan: Plan) -> None:
    """For a plan of wraps alone, in a module that does not name scopeguard."""
    source = plan.module.source
    first = min((wrap.node for wrap in plan.wraps), key=lambda node: (node.lineno, node.col_offset))
    place = _place(_statements_before(plan, source.span(first).start))
    start, end = _anchor(plan, place)
    statement = ast.ImportFrom("scopeguard", [ast.alias("rt", plan.names.runtime)], 0)
    vars(statement).update(is_lazy=0)  # new in 3.15, where the parser always sets it
    statement.lineno, statement.col_offset = source.position(start)
    statement.end_lineno, statement.end_col_offset = source.position(end)
    plan.module.tree.body.insert(place, ast.fix_missing_locations(statement))


def _statements_before(plan: Plan, offset: int) -> list[ast.stmt]:
    span = plan.module.source.span
    return list(takewhile(lambda each: span(each).end <= offset, plan.module.tree.body))


def _imported(statement: ast.stmt) -> list[tuple[str, str]]:
    if isinstance(statement, _IMPORTS):
        return [import_binding(statement, alias) for alias in statement.names]
    return []


def _place(statements: list[ast.stmt]) -> int:
    """After the user's own import of scopeguard, which may follow changes to `sys.path`."""
    for index, statement in enumerate(statements):
        if any(dotted.partition(".")[0] == "scopeguard" for _, dotted in _imported(statement)):
            return index + 1
    place = int(bool(statements) and is_docstring(statements[0]))
    while place < len(statements) and isinstance(statements[place], _IMPORTS):
        place += 1
    return place


def _insert(plan: Plan, line: str, place: int) -> None:
    source, layout, body = plan.module.source, plan.layout, plan.module.tree.body
    following = body[place]
    start = layout.start(following)
    after_import = place > 0 and isinstance(body[place - 1], _IMPORTS)
    if not layout.starts_line(following):
        offset, text = start, f"{line}; "
    elif place:
        offset = source.line_starts[source.line_at(layout.extent([body[place - 1]]).end)]
        text = ("" if after_import else source.newline) + line + source.newline
    else:
        # Comments at the very top may be a shebang, a coding line or a licence.
        comment = layout.first_comment_above(source.line_at(start))
        offset = start if comment <= 2 else source.line_starts[comment - 1]
        text = line + source.newline * (3 if type(following) in COMPOUND else 2)
    plan.replace_span(Span(offset, offset), Code((text,), _anchor(plan, place)))


def _anchor(plan: Plan, place: int) -> Span:
    """The line of a neighbour that runs just before or after, so that tracers see no new step."""
    body = plan.module.tree.body
    if place > 0 and isinstance(body[place - 1], _IMPORTS):
        return plan.layout.first_line(body[place - 1])
    decorators = getattr(body[place], "decorator_list", None)
    return plan.layout.first_line(decorators[0] if decorators else body[place])
