"""Which function a name stands for, whether a call fits it, and whether it exists by then."""

import ast
from bisect import bisect_left, bisect_right

from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, body_of
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.syntax.statements import DEFINITIONS, FUNCTIONS, suites

NORAISE = "scopeguard.noraise"
_MARKERS = (NORAISE, "scopeguard.affine")
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def declares_noraise(module: Module, definition: Definition) -> bool:
    return any(module.qualified(each) == NORAISE for each in definition.decorator_list)


def definition_of(module: Module, name: ast.expr) -> Definition | None:
    """The `def` or `class` statement that is a name's only binding."""
    if not isinstance(name, ast.Name):
        return None
    bindings = module.scope_of(name).lookup(name.id)
    if len(bindings) == 1 and isinstance(definition := bindings[0].node, DEFINITIONS):
        stars = bindings[0].scope.star_imports
        if not any(star.lineno > definition.lineno for star in stars):
            return definition
    return None


def is_bare_function(module: Module, definition: ast.AST | None) -> bool:
    """Whether calling the name runs this very body, with no wrapper around it."""
    return isinstance(definition, ast.FunctionDef) and all(
        module.qualified(each) == NORAISE for each in definition.decorator_list
    )


def accepts(function: ast.FunctionDef, positional: int, keywords: list[str]) -> bool:
    """Whether a call with that many positional arguments and those keywords binds."""
    arguments = function.args
    ordered = [*arguments.posonlyargs, *arguments.args]
    if positional > len(ordered) and not arguments.vararg:
        return False
    by_name = {each.arg for each in (*arguments.args, *arguments.kwonlyargs)}
    filled = {each.arg for each in ordered[:positional]}
    for keyword in keywords:
        if keyword.startswith("__"):  # a class mangles these in a signature, but not in a call
            return False
        if keyword in by_name:
            if keyword in filled:
                return False
            filled.add(keyword)
        elif not arguments.kwarg:
            return False
    required = ordered[: len(ordered) - len(arguments.defaults)]
    required += (
        each
        for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        if default is None
    )
    return all(each.arg in filled for each in required)


def is_defined_before(module: Module, definition: Definition, use: ast.stmt) -> bool:
    """Whether `definition` has certainly run by the time `use` does."""
    holder = module.parent(definition)
    if not isinstance(holder, (ast.Module, *FUNCTIONS)):
        return False
    parents = module.index.parents
    user = next((u for u in (use, *module.ancestors(use)) if parents.get(u) is holder), None)
    if not isinstance(user, ast.stmt):
        return False
    first, last = module.home(user)[1], module.home(definition)[1]
    if first > last:
        return True
    # A later definition will do, if nothing up to it can call the code that uses it.
    calling = _calling_places(body_of(module, holder))
    return calling is not None and bisect_left(calling, first) == bisect_right(calling, last)


@summary(None)
def _calling_places(body: Namespace) -> list[int] | None:
    statements = enumerate(suites(body.node)[0])
    return [place for place, each in statements if not _calls_nothing(body.module, each)]


def _calls_nothing(module: Module, statement: ast.stmt) -> bool:
    if isinstance(statement, (ast.Expr, ast.Assign)):
        names_only = all(isinstance(each, ast.Name) for each in getattr(statement, "targets", ()))
        return names_only and isinstance(statement.value, ast.Constant)
    if not isinstance(statement, DEFINITIONS):
        return isinstance(statement, ast.Pass)
    for decorator in statement.decorator_list:
        marker = decorator.func if isinstance(decorator, ast.Call) else decorator
        if module.qualified(marker) not in _MARKERS:
            return False
    if isinstance(statement, ast.ClassDef):
        is_derived = statement.bases or statement.keywords
        return not is_derived and all(_calls_nothing(module, each) for each in statement.body)
    signature = [*ast.walk(statement.args), *ast.walk(statement.returns or ast.Pass())]
    return not any(isinstance(each, ast.Call) for each in signature)
