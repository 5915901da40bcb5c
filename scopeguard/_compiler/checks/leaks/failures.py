"""Which operations fail in practice, and which handlers catch the result.

Nearly any step can raise in principle. A leak that needs a `MemoryError` is not worth reading.
"""

import ast
import builtins
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.graph_steps import assigned_targets
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import callee_of, has_role, kind_of, rows_of
from scopeguard._compiler.syntax.statements import DEFINITIONS, TRIES, WITHS, suites

# An error is the name of a builtin exception, or one of these.
UNNAMED = "unnamed"  # any handler around it is presumed to be meant for it
ROUTINE = "routine"  # as UNNAMED, from a plain read or write of a stream
EXPECTED = "expected"  # only a handler suggests it, so it never leaves the function

# These report the programmer's mistake, and so are not meant to be raised at all.
IMPOSSIBLE = ("NotImplementedError", "AssertionError")
_MISTAKES = (*IMPOSSIBLE, "TypeError", "StopIteration")


class Failure(NamedTuple):
    operation: ast.AST
    error: str


def parts_run_now(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and all inside them, short of the code that they only define."""
    pending = list(nodes)
    for node in pending:
        if not isinstance(node, (*DEFINITIONS, ast.Lambda, ast.GeneratorExp)):
            yield node
            pending.extend(ast.iter_child_nodes(node))


def failures_in(body: Namespace, nodes: Iterable[ast.AST]) -> Iterator[Failure]:
    for node in parts_run_now(nodes):
        if isinstance(node, ast.Yield) and body.is_decorated("makes_manager"):
            yield Failure(node, "Exception")
        elif isinstance(node, ast.Call):
            error = _library_error(body, node)
            if not error and (callee := callee_of(body, node.func)):
                function = callee.method("__init__") if callee.is_class else callee
                error = _own_error(function) if function else None
            if error:
                yield Failure(node, error)


def error_of_method(kind: Kind | None, method: str) -> str | None:
    if kind is None or method not in kind.failing:
        return None
    return ROUTINE if "stream" in kind.traits else UNNAMED


def raised_by(body: Namespace, statement: ast.Raise) -> str:
    head = statement.exc.func if isinstance(statement.exc, ast.Call) else statement.exc
    named = head and _builtin_exception(body, head)
    return named.__name__ if named else UNNAMED


def may_catch(body: Namespace, handler: ast.ExceptHandler, error: str) -> bool:
    raised, caught = getattr(builtins, error, None), _caught_by(body, handler)
    return raised is None or any(
        each is None or issubclass(raised, each) or issubclass(each, raised) for each in caught
    )


def must_catch(body: Namespace, handler: ast.ExceptHandler, error: str) -> bool:
    raised, caught = getattr(builtins, error, None), _caught_by(body, handler)
    if raised is None:
        return Exception in caught or BaseException in caught
    # A class that we cannot see, such as `socket.error`, is presumed to be the right one.
    return any(issubclass(raised, each) if each else raised is not Exception for each in caught)


def _caught_by(body: Namespace, handler: ast.ExceptHandler) -> list[type[BaseException] | None]:
    if handler.type is None:
        return [BaseException]
    written = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return [_builtin_exception(body, each) for each in written]


def _builtin_exception(body: Namespace, node: ast.expr) -> type[BaseException] | None:
    package, _, name = (body.dotted(node) or "").partition(".")
    found = getattr(builtins, name, None) if package == "builtins" else None
    return found if isinstance(found, type) and issubclass(found, BaseException) else None


def _library_error(body: Namespace, call: ast.Call) -> str | None:
    for row in rows_of(body, call):
        is_parsing = "parses" in row.roles and call.args and _is_outside_text(body, call.args[0])
        if is_parsing or "fails" in row.roles:
            return row.raises or UNNAMED
    if isinstance(call.func, ast.Attribute):
        return error_of_method(kind_of(body, call.func.value), call.func.attr)
    return None


def _is_outside_text(body: Namespace, value: ast.expr, hops: int = 2) -> bool:
    match value:
        case ast.Subscript(_, ast.Constant(str())):  # a setting, a header or a field of a record
            return True
        case ast.Subscript(whole):
            return _is_outside_text(body, whole, hops)
        case ast.Call():
            return has_role(body, value, "gives_text")
        case ast.Name() if hops:
            return any(_is_outside_text(home, each, hops - 1) for each, home in body.sources(value))
    return False


@summary(None)
def _own_error(function: Namespace) -> str | None:
    """What a function's own lines raise. Its callees are left out: then nearly all would fail."""
    if isinstance(function.node, ast.Lambda) or function.is_opaque or function.yields:
        return None
    pending = list(getattr(function.node, "body", ()))
    for statement in pending:
        if isinstance(statement, ast.Raise):
            if (error := raised_by(function, statement)) not in _MISTAKES:
                return error
        elif isinstance(statement, TRIES) and statement.handlers:
            pending += (each for suite in suites(statement)[1:-1] for each in suite)
        elif not isinstance(statement, DEFINITIONS):
            managers = [item.context_expr for item in getattr(statement, "items", ())]
            calls = (each for each in managers if isinstance(each, ast.Call))
            if any(has_role(function, each, "swallows") for each in calls):
                continue
            pending += (each for suite in suites(statement) for each in suite)
            is_simple = assigned_targets(statement) or isinstance(statement, (ast.Expr, ast.Return))
            own = managers if isinstance(statement, WITHS) else [statement] if is_simple else []
            for node in parts_run_now(own):
                found = _library_error(function, node) if isinstance(node, ast.Call) else None
                if found not in (None, ROUTINE):
                    return UNNAMED
    return None
