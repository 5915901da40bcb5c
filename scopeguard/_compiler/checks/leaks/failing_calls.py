"""Which calls fail in practice: by the library's rows, or by what a project's function raises."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scopeguard._compiler.checks.leaks.failures import (
    IMPOSSIBLE,
    ROUTINE,
    UNNAMED,
    Failure,
    failure_of_method,
    parts_run_now,
    raised_by,
)
from scopeguard._compiler.checks.leaks.likelihood import (
    Suspects,
    inputs_of,
    suspects_of,
    suspects_of_parsing,
)
from scopeguard._compiler.checks.leaks.obligations import is_as_passed
from scopeguard._compiler.checks.leaks.sure_calls import cannot_fail
from scopeguard._compiler.semantic.graph_steps import assigned_targets
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import callee_of, has_role, kind_of, rows_of
from scopeguard._compiler.syntax.statements import DEFINITIONS, TRIES, WITHS, suites

_MISTAKES = (*IMPOSSIBLE, "TypeError", "StopIteration")


def failures_in(body: Namespace, nodes: Iterable[ast.AST]) -> Iterator[Failure]:
    for node in parts_run_now(nodes):
        if isinstance(node, ast.Yield) and body.is_decorated("makes_manager"):
            yield Failure(node, "Exception")
        elif isinstance(node, ast.Call) and (failure := _failure_of_call(body, node)):
            yield failure


def _library_failure(body: Namespace, call: ast.Call) -> Failure | None:
    for row in rows_of(body, call):
        error = row.raises or UNNAMED
        texts = (each for each in call.args if _is_outside_text(body, each))
        if "parses" in row.roles and (text := next(texts, None)):
            return Failure(call, error, suspects_of_parsing(body, text))
        if "fails" in row.roles and not cannot_fail(body, call):
            suspects = suspects_of(body, call)
            is_seldom = suspects is not None or "fails_seldom" in row.roles
            return Failure(call, error, suspects, is_seldom)
    if isinstance(call.func, ast.Attribute):
        return failure_of_method(body, call, kind_of(body, call.func.value))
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


class _Raise(NamedTuple):
    error: str
    deciders: frozenset[str] | None  # the parameters that alone decide whether it happens
    is_external: bool = False  # it can happen whatever the function is given
    is_about_path: bool = False


def _failure_of_call(body: Namespace, call: ast.Call) -> Failure | None:
    if failure := _library_failure(body, call):
        return failure
    callee = callee_of(body, call.func)
    function = callee.method("__init__") if callee and callee.is_class else callee
    if function is None or (function is not callee and not (call.args or call.keywords)):
        return None  # a constructor that is given nothing has nothing to refuse
    raises = _own_raises(function)
    if external := next((each for each in raises if each.is_external), None):
        return Failure(call, external.error, is_seldom=True)
    errors = []
    paths: list[ast.expr] = []
    checked: list[ast.expr] = []
    others: list[ast.expr] = []
    for each in raises:
        values = _deciding_arguments(function, call, each.deciders)
        if values or not each.deciders:
            errors.append(each.error)
        (paths if each.is_about_path else checked if each.deciders else others).extend(values)
    suspects = Suspects(paths, checked, others)
    return Failure(call, errors[0], suspects, is_seldom=True) if errors else None


def _deciding_arguments(
    function: Namespace, call: ast.Call, parameters: frozenset[str] | None
) -> list[ast.expr]:
    """What the call gives those parameters. A constant is left out: its author has tried that."""
    if parameters is None:
        receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
        return [*receiver, *call.args, *(each.value for each in call.keywords)]
    signature: ast.arguments = vars(function.node)["args"]
    names = [each.arg for each in signature.posonlyargs + signature.args]
    given = [*zip(names[bool(function.self_name) :], call.args, strict=False)]
    given += [(each.arg or min(parameters, default=""), each.value) for each in call.keywords]
    varying = ((name, value) for name, value in given if type(value) is not ast.Constant)
    return [value for name, value in varying if name in parameters or type(value) is ast.Starred]


@summary(())
def _own_raises(function: Namespace) -> tuple[_Raise, ...]:
    """What a function's own lines raise. Its callees are left out: then nearly all would fail."""
    if isinstance(function.node, ast.Lambda) or function.is_opaque or function.yields:
        return ()
    found = []
    pending: list[tuple[ast.stmt, ast.expr | None]]  # each with the test of the `if` around it
    pending = [(each, None) for each in _without_last_resort(getattr(function.node, "body", []))]
    for statement, test in pending:
        if isinstance(statement, ast.Raise):
            error, deciders = raised_by(function, statement), _deciders(function, test)
            if statement.exc and error not in _MISTAKES and deciders != frozenset():
                found.append(_Raise(error, deciders))
        elif isinstance(statement, TRIES) and statement.handlers:
            pending += ((each, None) for suite in suites(statement)[1:-1] for each in suite)
        elif not isinstance(statement, DEFINITIONS):
            managers = [item.context_expr for item in getattr(statement, "items", ())]
            calls = (each for each in managers if isinstance(each, ast.Call))
            if any(has_role(function, each, "swallows") for each in calls):
                continue
            inner = statement.test if isinstance(statement, ast.If) else None
            pending += ((each, inner) for suite in suites(statement) for each in suite)
            is_simple = assigned_targets(statement) or isinstance(statement, (ast.Expr, ast.Return))
            own = managers if isinstance(statement, WITHS) else [statement] if is_simple else []
            made = (node for node in parts_run_now(own) if isinstance(node, ast.Call))
            for failure in filter(None, (_library_failure(function, each) for each in made)):
                if failure.error == ROUTINE:
                    continue
                if failure.suspects is None and not failure.is_seldom:
                    return (_Raise(UNNAMED, None, is_external=True),)
                paths, texts, _ = failure.suspects or Suspects()
                inputs = frozenset().union(*(inputs_of(function, e) for e in (*paths, *texts)))
                found.append(_Raise(UNNAMED, inputs, is_about_path=bool(paths)))
    return tuple(found)


def _without_last_resort(suite: list[ast.stmt]) -> list[ast.stmt]:
    """A function that tries until something works seldom comes to the `raise` after its loop."""
    match suite:
        case [*_, ast.While(), ast.Raise()]:
            return suite[:-1]
    return suite


def _deciders(function: Namespace, test: ast.expr | None) -> frozenset[str] | None:
    """Empty for a test that only guards against a wrong type, state or installation."""
    if test is None:
        return None
    parts = list(ast.walk(test))
    called = {function.dotted(each.func) for each in parts if isinstance(each, ast.Call)}
    if called == {"builtins.isinstance"}:
        return frozenset()
    names = {each.id for each in parts if isinstance(each, ast.Name)}
    own = names & function.scope.bindings.keys()
    if not called and own == {function.self_name}:
        return frozenset()
    is_settled = not called and all(is_as_passed(function, each) for each in own)
    return frozenset(own) if is_settled else None
