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
from scopeguard._compiler.backend.names import PREFIX
from scopeguard._compiler.backend.source_map import SourceMap
from scopeguard._compiler.backend.tail_returns import return_at_tails
from scopeguard._compiler.syntax.statements import DEFINITIONS, FUNCTIONS, own_statements, suites

Function = ast.FunctionDef | ast.AsyncFunctionDef
Wrapper = ast.Try | ast.With
# A debug build asserts that it never repeats a block.
_WOULD_ABORT = sys.version_info >= (3, 13) and hasattr(sys, "gettotalrefcount")


class Hideable(NamedTuple):
    function: Function
    wrappers: set[ast.stmt]


def find_wrappers(tree: ast.Module, source_map: SourceMap) -> list[Hideable]:
    """Takes the tree before it is relocated. What the codemod wrote is the user's own by now."""

    def is_new(statement: ast.stmt) -> bool:
        return not source_map.segment_at(source_map.generated.span(statement).start).copied

    found = []
    for holder in _all_statements(tree):
        if isinstance(holder, FUNCTIONS):
            statements = own_statements(holder.body)
            if wrappers := {each for each in statements if _kind(each) and is_new(each)}:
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


def _kind(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Try(finalbody=[*_, ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))]) | ast.With(
            [ast.withitem(_, ast.Name(name)) | ast.withitem(ast.Name(name))]
        ):
            kind = name.removeprefix(f"{PREFIX}_").rstrip("0123456789")
            if kind != name and kind in ("region", "owners", "guard"):
                return kind
    return None


def restore_decorator(function: Function, wrappers: set[ast.stmt]) -> None:
    """Takes the tree after it is relocated, and leaves in `wrappers` those to hide."""
    for region in [each for each in wrappers if _kind(each) == "region"]:
        if region.lineno < function.lineno:
            _restore_decorator_line(function, region)
        else:
            wrappers.remove(region)  # it stands on its `with region():`


def hide(function: Function, wrappers: set[ast.stmt], runtime: str) -> None:
    if _WOULD_ABORT or not wrappers:
        return
    if blocks_inside(function) + _depth(function.body, wrappers) > MAX_BLOCKS:
        return
    return_at_tails(function.body, wrappers)
    inner = (each for each in own_statements(function.body) if not isinstance(each, DEFINITIONS))
    for holder in [function, *inner]:
        for suite in suites(holder):
            suite[:] = _hidden(suite, wrappers, function, runtime)


def _depth(suite: list[ast.stmt], wrappers: set[ast.stmt]) -> int:
    """How deeply the wrappers nest. Hiding adds a block to each."""
    pending = [(statement, 0) for statement in suite]
    for statement, depth in pending:
        inner = (child for each in suites(statement) for child in each)
        pending += ((child, depth + (statement in wrappers)) for child in inner)
    return max(depth for _, depth in pending)


def _restore_decorator_line(function: Function, at: ast.stmt) -> None:
    """A decorator that does nothing still runs its line, and sets `co_firstlineno`."""
    identity = ast.parse("lambda function: function", mode="eval").body
    _move(identity, _start_of(at))
    above = sum(decorator.lineno < at.lineno for decorator in function.decorator_list)
    function.decorator_list.insert(above, identity)


def _hidden(
    suite: list[ast.stmt], wrappers: set[ast.stmt], function: Function, runtime: str
) -> list[ast.stmt]:
    result: list[ast.stmt] = []
    for statement in suite:
        if statement in wrappers and isinstance(statement, Wrapper):
            first = _start_of(statement.body[0])
            if _kind(statement) == "region":
                _move(result[-1], first)  # its entry
            elif isinstance(statement, ast.With):
                result.append(first)
            statement = _without_lines(statement, function, runtime)
        result.append(statement)
    return result


def _without_lines(wrapper: Wrapper, function: Function, runtime: str) -> ast.stmt:
    """An exception has no line before it, and tracebacks and debuggers break on a missing line.

    So one more handler gives it one. That handler leaves from the `def`, where no branch starts.
    """
    handler = ast.ExceptHandler(None, None, [ast.Raise(None, None)])
    _move(handler, _start_of(function))
    if _kind(wrapper) != "region":  # whose cleanup cannot fail
        place = ast.parse(f"{runtime}.place_failure()").body[0]
        _move(place, _start_of(wrapper))
        handler.body.insert(0, place)
    cleanup: Sequence[ast.AST] = (
        wrapper.items if isinstance(wrapper, ast.With) else [*wrapper.handlers, *wrapper.finalbody]
    )
    for part in cleanup:
        _move(part, _NO_LINE)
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
