"""Lexical scopes, and what each name in them is bound to.

The walk visits statements only, so it is much cheaper than an index of every node.
"""

import ast
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from scopeguard._compiler.syntax.expressions import captures
from scopeguard._compiler.syntax.source import Source
from scopeguard._compiler.syntax.statements import (
    COMPREHENSIONS,
    DEFINITIONS,
    FUNCTIONS,
    TRIES,
    WITHS,
    own_statements,
)

BindingKind = Literal[
    "import", "definition", "parameter", "assignment", "annotation", "deletion", "other"
]


class Binding(NamedTuple):
    kind: BindingKind
    node: ast.AST  # the statement, or the `arg`, `NamedExpr` or comprehension
    scope: "Scope"  # where it is written, which `global` and `nonlocal` set apart from its owner
    value: ast.expr | None = None  # where the name gets exactly this
    annotation: ast.expr | None = None
    imported: str | None = None  # a dotted name; a relative one starts with its dots


class Scope:
    """A module, class, function, lambda or comprehension."""

    def __init__(self, node: ast.AST, parent: "Scope | None") -> None:
        self.node = node
        self.parent = parent
        self.root: Scope = parent.root if parent else self
        self.is_class = isinstance(node, ast.ClassDef)
        self.bindings: dict[str, list[Binding]] = {}
        self.globals: set[str] = set()
        self.nonlocals: set[str] = set()
        self.star_imports: list[ast.ImportFrom] = []
        self.withs: list[ast.With | ast.AsyncWith] = []
        self.calls: list[ast.Call] = []  # those that are whole statements, awaited or not
        self.packages: set[str] = set()  # the top-level ones that it imports from
        self.namespace: Any = None  # the memory of `namespaces`
        self.resolved: dict[tuple[str, int], set[str | None]] = {}  # the memory of `markers`

    def owner(self, name: str) -> "Scope":
        """The scope whose variable `name` means here. The module stands in for builtins."""
        scope = self
        while scope.parent is not None:
            if scope is self or not scope.is_class:
                if name in scope.globals:
                    break
                if name in scope.bindings:
                    return scope
            scope = scope.parent
        return self.root

    def lookup(self, name: str) -> list[Binding]:
        """Every binding that `name` may have here."""
        return self.owner(name).bindings.get(name, [])

    def add(self, name: str, binding: Binding) -> None:
        shared = name in self.globals or name in self.nonlocals
        (self.owner(name) if shared else self).bindings.setdefault(name, []).append(binding)


def build_scopes(source: Source, tree: ast.Module) -> dict[ast.AST, Scope]:
    """The scopes of the module and of each `def` and `class`, parents first."""
    walrus_lines = (
        [number for number, line in enumerate(source.lines, 1) if ":=" in line]
        if ":=" in source.text
        else []
    )
    scopes: dict[ast.AST, Scope] = {}
    pending = [(Scope(tree, None), tree.body)]
    for scope, body in pending:
        scopes[scope.node] = scope
        _bind_parameters(scope)
        for statement in own_statements(body):
            _bind_statement(scope, statement)
            if walrus_lines and _may_hold_walrus(statement, walrus_lines):
                _bind_walruses(scope, statement)
            if isinstance(statement, DEFINITIONS):
                pending.append((Scope(statement, scope), statement.body))
    return scopes


def expression_scope(node: ast.expr, parent: Scope) -> Scope:
    """The scope of a lambda or a comprehension."""
    scope = Scope(node, parent)
    if isinstance(node, COMPREHENSIONS):
        for generator in node.generators:
            _bind_target(scope, generator.target, Binding("other", generator, scope))
    else:
        _bind_parameters(scope)
        _bind_walruses(scope, node)
    return scope


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    every = (*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs)
    return [parameter for parameter in (*every, arguments.kwarg) if parameter]


def target_names(target: ast.expr) -> Iterator[ast.Name]:
    """The names that an assignment to `target` binds."""
    if isinstance(target, ast.Name):
        yield target
    elif isinstance(target, ast.Starred):
        yield from target_names(target.value)
    elif isinstance(target, (ast.Tuple, ast.List)):
        for element in target.elts:
            yield from target_names(element)


def _bind_parameters(scope: Scope) -> None:
    if isinstance(scope.node, (*FUNCTIONS, ast.Lambda)):
        for parameter in parameters(scope.node.args):
            binding = Binding("parameter", parameter, scope, annotation=parameter.annotation)
            scope.add(parameter.arg, binding)
    for type_parameter in getattr(scope.node, "type_params", ()):
        scope.add(type_parameter.name, Binding("other", type_parameter, scope))


def _bind_target(scope: Scope, target: ast.expr, binding: Binding) -> None:
    if isinstance(target, ast.Name):
        scope.add(target.id, binding)
        return
    for name in target_names(target):
        scope.add(name.id, binding._replace(value=None))


def _bind_statement(scope: Scope, statement: ast.stmt) -> None:
    if isinstance(statement, ast.Assign):
        for target in statement.targets:
            _bind_target(scope, target, Binding("assignment", statement, scope, statement.value))
    elif isinstance(statement, ast.Expr):
        value = statement.value
        value = value.value if isinstance(value, ast.Await) else value
        if isinstance(value, ast.Call):
            scope.calls.append(value)
    elif isinstance(statement, (ast.If, ast.Return)):
        pass  # the commonest of those that bind nothing
    elif isinstance(statement, ast.AnnAssign):
        kind: BindingKind = "assignment" if statement.value else "annotation"
        binding = Binding(kind, statement, scope, statement.value, statement.annotation)
        _bind_target(scope, statement.target, binding)
    elif isinstance(statement, DEFINITIONS):
        scope.add(statement.name, Binding("definition", statement, scope))
    elif isinstance(statement, (ast.Import, ast.ImportFrom)):
        _bind_import(scope, statement)
    elif isinstance(statement, ast.Delete):
        for target in statement.targets:
            _bind_target(scope, target, Binding("deletion", statement, scope))
    elif isinstance(statement, ast.Global):
        scope.globals.update(statement.names)
    elif isinstance(statement, ast.Nonlocal):
        scope.nonlocals.update(statement.names)
    else:
        if isinstance(statement, WITHS):
            scope.withs.append(statement)
        for name in _other_names(statement):
            scope.add(name, Binding("other", statement, scope))


def _other_names(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, (ast.For, ast.AsyncFor, ast.AugAssign)):
        yield from (name.id for name in target_names(statement.target))
    elif isinstance(statement, WITHS):
        for item in statement.items:
            if item.optional_vars:
                yield from (name.id for name in target_names(item.optional_vars))
    elif isinstance(statement, TRIES):
        yield from (handler.name for handler in statement.handlers if handler.name)
    elif isinstance(statement, ast.Match):
        for case in statement.cases:
            yield from captures(case.pattern)
    elif isinstance(alias := getattr(statement, "name", None), ast.Name):  # `type X = ...`
        yield alias.id


def import_binding(statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> tuple[str, str]:
    """The name that one alias binds, and the dotted name of what it gets."""
    if isinstance(statement, ast.ImportFrom):
        package = "." * statement.level + (f"{statement.module}." if statement.module else "")
        return alias.asname or alias.name, package + alias.name
    top = alias.name.partition(".")[0]
    return (alias.asname, alias.name) if alias.asname else (top, top)


def _bind_import(scope: Scope, statement: ast.Import | ast.ImportFrom) -> None:
    for alias in statement.names:
        name, imported = import_binding(statement, alias)
        scope.packages.add(imported.partition(".")[0])
        if isinstance(statement, ast.ImportFrom) and alias.name == "*":
            scope.star_imports.append(statement)
        else:
            scope.add(name, Binding("import", statement, scope, imported=imported))


def _may_hold_walrus(statement: ast.stmt, walrus_lines: list[int]) -> bool:
    decorators = getattr(statement, "decorator_list", None)
    index = bisect_left(walrus_lines, (decorators[0] if decorators else statement).lineno)
    return index < len(walrus_lines) and walrus_lines[index] <= (statement.end_lineno or 0)


def _bind_walruses(scope: Scope, holder: ast.AST) -> None:
    pending = list(ast.iter_child_nodes(holder))
    for node in pending:
        if isinstance(node, ast.NamedExpr):
            scope.add(node.target.id, Binding("assignment", node, scope, node.value))
        if isinstance(node, ast.Lambda):
            pending.append(node.args)
        elif not isinstance(node, ast.stmt):
            pending.extend(ast.iter_child_nodes(node))
