"""One parsed module, with the facts that every analysis needs. Each is worked out on first use."""

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeVar

from scopeguard._compiler.library import Library, load
from scopeguard._compiler.reports import Location
from scopeguard._compiler.semantic import markers
from scopeguard._compiler.semantic.bindings import Scope, build_scopes, expression_scope
from scopeguard._compiler.semantic.graph import Graph
from scopeguard._compiler.syntax.index import Index
from scopeguard._compiler.syntax.source import Source, TextSpan
from scopeguard._compiler.syntax.statements import (
    COMPREHENSIONS,
    DEFINITIONS,
    FUNCTIONS,
    LOOPS,
    own_statements,
    suites,
)

Node = TypeVar("Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef

# `TemplateStr` is new in 3.14.
FORMATTED_STRINGS: tuple[type[ast.expr], ...] = tuple(
    getattr(ast, name) for name in ("JoinedStr", "TemplateStr") if hasattr(ast, name)
)


class Memory:
    """What `summaries` and `control` have worked out."""

    def __init__(self) -> None:
        self.graphs: dict[ast.AST, Graph] = {}
        self.answers: dict[tuple[object, ...], Any] = {}
        self.asking: list[tuple[object, ...]] = []
        # These called back into the outermost question before its answer was known.
        self.provisional: list[tuple[object, ...]] = []
        self.follow_ups = 0  # of the outermost question


class Project:
    """What is in sight beyond one module: here only the library, as for the import hook."""

    def __init__(self, library: Library | None = None) -> None:
        self.library = library or load()
        self.memory = Memory()

    def find(self, name: str, importer: "Module") -> "Module | None":
        """The project's module with this dotted name, which may be relative."""
        return None


class Module:
    def __init__(self, source: Source, project: Project | None = None) -> None:
        self.project = project or Project()
        self.source = source
        self.tree = source.parse()
        self._expression_scopes: dict[ast.AST, Scope] = {}
        self._homes: dict[ast.stmt, tuple[list[ast.stmt], int]] = {}

    @cached_property
    def index(self) -> Index:
        return Index(self.tree)

    @cached_property
    def scopes(self) -> dict[ast.AST, Scope]:
        """The scope of the tree and of each `def` and `class`. This needs no index."""
        return build_scopes(self.source, self.tree)

    @cached_property
    def imported_packages(self) -> frozenset[str]:
        """The top-level name of all that it imports, anywhere. This needs no index."""
        return frozenset().union(*(scope.packages for scope in self.scopes.values()))

    @cached_property
    def imported_names(self) -> frozenset[str]:
        """What its imports bind, and the modules that it takes `*` from. This needs no index."""
        scopes = self.scopes.values()
        bindings = (each for scope in scopes for many in scope.bindings.values() for each in many)
        stars = (star.module for scope in scopes for star in scope.star_imports)
        return frozenset(filter(None, (*(each.imported for each in bindings), *stars)))

    def may_name(self, *dotted: str) -> bool:
        """Whether it imports one of these members of a package, or the whole package."""
        return not self.imported_names.isdisjoint(
            each for name in dotted for each in (name, name.partition(".")[0])
        )

    def nodes(self, *kinds: type[Node]) -> list[Node]:
        """The nodes of exactly these types, which have positions: in source order, outer first."""
        found = [node for kind in set(kinds) for node in self.index.by_type.get(kind, ())]
        return sorted(found, key=_source_order)

    def parent(self, node: ast.AST) -> ast.AST:
        return self.index.parents[node]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        parents = self.index.parents
        while node in parents:
            node = parents[node]
            yield node

    def home(self, statement: ast.stmt) -> tuple[list[ast.stmt], int]:
        """The list that holds a statement, and its place there."""
        if statement not in self._homes:
            for suite in suites(self.parent(statement)):
                self._homes.update((each, (suite, place)) for place, each in enumerate(suite))
        return self._homes[statement]

    def scope_of(self, node: ast.AST) -> Scope:
        """The scope in which a node is evaluated: for a `def`, the one around it."""
        grandchild, child = node, node
        for parent in self.ancestors(node):
            if isinstance(child, ast.stmt):
                if isinstance(parent, DEFINITIONS):
                    return self.scopes[parent]
            elif isinstance(parent, ast.Lambda):
                if child is parent.body:
                    return self._scope_inside(parent)
            elif isinstance(parent, COMPREHENSIONS) and grandchild is not parent.generators[0].iter:
                return self._scope_inside(parent)
            grandchild, child = child, parent
        return self.scopes[self.tree]

    @cached_property
    def _looping(self) -> set[ast.stmt]:
        """The statements in the body of a loop of their own scope."""
        found: set[ast.stmt] = set()
        for loop in (each for kind in LOOPS for each in self.index.by_type.get(kind, ())):
            if loop not in found:  # or an outer loop has covered it
                found.update(own_statements(loop.body))
        return found

    def _scope_inside(self, node: ast.expr) -> Scope:
        if node not in self._expression_scopes:
            self._expression_scopes[node] = expression_scope(node, self.scope_of(node))
        return self._expression_scopes[node]

    def function_of(self, node: ast.AST) -> Function | None:
        """The function whose own code this is; None in a class, lambda or comprehension."""
        owner = self.scope_of(node).node
        return owner if isinstance(owner, FUNCTIONS) else None

    def qualified(self, expression: ast.expr) -> str | None:
        """`scopeguard.scoped`, `os.path.join` or `builtins.open`, where every binding agrees."""
        return markers.qualified(expression, self.scope_of(expression))

    def presumed(self, expression: ast.expr) -> str | None:
        """As `qualified`, if no later `import *` binds the name."""
        return markers.presumed(expression, self.scope_of(expression))

    def may_be(self, expression: ast.expr, dotted: str) -> bool:
        """Whether some binding makes the expression `dotted`, though others may not."""
        return dotted in markers.candidates(expression, self.scope_of(expression))

    def in_loop(self, node: ast.AST) -> bool:
        child = node
        for parent in self.ancestors(node):
            if isinstance(child, ast.stmt):
                return child in self._looping
            if isinstance(parent, (*DEFINITIONS, ast.Lambda)):
                break
            child = parent
        return False

    def in_formatted_string(self, node: ast.AST) -> bool:
        """No edit may go there: `f"{x=}"` prints its own source, and 3.11 misplaces the nodes."""
        return any(isinstance(parent, FORMATTED_STRINGS) for parent in self.ancestors(node))

    def location(self, place: ast.AST | TextSpan) -> Location:
        """Where a node or a span stands, as reports give it."""
        span = place if isinstance(place, TextSpan) else self.source.span(place)
        return self.source.location(span)


def _source_order(node: Any) -> tuple[int, int, int, int]:
    return node.lineno, node.col_offset, -node.end_lineno, -node.end_col_offset
