"""Makes an inlined `@region` invisible to `inspect`, coverage and debuggers under the hook.

Runs on the relocated tree. The lowering anchors its code at the decorator, so in a function's
body, whatever claims to be above the `def` is the lowering's.
"""

import ast

from scopeguard._compiler.analysis.statements import own_statements, suites


def _place(line: int, column: int) -> ast.AST:
    return ast.Pass(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)


_NO_LINE = _place(-1, -1)


def hide_inlined_regions(tree: ast.Module) -> None:
    holders: list[ast.AST] = [tree]
    for holder in holders:
        for suite in suites(holder):
            holders += suite
        if isinstance(holder, ast.FunctionDef):
            _hide_in(holder)


def _hide_in(function: ast.FunctionDef) -> None:
    for holder in (function, *own_statements(function.body)):
        for suite in suites(holder):
            for place, statement in enumerate(suite):
                if isinstance(statement, ast.Try) and 0 < statement.lineno < function.lineno:
                    _restore_decorator_line(function, statement)
                    first = statement.body[0]
                    _move(suite[place - 1], to=_place(first.lineno, first.col_offset))
                    suite[place] = _without_lines(statement, function)
                    return


def _restore_decorator_line(function: ast.FunctionDef, at: ast.stmt) -> None:
    """A decorator that does nothing still runs its line, and sets `co_firstlineno`."""
    identity = ast.parse("lambda function: function", mode="eval").body
    _move(identity, to=at)
    above = sum(decorator.lineno < at.lineno for decorator in function.decorator_list)
    function.decorator_list.insert(above, identity)


def _without_lines(inlined: ast.Try, function: ast.FunctionDef) -> ast.stmt:
    """Code with no line of its own runs as part of the line before, so it adds no branch.

    An exception has no line before, and would leave the frame with an `f_lineno` of None, which
    breaks a post-mortem. One more handler gives it the line of the `def`.
    """
    handler = ast.ExceptHandler(type=None, name=None, body=[ast.Raise(exc=None, cause=None)])
    _move(handler, to=_place(function.lineno, function.col_offset))
    outer = ast.Try(body=[inlined], handlers=[handler], orelse=[], finalbody=[])
    ast.copy_location(outer, _NO_LINE)
    ast.copy_location(inlined, _NO_LINE)
    for cleanup in (*inlined.handlers, *inlined.finalbody):
        _move(cleanup, to=_NO_LINE)
    return outer


def _move(tree: ast.AST, to: ast.AST) -> None:
    for node in ast.walk(tree):
        ast.copy_location(node, to)
