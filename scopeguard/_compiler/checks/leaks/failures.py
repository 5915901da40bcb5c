"""Which operations fail in practice, and which handlers catch the result.

Nearly any step can raise in principle. A leak that needs a `MemoryError` is not worth reading.
"""

import ast
import builtins
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scopeguard._compiler.checks.leaks.obligations import is_parameter
from scopeguard._compiler.checks.leaks.sure_calls import cannot_fail, writes_in_its_own_place
from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.graph_steps import assigned_targets
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import callee_of, has_role, kind_of, rows_of, types_of
from scopeguard._compiler.syntax.statements import DEFINITIONS, TRIES, WITHS, suites

# An error is the name of a builtin exception, or one of these.
UNNAMED = "unnamed"  # any handler around it is presumed to be meant for it
ROUTINE = "routine"  # as UNNAMED, from a plain read or write, or making a file where there is room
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
        elif isinstance(node, ast.Call) and (error := _error_of_call(body, node)):
            yield Failure(node, error)


def rejected_arguments(body: Namespace, nodes: Iterable[ast.AST]) -> Iterator[Failure]:
    """A setting that the caller may have left out, or a number that it gave as text."""
    for node in parts_run_now(nodes):
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str()), ast.Load()):
                if _is_as_passed(body, name) and not _is_asked_about(body, name):
                    yield Failure(node, "KeyError")
            case ast.Call(_, [ast.Name(name) as value]) if _is_as_passed(body, name):
                may_be_text = not types_of(body, value).isdisjoint({None, "builtins.str"})
                if may_be_text and has_role(body, node, "parses"):
                    yield Failure(node, "ValueError")


def _is_asked_about(body: Namespace, mapping: str) -> bool:
    tests = (each for each in ast.walk(body.node) if isinstance(each, ast.Compare))
    return any(getattr(each.comparators[0], "id", None) == mapping for each in tests)


def is_for_calls(body: Namespace, statement: ast.Try) -> bool:
    caught = {each for handler in statement.handlers for each in _caught_by(body, handler)}
    return not caught <= {ImportError, KeyboardInterrupt, SystemExit}


def is_fallback(body: Namespace, node: ast.AST) -> bool:
    """Whether it runs only where the first attempt proves to be for another version of Python."""
    around = (each for each in body.module.ancestors(node) if isinstance(each, ast.ExceptHandler))
    return any({*_caught_by(body, each)} <= {TypeError, NameError} for each in around)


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
        if is_parsing or ("fails" in row.roles and not cannot_fail(body, call)):
            return ROUTINE if writes_in_its_own_place(body, call) else row.raises or UNNAMED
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


class _Raise(NamedTuple):
    error: str
    deciders: frozenset[str] | None  # the parameters that alone decide whether it happens


def _error_of_call(body: Namespace, call: ast.Call) -> str | None:
    if error := _library_error(body, call):
        return error
    callee = callee_of(body, call.func)
    function = callee.method("__init__") if callee and callee.is_class else callee
    if function is None or (function is not callee and not (call.args or call.keywords)):
        return None  # a constructor that is given nothing has nothing to refuse
    raises = _own_raises(function)
    return next((each.error for each in raises if _may_vary(function, call, each.deciders)), None)


def _may_vary(function: Namespace, call: ast.Call, parameters: frozenset[str] | None) -> bool:
    """Whether the call gives one of them more than a constant. Its author has tried those."""
    if parameters is None:
        return True
    signature: ast.arguments = vars(function.node)["args"]
    names = [each.arg for each in signature.posonlyargs + signature.args]
    given = [*zip(names[bool(function.self_name) :], call.args, strict=False)]
    given += [(each.arg or min(parameters), each.value) for each in call.keywords]
    return any(
        isinstance(value, ast.Starred) or (name in parameters and type(value) is not ast.Constant)
        for name, value in given
    )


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
            if any(_library_error(function, each) not in (None, ROUTINE) for each in made):
                return (*found, _Raise(UNNAMED, None))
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
    is_settled = not called and all(_is_as_passed(function, each) for each in own)
    return frozenset(own) if is_settled else None


def _is_as_passed(function: Namespace, name: str) -> bool:
    return is_parameter(function, name) and len(function.scope.bindings[name]) == 1
