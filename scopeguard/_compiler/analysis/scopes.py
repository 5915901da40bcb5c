"""What a `scoped(...)` item acquires, and what the module shows of how that will end.

This evidence only picks the form of the generated code. A run-time test confirms it.
"""

import ast
import keyword
import re
import sys
from bisect import bisect_left
from typing import NamedTuple

from scopeguard._compiler.analysis.noraise.functions import (
    accepts,
    declares_noraise,
    definition_of,
    is_bare_function,
    is_defined_before,
)
from scopeguard._compiler.analysis.noraise.local_types import is_bound_only_by
from scopeguard._compiler.semantic.declarations import AFFINE, declared_terminal
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.semantic.namespaces import Namespace, body_of, namespace_of
from scopeguard._compiler.semantic.origins import origins, sole_sources
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import callee_of, has_role
from scopeguard._compiler.syntax.expressions import arguments_of
from scopeguard._compiler.syntax.statements import (
    DEFINITIONS,
    FUNCTIONS,
    LOOPS,
    is_none,
    own_statements,
)

SCOPED = "scopeguard.scoped"
With = ast.With | ast.AsyncWith

_BINARY_MODE = re.compile(r"[rwxa+]*b[rwxa+]*")
_NEVER_AFFINE = sys.stdlib_module_names | {"pytest", "scopeguard"}


class ScopedCall(NamedTuple):
    call: ast.Call
    value: ast.expr
    terminal: ast.expr | None
    target: ast.expr | None


class AffineClass(NamedTuple):
    definition: ast.ClassDef
    method: str
    is_constructed: bool  # by the acquisition itself, so that the instance is of this very class


class AffineGenerator(NamedTuple):
    definition: Function


class ImportedFunction(NamedTuple):
    """It may be an `@affine` generator, which only a run-time test can tell."""

    name: str


class File:
    """What a standard acquisition such as `open` returns."""


Evidence = AffineClass | AffineGenerator | ImportedFunction | File


def marked_items(module: Module, statement: With, marker: str) -> list[ast.withitem]:
    return [
        item
        for item in statement.items
        if isinstance(item.context_expr, ast.Call)
        and module.presumed(item.context_expr.func) == marker
    ]


def acquisition(call: ast.Call, target: ast.expr | None) -> ScopedCall | None:
    """The parts of a call to `scoped`, unless it unpacks them or gives them out of order."""
    arguments = arguments_of(call)
    expected = ["value", "terminal"][len(call.args) : len(arguments)]
    is_plain = not any(isinstance(each, ast.Starred) for each in arguments)
    if not is_plain or not 1 <= len(arguments) <= 2 or [k.arg for k in call.keywords] != expected:
        return None
    terminal = next((each for each in arguments[1:] if not is_none(each)), None)
    return ScopedCall(call, arguments[0], terminal, target)


def is_surely_callable(module: Module, terminal: ast.expr) -> bool:
    """Whether an explicit terminal needs no run-time test for None."""
    if isinstance(terminal, ast.Lambda):
        return True
    method = namespace_of(module, terminal).definition(terminal)
    is_of_class = isinstance(terminal, ast.Attribute) and definition_of(module, terminal.value)
    definition = method.node if method and is_of_class else definition_of(module, terminal)
    if isinstance(definition, DEFINITIONS):
        return not definition.decorator_list or is_bare_function(module, definition)
    package, _, name = (module.qualified(terminal) or "").rpartition(".")
    # Nothing is imported to find out: a module that is not loaded just keeps the test.
    loaded = sys.modules.get(package) if package in ("builtins", "os") else None
    return callable(getattr(loaded, name, None))


def evidence(module: Module, value: ast.expr) -> Evidence | None:
    """What `value` appears to be. Where it may be one of several things, one may be a lock."""
    found = origins(namespace_of(module, value), value, sole_sources)
    call = value.value if isinstance(value, ast.Await) else value
    for node, home, is_annotation, _ in reversed([*found]):  # a value says more than its annotation
        named = node if is_annotation else node.func if isinstance(node, ast.Call) else None
        if isinstance(node, ast.Call) and has_role(home, node, "plain_file"):
            return File()
        callee = callee_of(home, named) if named else None
        if not named or not callee or callee.module is not module:
            continue
        if isinstance(callee.node, FUNCTIONS) and AFFINE in callee.decorators:
            return AffineGenerator(callee.node)
        method = declared_terminal(callee) or ""
        if isinstance(callee.node, ast.ClassDef) and _can_follow_a_dot(method):
            is_constructed = node is call and definition_of(module, named) is callee.node
            return AffineClass(callee.node, method, is_constructed)
    return None


def imported_function(module: Module, value: ast.expr) -> ImportedFunction | None:
    """The callee, if `value` calls an imported name that is not a class's, going by its case."""
    dotted = module.qualified(value.func) if isinstance(value, ast.Call) else None
    if not dotted or dotted.partition(".")[0] in _NEVER_AFFINE:
        return None
    name = dotted.rpartition(".")[2]
    return None if name.lstrip("_")[:1].isupper() else ImportedFunction(name)


def _can_follow_a_dot(name: str) -> bool:
    is_mangled = name.startswith("__")
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and not is_mangled


def method_of(module: Module, definition: ast.ClassDef, name: str) -> Function | None:
    method = body_of(module, definition).method(name)
    return method.node if method and isinstance(method.node, FUNCTIONS) else None


def noraise_methods(module: Module, definition: ast.ClassDef) -> dict[str, ast.FunctionDef]:
    """The `@noraise` methods that nothing can displace on an instance that the class has made."""
    members = module.scopes[definition].bindings
    is_ordinary = len(definition.decorator_list) == 1 and not (
        definition.bases or definition.keywords
    )
    if not is_ordinary or "__new__" in members or "__getattribute__" in members:
        return {}
    stored = _stored_attributes(body_of(module, module.tree))
    return {
        method.name: method
        for method in definition.body
        if isinstance(method, ast.FunctionDef)
        and declares_noraise(module, method)
        and len(members.get(method.name, ())) == 1
        and method.name not in stored
        and not method.name.startswith("__")
    }


@summary(None)
def _stored_attributes(top: Namespace) -> set[str]:
    attributes = top.module.nodes(ast.Attribute)
    return {each.attr for each in attributes if not isinstance(each.ctx, ast.Load)}


def has_noraise_terminal(
    module: Module, scope: With, acquired: ScopedCall, found: Evidence | None
) -> bool:
    terminal: ast.AST | None = None
    if acquired.terminal:
        terminal = definition_of(module, acquired.terminal)
        if not isinstance(terminal, ast.FunctionDef) or not accepts(terminal, 1, []):
            return False
        if not is_bare_function(module, terminal) or not is_defined_before(module, terminal, scope):
            return False
    elif isinstance(found, AffineClass):
        terminal = method_of(module, found.definition, found.method)
    elif isinstance(found, AffineGenerator):
        terminal = found.definition
    return isinstance(terminal, FUNCTIONS) and declares_noraise(module, terminal)


def keeps_its_value(module: Module, scope: With, target: ast.expr | None) -> bool:
    """Whether `target` is a local that nothing can rebind before the scope ends."""
    if not isinstance(target, ast.Name) or not module.function_of(scope):
        return False
    starts = _binding_places(namespace_of(module, scope), target.id)
    first = bisect_left(starts, (scope.lineno, scope.col_offset))
    return bisect_left(starts, (scope.end_lineno, scope.end_col_offset)) == first + 1


@summary([])
def _binding_places(function: Namespace, name: str) -> list[tuple[int, int]]:
    """Where the statements that bind a local begin. Empty if anything else can bind it."""
    bindings = function.scope.bindings[name] if is_bound_only_by(function, name) else []
    return sorted((vars(each.node)["lineno"], vars(each.node)["col_offset"]) for each in bindings)


def jumps_out(body: list[ast.stmt]) -> list[ast.stmt]:
    """Each `return`, `break` and `continue` that leaves the block."""
    statements = list(own_statements(body))
    in_loops = {
        each for loop in statements if isinstance(loop, LOOPS) for each in own_statements(loop.body)
    }
    return [
        each
        for each in statements
        if isinstance(each, ast.Return)
        or (isinstance(each, (ast.Break, ast.Continue)) and each not in in_loops)
    ]


def can_see_class(module: Module, scope: With, found: AffineClass) -> bool:
    """Whether a name set right after the class is bound once the scope has its value."""
    definition = found.definition
    home = module.scope_of(definition)
    if home.is_class or home.node not in module.ancestors(scope):
        return False
    has_one_source = home.owner(definition.name) is home and not home.star_imports
    return (found.is_constructed and has_one_source) or is_defined_before(module, definition, scope)


def is_retyped(module: Module, target: ast.expr | None) -> bool:
    """Whether typed code binds the name in several `with` statements, to values that may differ.

    mypy takes each for a variable of its own, but only while nothing else binds the name.
    """
    return isinstance(target, ast.Name) and _is_retyped(namespace_of(module, target), target.id)


@summary(False)
def _is_retyped(body: Namespace, name: str) -> bool:
    module = body.module
    statements = [each.node for each in body.scope.lookup(name)]
    if len(statements) < 2 or not all(isinstance(each, With) for each in statements):
        return False
    functions = [body.node] if isinstance(body.node, FUNCTIONS) else module.nodes(*FUNCTIONS)
    kinds = {
        _kind_of_value(module, item.context_expr)
        for statement in statements
        if isinstance(statement, With)
        for item in statement.items
        if isinstance(item.optional_vars, ast.Name) and item.optional_vars.id == name
    }
    return len(kinds) > 1 and any(getattr(each, "returns", None) for each in functions)


def _kind_of_value(module: Module, value: ast.expr) -> str:
    """Text that is the same for values of one type, as far as the source shows."""
    if isinstance(value, ast.Call) and module.qualified(value.func) == SCOPED and value.args:
        value = value.args[0]
    if not isinstance(value, ast.Call):
        return ast.dump(value)
    modes = ""
    if has_role(namespace_of(module, value), value, "plain_file"):
        texts = [getattr(each, "value", None) for each in ast.walk(value)]
        modes = "".join(t for t in texts if isinstance(t, str) and _BINARY_MODE.fullmatch(t))
    return ast.dump(value.func) + modes
