"""Spells out the `return` at each place where a function falls off its end.

Each gets the line that would have run last. Without them, those paths would meet in cleanup that
has no line, and leave the function from whichever line CPython guessed.
"""

import ast
from collections.abc import Container

from scopeguard._compiler.syntax.statements import DEFINITIONS, LOOPS, suites


def return_at_tails(suite: list[ast.stmt], wrappers: Container[ast.stmt]) -> None:
    """Nothing may follow `suite` in its function. `wrappers` have no line of their own."""
    pending = [suite]
    for tail in pending:
        last = tail[-1]
        if last in wrappers:
            pending.append(suites(last)[0])
        elif isinstance(last, (ast.If, *LOOPS)):
            if isinstance(last, ast.If):
                pending.append(last.body)
            else:
                _return_at_breaks(last.body)
            if last.orelse:
                pending.append(last.orelse)
            else:
                last.orelse.append(_return_at(last))
        elif isinstance(last, ast.Try) and not last.finalbody:
            pending += [last.orelse or last.body, *(handler.body for handler in last.handlers)]
        elif isinstance(last, ast.Match):
            pending += suites(last)
            tail.append(_return_at(last.cases[-1].pattern))
        elif not isinstance(last, (ast.Return, ast.Raise)):
            final = last.finalbody if isinstance(last, (ast.Try, ast.TryStar)) else []
            tail.append(_return_at(final[-1] if final else last))


def _return_at_breaks(body: list[ast.stmt]) -> None:
    pending = [body]
    for suite in pending:
        for place, statement in enumerate(suite):
            if isinstance(statement, ast.Break):
                suite[place] = _return_at(statement)
            elif isinstance(statement, LOOPS):
                pending.append(statement.orelse)
            elif isinstance(statement, (ast.Try, ast.TryStar)):
                # Python warns of a `return` in a `finally`, and refuses one in an `except*`.
                handlers = statement.handlers if isinstance(statement, ast.Try) else []
                pending += [statement.body, statement.orelse, *(each.body for each in handlers)]
            elif not isinstance(statement, DEFINITIONS):
                pending += suites(statement)


def _return_at(node: ast.stmt | ast.pattern) -> ast.stmt:
    line, column = node.lineno, node.col_offset
    return ast.Return(None, lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)
