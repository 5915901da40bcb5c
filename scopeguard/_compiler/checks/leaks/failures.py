"""The errors that a step raises in practice, and which handlers catch them.

Nearly any step can raise in principle. A leak that needs a `MemoryError` is not worth reading.
"""

import ast
import builtins
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scopeguard._compiler.checks.leaks.likelihood import (
    Suspects,
    suspects_of,
)
from scopeguard._compiler.checks.leaks.obligations import is_as_passed, is_within, last_name
from scopeguard._compiler.checks.leaks.versions import is_only_for_python_2
from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.values import has_role, types_of
from scopeguard._compiler.syntax.statements import DEFINITIONS

# An error is the name of a builtin exception, or one of these.
UNNAMED = "unnamed"  # any handler around it is presumed to be meant for it
ROUTINE = "routine"  # as UNNAMED, from a plain read or write
EXPECTED = "expected"  # only a handler suggests it, so it never leaves the function

# These report the programmer's mistake, and so are not meant to be raised at all.
IMPOSSIBLE = ("NotImplementedError", "AssertionError")


class Failure(NamedTuple):
    operation: ast.AST
    error: str
    suspects: Suspects | None = None
    is_seldom: bool = False


def parts_run_now(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and all inside them, short of the code that they only define."""
    pending = list(nodes)
    for node in pending:
        if not isinstance(node, (*DEFINITIONS, ast.Lambda, ast.GeneratorExp)):
            yield node
            pending.extend(ast.iter_child_nodes(node))


def rejected_arguments(body: Namespace, nodes: Iterable[ast.AST]) -> Iterator[Failure]:
    """A setting that the caller may have left out, or a number that it gave as text."""
    for node in parts_run_now(nodes):
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str()), ast.Load()):
                if is_as_passed(body, name) and not _is_asked_about(body, name):
                    yield Failure(node, "KeyError")
            case ast.Call(_, [ast.Name(name) as value]) if is_as_passed(body, name):
                may_be_text = not types_of(body, value).isdisjoint({None, "builtins.str"})
                if may_be_text and has_role(body, node, "parses"):
                    yield Failure(node, "ValueError")


def _is_asked_about(body: Namespace, mapping: str) -> bool:
    tests = (each for each in ast.walk(body.node) if isinstance(each, ast.Compare))
    return any(getattr(each.comparators[0], "id", None) == mapping for each in tests)


def tries_around(body: Namespace, node: ast.AST) -> set[ast.Try]:
    """Those whose handlers get what the node raises."""
    tries = (e for e in body.module.ancestors(node) if isinstance(e, ast.Try) and e.handlers)
    return {each for each in tries if is_within(node, each.body[0], each.body[-1])}


def is_for_calls(body: Namespace, statement: ast.Try) -> bool:
    caught = {each for handler in statement.handlers for each in _caught_by(body, handler)}
    return not caught <= {ImportError, KeyboardInterrupt, SystemExit}


def is_fallback(body: Namespace, node: ast.AST) -> bool:
    """Whether it runs only on another version of Python, by a test or after a first attempt."""
    around = (each for each in body.module.ancestors(node) if isinstance(each, ast.ExceptHandler))
    is_second_attempt = any({*_caught_by(body, each)} <= {TypeError, NameError} for each in around)
    return is_second_attempt or is_only_for_python_2(body.module, node)


def expected_lookup(
    body: Namespace, nodes: Iterable[ast.AST], tries: Iterable[ast.Try]
) -> Failure | None:
    """A subscript fails in practice where a handler is there for it."""
    caught = {
        each for one in tries for handler in one.handlers for each in _caught_by(body, handler)
    }
    if caught.isdisjoint({KeyError, IndexError, LookupError}):
        return None
    lookups = (each for each in parts_run_now(nodes) if isinstance(each, ast.Subscript))
    return next((Failure(each, EXPECTED) for each in lookups), None)


def failure_of_method(body: Namespace, call: ast.Call, kind: Kind | None) -> Failure | None:
    if kind is None or last_name(call.func) not in kind.failing:
        return None
    error = ROUTINE if "stream" in kind.traits else UNNAMED
    is_seldom = last_name(call.func) in kind.failing_seldom
    return Failure(call, error, suspects_of(body, call), is_seldom)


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
