"""Gives statements lines of their own, so that a lowering can put a block in place of one.

Runs when a plan replaces a statement that follows a colon or stands beside a semicolon.
"""

import ast
from collections.abc import Iterable

from scopeguard._compiler.backend.pieces import Code, Edit
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.syntax.source import Span


def unfold(plan: Plan, statements: Iterable[ast.stmt]) -> list[Edit]:
    homes = (plan.module.home(statement)[0] for statement in statements)
    edits = []
    for suite in {id(suite): suite for suite in homes}.values():
        indentation = _indentation(plan, suite[0])
        for statement in suite:
            if not plan.layout.starts_line(statement):
                gap = _gap_before(plan, statement)
                new_line = (plan.module.source.newline + indentation,)
                edits.append(Edit(gap, Code(new_line, Span(gap.end, gap.end))))
    return edits


def _indentation(plan: Plan, first: ast.stmt) -> str:
    source, layout = plan.module.source, plan.layout
    holder = plan.module.parent(first)
    if layout.starts_line(first) or isinstance(holder, ast.Module):
        return source.indentation(first.lineno)
    header = max(line for line in layout.logical_lines if line <= first.lineno)
    return source.indentation(header) + layout.indent_step


def _gap_before(plan: Plan, statement: ast.stmt) -> Span:
    """The white space, semicolon and backslashes before a statement, which hold no comment."""
    text = plan.module.source.text
    start = end = plan.module.source.span(statement).start
    while start and text[start - 1] in " \t\f;\\\r\n":
        start -= 1
    return Span(start, end)
