"""Which of the project's functions and classes a name refers to, whatever the flow.

The answers are what a reader would presume. That is enough for a finding, but a rewrite that must
be right asks `Module.qualified`, or checks when it runs.
"""

import ast
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from scopeguard._compiler.library import Library, Role, packages
from scopeguard._compiler.semantic import markers
from scopeguard._compiler.semantic.bindings import Binding, Scope, expression_scope
from scopeguard._compiler.semantic.graph_steps import assigned_targets
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.expressions import own_nodes, unsubscripted
from scopeguard._compiler.syntax.statements import FUNCTIONS, is_none, own_statements

_HOPS = 8  # of aliases, re-exports and base classes; also ends their cycles
# Where one search has looked, and with how many hops left. Star imports lead round in circles.
_Tried = dict[tuple["Namespace", str], int]
_DISTINCT_MARKERS = ("scopeguard.scoped", "scopeguard.affine")  # not `move`: shutil has one too


class Given(NamedTuple):
    """What one statement gives to a variable or a field."""

    value: ast.expr | None
    annotation: ast.expr | None
    home: "Namespace"  # where these are written


def namespace_of(module: Module, node: ast.AST) -> "Namespace":
    """Where a node is evaluated. This needs the module's index, which `body_of` does not."""
    return _namespace(module, module.scope_of(node))


def body_of(module: Module, definition: ast.AST) -> "Namespace":
    """The namespace inside the module's tree, or inside a `def` or a `class`."""
    return _namespace(module, module.scopes[definition])


def _namespace(module: Module, scope: Scope) -> "Namespace":
    if scope.namespace is None:
        scope.namespace = Namespace(module, scope)
    found: Namespace = scope.namespace
    return found


class Namespace:
    """The body of a module, class, function, lambda or comprehension. It stands for that, too."""

    def __init__(self, module: Module, scope: Scope) -> None:
        self.module = module
        self.scope = scope
        self.node = scope.node
        self.is_class = scope.is_class
        self.library: Library = module.project.library
        self._inner: dict[ast.AST, Namespace] = {}
        self._dotted: dict[ast.AST, str | None] = {}

    def at(self, scope: Scope) -> "Namespace":
        return _namespace(self.module, scope)

    def inner(self, node: ast.AST) -> "Namespace":
        """The namespace of a definition, lambda or comprehension that is written in this one."""
        if not isinstance(node, ast.expr):
            return body_of(self.module, node)
        if node not in self._inner:
            self._inner[node] = self.at(expression_scope(node, self.scope))
        return self._inner[node]

    @property
    def outer(self) -> "Namespace":
        return self.at(self.scope.parent or self.scope)

    @property
    def top(self) -> "Namespace":
        return self.at(self.scope.root)

    def owner(self, name: str) -> "Namespace":
        return self.at(self.scope.owner(name))

    def dotted(self, expression: ast.expr) -> str | None:
        """`os.path.join` or `builtins.open`."""
        if expression not in self._dotted:
            found = markers.candidates(expression, self.scope)
            if len(found) > 1 and self._is_only_imported(expression):
                # Neither a fallback for a failed import, nor a star import, is likely to differ.
                marker = markers.presumed(expression, self.scope)
                found = {marker} if marker in _DISTINCT_MARKERS else set(filter(_is_known, found))
            self._dotted[expression] = (found.pop() or None) if len(found) == 1 else None
        return self._dotted[expression]

    def _is_only_imported(self, expression: ast.expr) -> bool:
        while isinstance(expression, ast.Attribute):
            expression = expression.value
        return isinstance(expression, ast.Name) and all(
            each.kind == "import" or is_none(each.value)
            for each in self.scope.lookup(expression.id)
        )

    # Definitions

    @cached_property
    def decorators(self) -> frozenset[str | None]:
        written = getattr(self.node, "decorator_list", ())
        heads = (each.func if isinstance(each, ast.Call) else each for each in written)
        return frozenset(self.outer.dotted(head) for head in heads)

    def is_decorated(self, role: Role) -> bool:
        return any(self.library.has(name, role) for name in self.decorators)

    @cached_property
    def is_opaque(self) -> bool:
        """Whether a decorator may have replaced this function with anything."""
        is_kept = all(self.library.has(name, "keeps_function") for name in self.decorators)
        return not (self.is_class or is_kept)

    @cached_property
    def mentions(self) -> frozenset[str]:
        """Every name in the definition."""
        return frozenset(node.id for node in ast.walk(self.node) if isinstance(node, ast.Name))

    @cached_property
    def yields(self) -> list[ast.Yield | ast.YieldFrom]:
        """A function that has any is a generator."""
        body = getattr(self.node, "body", [])
        nodes = own_nodes(body if isinstance(body, list) else [body])
        return [node for node in nodes if isinstance(node, (ast.Yield, ast.YieldFrom))]

    @cached_property
    def returned(self) -> list[ast.expr]:
        """What its `return` statements give, None aside."""
        if isinstance(self.node, ast.Lambda):
            return [self.node.body]
        values = (each.value for each in self.statements() if isinstance(each, ast.Return))
        return [value for value in values if value and not is_none(value)]

    @cached_property
    def self_name(self) -> str | None:
        """The first parameter of a method that is not static."""
        if not isinstance(self.node, FUNCTIONS) or not self.outer.is_class:
            return None
        positional = self.node.args.posonlyargs + self.node.args.args
        if not positional or "builtins.staticmethod" in self.decorators:
            return None
        return positional[0].arg

    def statements(self) -> Iterator[ast.stmt]:
        body = getattr(self.node, "body", None)
        return own_statements(body if isinstance(body, list) else [])

    def definition(self, expression: ast.expr, hops: int = _HOPS) -> "Namespace | None":
        """The one function or class of the project that an expression can mean."""
        if not hops:
            return None
        if isinstance(expression, ast.Lambda):
            return self.inner(expression)
        if isinstance(expression, ast.Name):
            owner = self.owner(expression.id)
            if expression.id == owner.self_name and "builtins.classmethod" in owner.decorators:
                return owner.outer
            return owner._defined(expression.id, hops, {})
        if isinstance(expression, ast.Subscript):  # `Box[int]`
            generic = self.definition(expression.value, hops - 1)
            return generic if generic and generic.is_class else None
        if not isinstance(expression, ast.Attribute):
            return None
        name = self.dotted(expression)
        if name and (imported := self._imported(name, hops, {})):
            return imported
        holder = self.definition(expression.value, hops - 1)
        return holder.method(expression.attr) if holder and holder.is_class else None

    def _defined(self, name: str, hops: int, tried: _Tried) -> "Namespace | None":
        bindings = self.scope.bindings.get(name)
        if not hops or tried.get((self, name), 0) >= hops:
            return None
        tried[self, name] = hops
        if bindings is None:
            stars = (f"{'.' * star.level}{star.module or ''}" for star in self.scope.star_imports)
            members = (self._member(star, name, hops, tried) for star in stars)
            return next(filter(None, members), None)
        *earlier, binding = bindings[-_HOPS:]
        if not all(map(self._is_declaration, earlier)):
            return None
        if binding.kind == "definition":
            return self.inner(binding.node)
        if binding.imported:
            return self._imported(binding.imported, hops, tried)
        value = binding.value
        return self.at(binding.scope).definition(value, hops - 1) if value else None

    def _is_declaration(self, binding: Binding) -> bool:
        if binding.kind == "definition":
            return "typing.overload" in self.inner(binding.node).decorators
        return binding.kind == "annotation"

    def _imported(self, dotted: str, hops: int, tried: _Tried) -> "Namespace | None":
        package, dot, name = dotted.rpartition(".")
        return self._member(package if package.strip(".") else package + dot, name, hops, tried)

    def _member(self, module_name: str, name: str, hops: int, tried: _Tried) -> "Namespace | None":
        module = self.module.project.find(module_name, self.module) if module_name else None
        return body_of(module, module.tree)._defined(name, hops - 1, tried) if module else None

    # Classes

    @cached_property
    def lineage(self) -> "list[Namespace]":
        """This class, then the project's classes that it inherits from."""
        found = [self]
        for cls in found:
            for base in getattr(cls.node, "bases", ()):
                parent = cls.outer.definition(base)
                if parent and parent.is_class and parent not in found and len(found) < _HOPS:
                    found.append(parent)
        return found

    @cached_property
    def library_bases(self) -> list[str]:
        """The dotted name of each base in its lineage that has one."""
        bases = ((cls, base) for cls in self.lineage for base in getattr(cls.node, "bases", ()))
        return [name for cls, base in bases if (name := cls.outer.dotted(unsubscripted(base)))]

    def method(self, name: str, skip: int = 0) -> "Namespace | None":
        for cls in self.lineage[skip:]:
            if bindings := cls.scope.bindings.get(name):
                # A property's getter comes first, and the body of an overloaded method last.
                written = (each for each in bindings if not cls._is_declaration(each))
                first = next(written, None)
                return cls.inner(first.node) if first and first.kind == "definition" else None
        return None

    @cached_property
    def methods(self) -> "dict[str, Namespace]":
        return dict(self._all_methods())

    def _all_methods(self) -> "Iterator[tuple[str, Namespace]]":
        """The overridden ones too, each before what overrides it."""
        for cls in reversed(self.lineage):
            for statement in cls.statements():
                if isinstance(statement, FUNCTIONS):
                    yield statement.name, cls.inner(statement)

    @cached_property
    def fields(self) -> dict[str, list[Given]]:
        """What the class's body, and its methods through `self`, give to each attribute."""
        found: dict[str, list[Given]] = {}
        for cls in self.lineage:
            for name, bindings in cls.scope.bindings.items():
                found[name] = [Given(each.value, each.annotation, cls) for each in bindings]
        for _, method in self._all_methods():
            for statement in method.statements():
                if isinstance(statement, (ast.Assign, ast.AnnAssign)):
                    given = Given(statement.value, getattr(statement, "annotation", None), method)
                    for name in filter(None, map(method.own_field, assigned_targets(statement))):
                        found.setdefault(name, []).append(given)
        return found

    def own_field(self, node: ast.AST) -> str | None:
        """`x`, for `self.x` in this method."""
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            return node.attr if node.value.id == self.self_name else None
        return None

    def sources(self, expression: ast.expr) -> "list[tuple[ast.expr, Namespace]]":
        """All that is assigned to a variable or `self.x`, None aside. Empty if any is unknown."""
        given: list[Given] = []
        if isinstance(expression, ast.Name):
            bindings = self.scope.lookup(expression.id)[: _HOPS + 1]
            assigned = (each for each in bindings if each.kind not in ("annotation", "deletion"))
            given = [Given(each.value, None, self.at(each.scope)) for each in assigned]
        elif field := self.own_field(expression):
            given = [each for each in self.outer.fields.get(field, ()) if each.value]
        if len(given) > _HOPS or not all(each.value for each in given):
            return []
        return [(value, home) for value, _, home in given if value and not is_none(value)]


def _is_known(dotted: str | None) -> bool:
    package = (dotted or "").partition(".")[0]
    return package in sys.stdlib_module_names or package in packages() - {"scopeguard"}
