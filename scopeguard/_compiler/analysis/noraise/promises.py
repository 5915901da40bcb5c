"""Finds the `@noraise` functions that visibly raise. It reports only what it can show."""

import ast
import builtins
from collections.abc import Iterator

from scopeguard._compiler.analysis.noraise.functions import (
    declares_noraise,
    definition_of,
    is_bare_function,
)
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.syntax.statements import (
    FUNCTIONS,
    TRIES,
    WITHS,
    is_docstring,
    own_statements,
)

_DIVISIONS = (ast.Div, ast.FloorDiv)


def broken_promises(module: Module) -> Iterator[tuple[Function, ast.AST]]:
    """Each such function, with the first `raise`, `assert` or doomed expression in it."""
    for function in module.nodes(*FUNCTIONS):
        if isinstance(function, FUNCTIONS) and declares_noraise(module, function):
            for node, kind in _raises(module, function):
                if not _may_be_caught(module, node, kind):
                    yield function, node
                    break


def _raises(module: Module, function: Function) -> Iterator[tuple[ast.AST, type | None]]:
    """What raises in the function's own code, with the built-in class if that is what it raises."""
    for statement in own_statements(function.body):
        if isinstance(statement, ast.Raise):
            yield statement, _builtin_class(module, statement.exc)
        elif isinstance(statement, ast.Assert):
            yield statement, AssertionError
        elif isinstance(statement, (ast.Expr, ast.Assign, ast.Return)):
            match value := statement.value:
                case ast.BinOp(_, operator, ast.Constant(0)) if isinstance(operator, _DIVISIONS):
                    yield value, ZeroDivisionError
                case ast.Call(callee) if raised := _only_raise(module, callee):
                    yield value, _builtin_class(module, raised.exc)


def _only_raise(module: Module, callee: ast.expr) -> ast.Raise | None:
    """The statement, where the callee is a function of this module that does nothing but raise."""
    function = definition_of(module, callee)
    if function is None or not is_bare_function(module, function):
        return None
    body = function.body[is_docstring(function.body[0]) :]
    return body[0] if len(body) == 1 and isinstance(body[0], ast.Raise) else None


def _builtin_class(module: Module, exception: ast.expr | None) -> type | None:
    if isinstance(exception, ast.Call):
        exception = exception.func
    package, _, name = ((exception and module.qualified(exception)) or "").partition(".")
    found = getattr(builtins, name, None) if package == "builtins" else None
    return found if isinstance(found, type) else None


def _may_be_caught(module: Module, node: ast.AST, kind: type | None) -> bool:
    for parent in module.ancestors(node):
        if isinstance(parent, FUNCTIONS):
            break
        if isinstance(parent, TRIES) and node in parent.body:
            if any(_may_catch(module, handler.type, kind) for handler in parent.handlers):
                return True
        elif isinstance(parent, WITHS) and any(_suppresses(module, item) for item in parent.items):
            return True
        node = parent
    return False


def _may_catch(module: Module, caught: ast.expr | None, kind: type | None) -> bool:
    if isinstance(caught, ast.Tuple):
        return any(_may_catch(module, each, kind) for each in caught.elts)
    base = _builtin_class(module, caught)
    return base is None or kind is None or issubclass(kind, base)


def _suppresses(module: Module, item: ast.withitem) -> bool:
    return any(
        isinstance(each, ast.Call) and module.qualified(each.func) == "contextlib.suppress"
        for each in ast.walk(item.context_expr)
    )
