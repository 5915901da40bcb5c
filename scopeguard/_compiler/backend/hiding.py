"""Hides from coverage and debuggers the cleanup that has no `with` of the user's to stand on.

That is the end of a `@region` function, of owners and of a loop guard. On any line, it would add
steps to a debugger and take branches from coverage. So under the hook it has none, and runs as
part of the line before. Outside functions a guard stays on its `for` line.

From 3.13, CPython may run a block twice if it has a call and no line. So a hidden call must be safe
to repeat, as `release` and `leave` are. The exit of a `with` is not, but repeating that unbalances
the stack, which CPython refuses, and `Translation.code` then compiles with the cleanup visible.
An `async with` would meet that often, so it is spelled out in a form that CPython never repeats.
It is hidden unless a terminal really waits: a suspended frame needs a line, for those who print it.
"""

import ast
import sys
from collections.abc import Sequence

from scopeguard._compiler.analysis.blocks import MAX_BLOCKS, blocks_inside
from scopeguard._compiler.backend.relocate import relocate
from scopeguard._compiler.backend.source_map import Cleanup, SourceMap
from scopeguard._compiler.backend.tail_returns import return_at_tails
from scopeguard._compiler.semantic.module import Function
from scopeguard._compiler.syntax.statements import (
    DEFINITIONS,
    FUNCTIONS,
    WITHS,
    own_statements,
    suites,
)

Wrapper = ast.Try | ast.With | ast.AsyncWith
Wrappers = dict[ast.stmt, Cleanup]
# A debug build asserts that it never repeats a block.
_WOULD_ABORT = sys.version_info >= (3, 13) and hasattr(sys, "gettotalrefcount")
# The hidden call follows a test, so it is no target of a jump, which is what CPython may repeat.
_ASYNC_WITH = """
live = True
try:
    pass
except {rt}.builtins.BaseException as error:
    live = False
    if not await {owners}.__aexit__(error.__class__, error, error.__traceback__):
        raise
finally:
    if live and (rest := {rt}.run_until_waiting({owners}.__aexit__(None, None, None))):
        await rest
"""


def disguise(tree: ast.Module, source_map: SourceMap, runtime: str, *, hides_cleanup: bool) -> None:
    """Make generated code pass for its source. What the codemod wrote is the user's own by now."""
    statements, generated = _all_statements(tree), source_map.generated
    marks: Wrappers = {
        each: mark
        for each in statements
        if isinstance(each, Wrapper)
        and (mark := source_map.segment_at(generated.span(each).start).cleanup)
    }
    relocate(tree, source_map)
    for function in (each for each in statements if isinstance(each, FUNCTIONS)):
        if wrappers := {s: marks[s] for s in own_statements(function.body) if s in marks}:
            _restore_decorator(function, wrappers)
            if hides_cleanup and not _WOULD_ABORT:
                _hide(function, wrappers, runtime)
    _put_raises_last(tree)


def _put_raises_last(tree: ast.Module) -> None:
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


def _restore_decorator(function: Function, wrappers: Wrappers) -> None:
    """A `@region` has become a wrapper whose line is above its function.

    A decorator that does nothing still runs its line, and sets `co_firstlineno`.
    """
    for region in (each for each in wrappers if each.lineno < function.lineno):
        identity = ast.parse("lambda function: function", mode="eval").body
        _move(identity, _start_of(region))
        above = sum(decorator.lineno < region.lineno for decorator in function.decorator_list)
        function.decorator_list.insert(above, identity)


def _hide(function: Function, wrappers: Wrappers, runtime: str) -> None:
    added = {each: 2 if isinstance(each, ast.AsyncWith) else 1 for each in wrappers}
    if blocks_inside(function, added) > MAX_BLOCKS:
        return
    return_at_tails(function.body, wrappers)
    inner = (each for each in own_statements(function.body) if not isinstance(each, DEFINITIONS))
    for holder in [function, *inner]:
        for suite in suites(holder):
            suite[:] = _hidden(suite, wrappers, function, runtime)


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
    entry: list[ast.stmt] = []
    cleanup: Sequence[ast.AST] = ()
    if isinstance(wrapper, ast.AsyncWith):
        entry, wrapper = _spelled_out(wrapper, function, runtime)
    elif isinstance(wrapper, ast.With):
        cleanup = wrapper.items
    else:
        cleanup = wrapper.finalbody
    for part in cleanup:
        _move(part, _NO_LINE)
    outer = ast.Try([*entry, wrapper], [handler], [], [])
    ast.copy_location(wrapper, _NO_LINE)
    return ast.copy_location(outer, _NO_LINE)


def _spelled_out(
    owners: ast.AsyncWith, function: Function, runtime: str
) -> tuple[list[ast.stmt], ast.Try]:
    """The entry and the `try` that do what `async with` does for `rt.Owners`."""
    (item,) = owners.items
    name = ast.unparse(item.optional_vars or item.context_expr)
    start = f"{name} = {ast.unparse(item.context_expr)}\n" if item.optional_vars else ""
    start += f"{name}.__enter__()"
    tree = ast.parse(start + _ASYNC_WITH.format(rt=runtime, owners=name))
    # A loop needs a flag of its own, and a name with a dot cannot be the user's.
    number = 0 if item.optional_vars else owners.lineno
    private = {"live": f"{name}.live{number}", "error": f"{name}.error", "rest": f"{name}.rest"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = private.get(node.id, node.id)
        elif isinstance(node, ast.ExceptHandler):
            node.name = private["error"]
    *entry, block = tree.body
    assert isinstance(block, ast.Try)
    for statement in entry:
        _move(statement, _start_of(owners.body[0]))
    _move(block, _start_of(owners))
    block.body = owners.body
    (ending,) = block.finalbody
    assert isinstance(ending, ast.If)
    ast.copy_location(ending, _NO_LINE)
    _move(ending.test, _NO_LINE)
    if sys.version_info < (3, 13):  # which may give this line to a `return` that passes by
        _move(ending.body[0], _start_of(function))
    return entry, block


def _position(node: ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _start_of(node: ast.stmt) -> ast.stmt:
    line, column = _position(node)
    return ast.Pass(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)


_NO_LINE = ast.Pass(lineno=-1, end_lineno=-1, col_offset=-1, end_col_offset=-1)


def _move(tree: ast.AST, to: ast.AST) -> None:
    for node in ast.walk(tree):
        ast.copy_location(node, to)
