"""Hides from coverage and debuggers the cleanup that has no `with` of the user's to stand on.

That is the end of a `@region` function, of owners and of a loop guard. On any line, it would add
steps to a debugger and take branches from coverage. So under the hook it has none, and runs as
part of the line before. Outside functions a guard stays on its `for` line.

From 3.13, CPython may run a block twice if it has a call and no line. So a hidden call must be safe
to repeat, as `release` and `leave` are. The exit of a `with` is not, but repeating that unbalances
the stack, which CPython refuses, and `Translation.code` then compiles with the cleanup visible.
"""

import ast
import sys
from collections.abc import Sequence
from typing import NamedTuple

from scopeguard._compiler.analysis.blocks import MAX_BLOCKS, blocks_inside
from scopeguard._compiler.backend.source_map import Cleanup, SourceMap
from scopeguard._compiler.backend.tail_returns import return_at_tails
from scopeguard._compiler.syntax.statements import (
    DEFINITIONS,
    FUNCTIONS,
    WITHS,
    own_statements,
    suites,
)

Function = ast.FunctionDef | ast.AsyncFunctionDef
Wrapper = ast.Try | ast.With | ast.AsyncWith
Wrappers = dict[ast.stmt, Cleanup]
# A debug build asserts that it never repeats a block.
_WOULD_ABORT = sys.version_info >= (3, 13) and hasattr(sys, "gettotalrefcount")


class Hideable(NamedTuple):
    function: Function
    wrappers: Wrappers


def find_wrappers(tree: ast.Module, source_map: SourceMap) -> list[Hideable]:
    """Takes the tree before it is relocated. What the codemod wrote is the user's own by now."""

    found = []
    for holder in _all_statements(tree):
        if isinstance(holder, FUNCTIONS):
            marks = (
                (each, source_map.segment_at(source_map.generated.span(each).start).cleanup)
                for each in own_statements(holder.body)
                if isinstance(each, Wrapper)
            )
            wrappers: Wrappers = {wrapper: mark for wrapper, mark in marks if mark}
            if wrappers:
                found.append(Hideable(holder, wrappers))
    return found


def put_raises_last(tree: ast.Module) -> None:
    """From 3.14, coverage reads on past a `raise` that shares a line with its `if`.

    It would then count the line after a scope as run, so that `raise` moves to an `else`.
    """
    for statement in _all_statements(tree):
        match statement:
            case ast.If(ast.UnaryOp(ast.Not(), test), [ast.Raise(None) as reraise], []):
                if _position(reraise) == _position(statement):  # as only generated code can be
                    statement.test, statement.orelse = test, statement.body
                    statement.body = [_start_of(statement)]


def _all_statements(tree: ast.Module) -> list[ast.stmt]:
    statements = tree.body[:]
    for statement in statements:
        statements += (child for suite in suites(statement) for child in suite)
    return statements


def restore_decorator(function: Function, wrappers: Wrappers) -> None:
    """Takes the tree after it is relocated, where a `@region` is a wrapper above its function.

    A decorator that does nothing still runs its line, and sets `co_firstlineno`.
    """
    for region in (each for each in wrappers if each.lineno < function.lineno):
        identity = ast.parse("lambda function: function", mode="eval").body
        _move(identity, _start_of(region))
        above = sum(decorator.lineno < region.lineno for decorator in function.decorator_list)
        function.decorator_list.insert(above, identity)


def hide(function: Function, wrappers: Wrappers, runtime: str) -> None:
    if _WOULD_ABORT or not wrappers:
        return
    if blocks_inside(function) + _depth(function.body, wrappers) > MAX_BLOCKS:
        return
    return_at_tails(function.body, wrappers)
    inner = (each for each in own_statements(function.body) if not isinstance(each, DEFINITIONS))
    for holder in [function, *inner]:
        for suite in suites(holder):
            suite[:] = _hidden(suite, wrappers, function, runtime)


def _depth(suite: list[ast.stmt], wrappers: Wrappers) -> int:
    """How deeply the wrappers nest. Hiding adds a block to each."""
    pending = [(statement, 0) for statement in suite]
    for statement, depth in pending:
        inner = (child for each in suites(statement) for child in each)
        pending += ((child, depth + (statement in wrappers)) for child in inner)
    return max(depth for _, depth in pending)


def _hidden(
    suite: list[ast.stmt], wrappers: Wrappers, function: Function, runtime: str
) -> list[ast.stmt]:
    result: list[ast.stmt] = []
    for statement in suite:
        if statement in wrappers and isinstance(statement, Wrapper):
            first = _start_of(statement.body[0])
            if wrappers[statement] is Cleanup.REGION:
                _move(result[-1], first)  # its entry
            elif isinstance(statement, WITHS):
                result.append(first)
            statement = _without_lines(statement, wrappers[statement], function, runtime)
        result.append(statement)
    return result


def _without_lines(wrapper: Wrapper, mark: Cleanup, function: Function, runtime: str) -> ast.stmt:
    """An exception has no line before it, and tracebacks and debuggers break on a missing line.

    So one more handler gives it one. That handler leaves from the `def`, where no branch starts.
    """
    handler = ast.ExceptHandler(None, None, [ast.Raise(None, None)])
    _move(handler, _start_of(function))
    if mark is not Cleanup.REGION:  # whose cleanup cannot fail
        place = ast.parse(f"{runtime}.place_failure()").body[0]
        _move(place, _start_of(wrapper))
        handler.body.insert(0, place)
    cleanup: Sequence[ast.AST] = (
        wrapper.items if isinstance(wrapper, WITHS) else [*wrapper.handlers, *wrapper.finalbody]
    )
    for part in cleanup:
        _move(part, _NO_LINE)
    if isinstance(wrapper, ast.AsyncWith):  # or 3.11 ends it on the body's last line, run or not
        wrapper.body.append(ast.copy_location(ast.Pass(), _NO_LINE))
    outer = ast.Try([wrapper], [handler], [], [])
    ast.copy_location(wrapper, _NO_LINE)
    return ast.copy_location(outer, _NO_LINE)


def _position(node: ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _start_of(node: ast.stmt) -> ast.stmt:
    line, column = _position(node)
    return ast.Pass(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)


_NO_LINE = ast.Pass(lineno=-1, end_lineno=-1, col_offset=-1, end_col_offset=-1)


def _move(tree: ast.AST, to: ast.AST) -> None:
    for node in ast.walk(tree):
        ast.copy_location(node, to)
