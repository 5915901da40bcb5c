"""The shared resolver and library, asked so that an earlier rewrite's marks make no difference."""

import ast

from scopeguard._compiler.library import Role, Row
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import namespace_of
from scopeguard._compiler.syntax.expressions import DISPLAYS


class Reading:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.by_type = module.index.by_type
        self.library = module.project.library
        self._is_rewritten = "scopeguard" in module.imported_packages
        self._stars = [star.module for star in module.scopes[module.tree].star_imports]
        self._names: dict[ast.AST, str] = {}

    def is_mark(self, node: ast.AST) -> bool:
        is_call = self._is_rewritten and isinstance(node, ast.Call) and bool(node.args)
        return is_call and self.library.has(self.module.qualified(vars(node)["func"]), "watch_mark")

    def bare(self, node: ast.expr) -> ast.expr:
        """The expression inside any marks."""
        while isinstance(node, ast.Call) and self.is_mark(node):
            node = node.args[-1]
        return node

    def in_context(self, node: ast.AST) -> tuple[ast.AST, ast.AST]:
        """The expression with any marks around it, and the parent of that."""
        while self.is_mark(parent := self.module.parent(node)) and vars(parent)["args"][-1] is node:
            node = parent
        return node, parent

    def path(self, node: ast.expr) -> tuple[object, ...]:
        """A key that is equal for all mentions of one variable, or of one chain of attributes."""
        if isinstance(node := self.bare(node), ast.Attribute):
            return (*self.path(node.value), node.attr)
        if isinstance(node, ast.Name):
            return (self.module.scope_of(node).owner(node.id), node.id)
        return (node,)

    def name(self, node: ast.expr) -> str:
        """Its dotted name, or nothing. An `import *` is taken to give what the library lists."""
        if node not in self._names:
            home = namespace_of(self.module, bare := self.bare(node))
            found = home.dotted(bare)
            if not found and isinstance(bare, ast.Name) and not home.scope.lookup(bare.id):
                starred = (f"{star}.{bare.id}" for star in self._stars)
                found = next(filter(self.library.rows, starred), None)
            self._names[node] = found or ""
        return self._names[node]

    def rows(self, callee: ast.expr) -> tuple[Row, ...]:
        """The rows about this function or method, and then those about all of its name."""
        name = self.name(callee)
        last = getattr(callee, "attr", None) or name.rpartition(".")[2]
        return (*self.library.rows(name), *self.library.rows(f".{last}"))

    def has(self, callee: ast.expr, *roles: Role) -> bool:
        return any(not row.roles.isdisjoint(roles) for row in self.rows(callee))

    def is_method(self, node: ast.AST, role: Role) -> bool:
        """Whether it is an attribute, and methods of its name usually have this role."""
        return isinstance(node, ast.Attribute) and self.library.has(f".{node.attr}", role)

    def is_new_list(self, node: ast.expr | None) -> bool:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            return isinstance(node.left, ast.List)
        if isinstance(node, ast.Call):
            return self.has(node.func, "makes_list")
        return isinstance(node, (ast.List, ast.ListComp))

    def is_new_container(self, node: ast.expr | None) -> bool:
        is_made = isinstance(node, ast.Call) and self.has(node.func, "container_class")
        return is_made or isinstance(node, DISPLAYS) or self.is_new_list(node)

    def stepped_through(self, iterable: ast.expr) -> list[ast.expr]:
        """What a loop really runs over: `a` and `b`, for `enumerate(zip(a, b.items()))`."""
        match self.bare(iterable):
            case ast.Call(ast.Attribute(owner) as view, []) if self.has(view, "steps_through"):
                return [self.bare(owner)]
            case ast.Call(ast.Name() as function, [_, *_] as operands):
                if self.has(function, "steps_through"):
                    return [each for operand in operands for each in self.stepped_through(operand)]
        return [self.bare(iterable)]
