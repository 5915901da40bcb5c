"""Which of the project's functions and classes an expression refers to, whatever the flow."""

import ast
import sys
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from scopeguard._compiler.checks.borrows import library
from scopeguard._compiler.semantic import markers
from scopeguard._compiler.semantic.bindings import Binding, Scope, expression_scope
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.statements import FUNCTIONS, WITHS, own_statements

if TYPE_CHECKING:
    from scopeguard._compiler.checks.borrows.acquisitions import Acquisition
    from scopeguard._compiler.checks.borrows.classes import Touches
    from scopeguard._compiler.checks.borrows.effects import Effect, Question

_HOPS = 8  # of aliases, re-exports and base classes; also ends their cycles
_LIBRARIES = sys.stdlib_module_names | {"numpy"}
_DISTINCT_MARKERS = ("scopeguard.scoped", "scopeguard.affine")  # not `move`: shutil has one too


class Importer(Protocol):
    def find(self, name: str, importer: Module) -> Module | None:
        """The project's module with this dotted name, which may be relative."""


class Project:
    """The modules in sight: one, unless there is an importer.

    What is worked out about an imported module serves every file that imports it.
    """

    def __init__(self, importer: Importer | None = None) -> None:
        self.importer = importer
        self._namespaces: defaultdict[Module, dict[ast.AST, Namespace]] = defaultdict(dict)

    def namespace(self, module: Module, scope: Scope) -> "Namespace":
        known = self._namespaces[module]
        if scope.node not in known:
            known[scope.node] = Namespace(self, module, scope)
        return known[scope.node]

    def forget(self, module: Module) -> None:
        self._namespaces.pop(module, None)


class Namespace:
    """The body of a module, class, function, lambda or comprehension. It stands for that, too."""

    def __init__(self, project: Project, module: Module, scope: Scope) -> None:
        self.project = project
        self.module = module
        self.scope = scope
        self.node = scope.node
        self.is_class = scope.is_class
        self._sources: dict[str, list[Expression]] = {}
        # The memories of `inference`, `acquisitions` and `classes`.
        self.effects: dict[Question, Effect] = {}
        self.acquired: dict[bool, Acquisition | None] = {}
        self.touches: Touches | None = None

    def at(self, scope: Scope) -> "Namespace":
        return self.project.namespace(self.module, scope)

    def inner(self, node: ast.AST) -> "Namespace":
        """The namespace of a definition, lambda or comprehension that is written in this one."""
        if isinstance(node, ast.expr):
            return self.at(expression_scope(node, self.scope))
        return self.at(self.module.scopes[node])

    @property
    def outer(self) -> "Namespace":
        return self.at(self.scope.parent or self.scope)

    def qualified(self, expression: ast.expr) -> str | None:
        found = markers.candidates(expression, self.scope)
        if len(found) > 1 and self._is_only_imported(expression):
            if (marker := markers.presumed(expression, self.scope)) in _DISTINCT_MARKERS:
                return marker
            # Neither a fallback for a failed import, nor a star import, is likely to differ.
            found = {name for name in found if name and name.partition(".")[0] in _LIBRARIES}
        return (found.pop() or None) if len(found) == 1 else None

    def _is_only_imported(self, expression: ast.expr) -> bool:
        while isinstance(expression, ast.Attribute):
            expression = expression.value
        return isinstance(expression, ast.Name) and all(
            each.kind == "import" or (each.value is not None and is_none(each.value))
            for each in self.scope.lookup(expression.id)
        )

    def spellings(self, callee: ast.expr) -> tuple[str, ...]:
        """The names under which the library table may list a callee, the most exact first."""
        if isinstance(callee, ast.Call):
            return (f"{self.qualified(callee.func)}()",)
        name = self.qualified(callee)
        names = (name, f"{name.rpartition('.')[0]}.*") if name else ()
        return (*names, f".{callee.attr}") if isinstance(callee, ast.Attribute) else names

    def is_listed(self, callee: ast.expr, table: Container[str]) -> bool:
        return any(name in table for name in self.spellings(callee))

    # Definitions

    @cached_property
    def decorators(self) -> frozenset[str | None]:
        written = getattr(self.node, "decorator_list", ())
        heads = (each.func if isinstance(each, ast.Call) else each for each in written)
        return frozenset(self.outer.qualified(head) for head in heads)

    @property
    def is_opaque(self) -> bool:
        """Whether a decorator may have replaced this function with anything."""
        return not self.is_class and not self.decorators <= library.TRANSPARENT_DECORATORS

    @property
    def is_property(self) -> bool:
        return not self.decorators.isdisjoint(library.PROPERTY_DECORATORS)

    @cached_property
    def mentions(self) -> frozenset[str]:
        """Every name in the definition."""
        return frozenset(node.id for node in ast.walk(self.node) if isinstance(node, ast.Name))

    @cached_property
    def self_name(self) -> str | None:
        """The first parameter of a method that is not static."""
        if not isinstance(self.node, FUNCTIONS) or not self.outer.is_class:
            return None
        positional = self.node.args.posonlyargs + self.node.args.args
        if not positional or "builtins.staticmethod" in self.decorators:
            return None
        return positional[0].arg

    @cached_property
    def items(self) -> list[ast.withitem]:
        """Of its own `with` statements."""
        return [item for block in self.scope.withs for item in block.items]

    @cached_property
    def manager_names(self) -> frozenset[str]:
        """`f`, for `with f:` and for `with closing(f):`."""
        managers = (item.context_expr for item in self.items)
        named = (
            each.args if isinstance(each, ast.Call) and each.args else [each] for each in managers
        )
        return frozenset(each[0].id for each in named if isinstance(each[0], ast.Name))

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
            owner = self.at(self.scope.owner(expression.id))
            if expression.id == owner.self_name and "builtins.classmethod" in owner.decorators:
                return owner.outer
            return owner._defined(expression.id, hops)
        if isinstance(expression, ast.Subscript):  # `Box[int]`
            generic = self.definition(expression.value, hops - 1)
            return generic if generic and generic.is_class else None
        if not isinstance(expression, ast.Attribute):
            return None
        name = self.qualified(expression)
        if name and (imported := self._imported(name, hops)):
            return imported
        holder = self.definition(expression.value, hops - 1)
        return holder.method(expression.attr) if holder and holder.is_class else None

    def _defined(self, name: str, hops: int) -> "Namespace | None":
        bindings = self.scope.bindings.get(name)
        if not hops:
            return None
        if bindings is None:
            stars = (f"{'.' * star.level}{star.module or ''}" for star in self.scope.star_imports)
            return next(filter(None, (self._member(star, name, hops) for star in stars)), None)
        *earlier, binding = bindings[-_HOPS:]
        if not all(map(self._is_declaration, earlier)):
            return None
        if binding.kind == "definition":
            return self.inner(binding.node)
        if binding.imported:
            return self._imported(binding.imported, hops)
        if binding.value is None:
            return None
        return self.at(binding.scope).definition(binding.value, hops - 1)

    def _is_declaration(self, binding: Binding) -> bool:
        if binding.kind == "definition":
            return "typing.overload" in self.inner(binding.node).decorators
        return binding.kind == "annotation"

    def _imported(self, dotted: str, hops: int) -> "Namespace | None":
        package, dot, name = dotted.rpartition(".")
        return self._member(package if package.strip(".") else package + dot, name, hops)

    def _member(self, module_name: str, name: str, hops: int) -> "Namespace | None":
        importer = self.project.importer
        module = importer.find(module_name, self.module) if importer and module_name else None
        if module is None:
            return None
        return self.project.namespace(module, module.scopes[module.tree])._defined(name, hops - 1)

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
        bases = ((cls, base) for cls in self.lineage for base in getattr(cls.node, "bases", ()))
        return [name for cls, base in bases if (name := cls.outer.qualified(base))]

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
    def field_sources(self) -> "dict[str, list[Expression]]":
        """What the methods assign to each attribute of `self`."""
        found: dict[str, list[Expression]] = {}
        for _, method in self._all_methods():
            for statement in method.statements():
                if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
                    for target in targets_of(statement):
                        if field := method.own_field(target):
                            found.setdefault(field, []).append((statement.value, method))
        return found

    def own_field(self, node: ast.AST) -> str | None:
        """`x`, for `self.x` in this method."""
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            return node.attr if node.value.id == self.self_name else None
        return None

    # Objects

    def sources(self, expression: ast.expr) -> "list[Expression]":
        """All that a variable or a field is ever given, None aside. Empty if any is unknown.

        A parameter counts as a call of its annotation.
        """
        if isinstance(expression, ast.Name):
            owner = self.at(self.scope.owner(expression.id))
            if expression.id not in owner._sources:
                owner._sources[expression.id] = owner._variable_sources(expression.id)
            return owner._sources[expression.id]
        if field := self.own_field(expression):
            given = self.outer.field_sources.get(field, ())
            return [source for source in given if not is_none(source[0])]
        return []

    def _variable_sources(self, name: str) -> "list[Expression]":
        found = []
        for binding in self.scope.bindings.get(name, ()):
            value = binding.value or _implied_value(name, binding)
            if value is None and binding.kind not in ("annotation", "deletion"):
                return []
            if value is not None and not is_none(value):
                found.append((value, self.at(binding.scope)))
        return found if len(found) <= _HOPS else []

    def type_of(self, expression: ast.expr, hops: int = _HOPS // 2) -> "Namespace | str | None":
        """The project's class of an object, or the dotted name of what made it."""
        if isinstance(expression, ast.Call):
            made_by = self.definition(expression.func)
            if made_by is None:
                name = self.qualified(expression.func)
                if name == "scopeguard.scoped" and expression.args and hops:
                    return self.type_of(expression.args[0], hops - 1)
                return name
            return made_by if made_by.is_class else None
        if isinstance(expression, (ast.Set, ast.SetComp)):
            return "builtins.set"
        if isinstance(expression, ast.Name):
            owner = self.at(self.scope.owner(expression.id))
            if expression.id == owner.self_name:
                return owner.outer
        sources = self.sources(expression) if hops else []
        types = {namespace.type_of(value, hops - 1) for value, namespace in sources}
        return types.pop() if len(types) == 1 else None

    def class_of(self, expression: ast.expr) -> "Namespace | None":
        found = self.type_of(expression)
        return found if isinstance(found, Namespace) else None

    def bound_method(self, callee: ast.Attribute) -> "Namespace | None":
        """The project's method that `instance.name` or `super().name` means."""
        receiver = callee.value
        if isinstance(receiver, ast.Call) and self.qualified(receiver.func) == "builtins.super":
            return self.outer.method(callee.attr, skip=1) if self.self_name else None
        cls = self.class_of(receiver)
        return cls and cls.method(callee.attr)


Expression = tuple[ast.expr, Namespace]


def is_none(expression: ast.expr) -> bool:
    return isinstance(expression, ast.Constant) and expression.value is None


def receiver_of(call: ast.Call) -> ast.expr | None:
    return call.func.value if isinstance(call.func, ast.Attribute) else None


def targets_of(statement: ast.Assign | ast.AnnAssign) -> list[ast.expr]:
    return statement.targets if isinstance(statement, ast.Assign) else [statement.target]


def _implied_value(name: str, binding: Binding) -> ast.expr | None:
    if binding.kind == "parameter" and (annotation := binding.annotation):
        if isinstance(annotation, ast.BinOp) and is_none(annotation.right):
            annotation = annotation.left
        generic = annotation.value if isinstance(annotation, ast.Subscript) else annotation
        return ast.Call(generic, [], [])
    match binding.node:
        case ast.Assign([ast.Tuple([ast.Name(first), _])], ast.Call(ast.Attribute(attr="accept"))):
            return binding.node.value if first == name else None  # a socket and its address
    if isinstance(binding.node, WITHS):
        for item in binding.node.items:
            if isinstance(item.optional_vars, ast.Name) and item.optional_vars.id == name:
                return item.context_expr
    return None
