"""What a `scoped(...)` item acquires, and what the module shows of how that will end.

This evidence only picks the form of the generated code. A run-time test confirms it.
"""

import ast
import keyword
import re
import sys
from typing import NamedTuple

from scopeguard._compiler.analysis.noraise.functions import (
    accepts,
    declares_noraise,
    definition_of,
    is_bare_function,
    is_defined_before,
)
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.syntax.statements import FUNCTIONS, LOOPS, own_statements

SCOPED = "scopeguard.scoped"
AFFINE = "scopeguard.affine"
With = ast.With | ast.AsyncWith

_HOPS = 4  # through variables, return annotations and base classes; also ends a cycle
_BINARY_MODE = re.compile(r"[rwxa+]*b[rwxa+]*")
_NEVER_AFFINE = sys.stdlib_module_names | {"pytest", "scopeguard"}
# Each returns an `io` object, whose `__exit__` only calls close().
_OPENERS = frozenset(
    {"builtins.open", "os.fdopen", "tempfile.TemporaryFile", "tokenize.open"}
    | {f"io.{name}" for name in ("open", "FileIO", "BytesIO", "StringIO", "TextIOWrapper")}
    | {"bz2.open", "bz2.BZ2File", "gzip.open", "gzip.GzipFile", "lzma.open", "lzma.LZMAFile"}
)


class Acquisition(NamedTuple):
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


def acquisition(call: ast.Call, target: ast.expr | None) -> Acquisition | None:
    """The parts of a call to `scoped`, unless it unpacks them or gives them out of order."""
    arguments = [*call.args, *(each.value for each in call.keywords)]
    expected = ["value", "terminal"][len(call.args) : len(arguments)]
    is_plain = not any(isinstance(each, ast.Starred) for each in arguments)
    if not is_plain or not 1 <= len(arguments) <= 2 or [k.arg for k in call.keywords] != expected:
        return None
    value, terminal = (*arguments, None)[:2]
    assert value is not None
    if isinstance(terminal, ast.Constant) and terminal.value is None:
        terminal = None
    return Acquisition(call, value, terminal, target)


def is_surely_callable(module: Module, terminal: ast.expr) -> bool:
    """Whether an explicit terminal needs no run-time test for None."""
    if isinstance(terminal, ast.Lambda):
        return True
    if definition := definition_of(module, terminal) or _method_of_class(module, terminal):
        return not definition.decorator_list or is_bare_function(module, definition)
    package, _, name = (module.qualified(terminal) or "").rpartition(".")
    # Nothing is imported to find out: a module that is not loaded just keeps the test.
    loaded = sys.modules.get(package) if package in ("builtins", "os") else None
    return callable(getattr(loaded, name, None))


def evidence(module: Module, value: ast.expr, hops: int = _HOPS) -> Evidence | None:
    """What `value` appears to be."""
    if isinstance(value, ast.Await):
        value = value.value
    if isinstance(value, ast.Name) and hops:
        bindings = module.scope_of(value).lookup(value.id)
        if len(bindings) != 1:
            return None
        found = bindings[0].value and evidence(module, bindings[0].value, hops - 1)
        if isinstance(found, AffineClass):
            return found._replace(is_constructed=False)
        return found or _instance_of(module, bindings[0].annotation)
    if not isinstance(value, ast.Call):
        return None
    if _opens_file(module, value.func):
        return File()
    callee = definition_of(module, value.func) or _method_called(module, value.func)
    if isinstance(callee, ast.ClassDef):
        method = _declared_terminal(module, callee)
        return AffineClass(callee, method, is_constructed=True) if method else None
    if callee and any(module.qualified(each) == AFFINE for each in callee.decorator_list):
        return AffineGenerator(callee)
    return _instance_of(module, callee.returns) if callee else None


def imported_function(module: Module, value: ast.expr) -> ImportedFunction | None:
    """The callee, if `value` calls an imported name that is not a class's, going by its case."""
    dotted = module.qualified(value.func) if isinstance(value, ast.Call) else None
    if not dotted or dotted.partition(".")[0] in _NEVER_AFFINE:
        return None
    name = dotted.rpartition(".")[2]
    return None if name.lstrip("_")[:1].isupper() else ImportedFunction(name)


def _opens_file(module: Module, callee: ast.expr) -> bool:
    match callee:
        case ast.Attribute(ast.Call(path), "open"):
            return module.qualified(path) == "pathlib.Path"
    return module.qualified(callee) in _OPENERS


def _method_called(module: Module, callee: ast.expr) -> Function | None:
    """The method, in `self.method` or `Class.method`."""
    if not isinstance(callee, ast.Attribute) or not isinstance(callee.value, ast.Name):
        return None
    function = module.function_of(callee)
    if function and [each.arg for each in function.args.args[:1]] == [callee.value.id]:
        owner = module.parent(function)
        return method_of(module, owner, callee.attr) if isinstance(owner, ast.ClassDef) else None
    return _method_of_class(module, callee)


def _method_of_class(module: Module, dotted: ast.expr) -> Function | None:
    if not isinstance(dotted, ast.Attribute):
        return None
    owner = definition_of(module, dotted.value)
    return method_of(module, owner, dotted.attr) if isinstance(owner, ast.ClassDef) else None


def _instance_of(module: Module, annotation: ast.expr | None) -> AffineClass | None:
    definition = annotation and definition_of(module, annotation)
    if isinstance(definition, ast.ClassDef) and (method := _declared_terminal(module, definition)):
        return AffineClass(definition, method, is_constructed=False)
    return None


def _lineage(module: Module, definition: ast.ClassDef) -> list[ast.ClassDef]:
    """A class, and its first bases as far as this module defines them."""
    lineage = [definition]
    while len(lineage) <= _HOPS and lineage[-1].bases:
        base = definition_of(module, lineage[-1].bases[0])
        if not isinstance(base, ast.ClassDef):
            break
        lineage.append(base)
    return lineage


def _declared_terminal(module: Module, definition: ast.ClassDef) -> str | None:
    for decorator in (d for each in _lineage(module, definition) for d in each.decorator_list):
        match decorator:
            case ast.Call(marker, [ast.Constant(str(name))]) if module.qualified(marker) == AFFINE:
                return name if _can_follow_a_dot(name) else None
            case _ if module.qualified(decorator) == AFFINE:
                return "close"
    return None


def _can_follow_a_dot(name: str) -> bool:
    is_mangled = name.startswith("__")
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and not is_mangled


def method_of(module: Module, definition: ast.ClassDef, name: str) -> Function | None:
    for each in _lineage(module, definition):
        if bindings := module.scopes[each].bindings.get(name):
            method = bindings[0].node
            return method if len(bindings) == 1 and isinstance(method, FUNCTIONS) else None
    return None


def noraise_methods(module: Module, definition: ast.ClassDef) -> dict[str, ast.FunctionDef]:
    """The `@noraise` methods that nothing can displace on an instance that the class has made."""
    members = module.scopes[definition].bindings
    is_ordinary = len(definition.decorator_list) == 1 and not (
        definition.bases or definition.keywords
    )
    if not is_ordinary or "__new__" in members or "__getattribute__" in members:
        return {}
    stored = {
        each.attr for each in module.nodes(ast.Attribute) if not isinstance(each.ctx, ast.Load)
    }
    return {
        method.name: method
        for method in definition.body
        if isinstance(method, ast.FunctionDef)
        and declares_noraise(module, method)
        and len(members.get(method.name, ())) == 1
        and method.name not in stored
        and not method.name.startswith("__")
    }


def has_noraise_terminal(
    module: Module, scope: With, acquired: Acquisition, found: Evidence | None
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
    if not isinstance(target, ast.Name) or "__" in target.id or not module.function_of(scope):
        return False
    names = module.scope_of(scope)
    if names.owner(target.id) is not names:
        return False
    bindings = names.lookup(target.id)
    others = [each for each in bindings if each.node is not scope]
    return len(bindings) == len(others) + 1 and not any(
        each.scope is not names
        or isinstance(each.node, ast.NamedExpr)  # perhaps in a generator that the body runs
        or scope in module.ancestors(each.node)
        for each in others
    )


def jumps_out(body: list[ast.stmt]) -> bool:
    """Whether `return`, `break` or `continue` can leave the block."""
    statements = list(own_statements(body))
    in_loops = {
        each for loop in statements if isinstance(loop, LOOPS) for each in own_statements(loop.body)
    }
    return any(
        isinstance(each, ast.Return)
        or (isinstance(each, (ast.Break, ast.Continue)) and each not in in_loops)
        for each in statements
    )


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
    if not isinstance(target, ast.Name):
        return False
    statements = [each.node for each in module.scope_of(target).lookup(target.id)]
    if len(statements) < 2 or not all(isinstance(each, With) for each in statements):
        return False
    function = module.function_of(target)
    functions = [function] if function else module.nodes(*FUNCTIONS)
    kinds = {
        _kind_of_value(module, item.context_expr)
        for statement in statements
        if isinstance(statement, With)
        for item in statement.items
        if isinstance(item.optional_vars, ast.Name) and item.optional_vars.id == target.id
    }
    return len(kinds) > 1 and any(getattr(each, "returns", None) for each in functions)


def _kind_of_value(module: Module, value: ast.expr) -> str:
    """Text that is the same for values of one type, as far as the source shows."""
    if isinstance(value, ast.Call) and module.qualified(value.func) == SCOPED and value.args:
        value = value.args[0]
    if not isinstance(value, ast.Call):
        return ast.dump(value)
    modes = ""
    if _opens_file(module, value.func):
        texts = [getattr(each, "value", None) for each in ast.walk(value)]
        modes = "".join(t for t in texts if isinstance(t, str) and _BINARY_MODE.fullmatch(t))
    return ast.dump(value.func) + modes
