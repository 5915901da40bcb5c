"""Names for generated code that cannot collide with the user's."""

import ast
from collections import Counter, defaultdict
from functools import cached_property

from scopeguard._compiler.analysis.variables import why_no_temporaries
from scopeguard._compiler.semantic.module import Module

PREFIX = "_sg"
RUNTIME = "scopeguard.rt"
_TYPE_PARAMETER = getattr(ast, "type_param", ())  # new in 3.12


class Names:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._counts: Counter[tuple[ast.AST, str]] = Counter()
        self._given: set[tuple[ast.AST, str]] = set()
        self.value_holders: defaultdict[ast.AST, list[str]] = defaultdict(list)  # by function

    @cached_property
    def _taken(self) -> set[str]:
        """The user's names that begin like ours. A comment or a string takes none."""
        by_type = self._module.index.by_type
        names = {name for scope in self._module.scopes.values() for name in scope.bindings}
        names.update(node.id for node in by_type.get(ast.Name, ()))
        names.update(node.arg for node in by_type.get(ast.arg, ()))
        names.update(name for node in by_type.get(ast.Global, ()) for name in node.names)
        for kind, nodes in by_type.items():
            if issubclass(kind, _TYPE_PARAMETER):
                names.update(node.name for node in nodes)
        return {name for name in names if name.startswith(PREFIX)}

    @cached_property
    def runtime(self) -> str:
        """The name of `scopeguard.rt`: an earlier rewrite's, unless something else binds it."""
        for name in sorted(self._taken):
            scopes = self._module.scopes.values()
            bindings = [binding for scope in scopes for binding in scope.bindings.get(name, ())]
            if {binding.imported for binding in bindings} == {RUNTIME} and self._only_read(name):
                return name
        return self._unused(PREFIX, self._module.tree)

    def _only_read(self, name: str) -> bool:
        """Whether no lambda or comprehension binds it either."""
        by_type = self._module.index.by_type
        return not any(node.arg == name for node in by_type.get(ast.arg, ())) and all(
            isinstance(node.ctx, ast.Load) for node in by_type.get(ast.Name, ()) if node.id == name
        )

    def is_generated(self, node: ast.AST) -> bool:
        """Whether this is a temporary that `scopeguard rewrite` left here, or its method's call.

        Only its name is left to tell by, once the output has been saved.
        """
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            node = node.func.value
        is_temporary = isinstance(node, ast.Name) and node.id.startswith(f"{PREFIX}_")
        return is_temporary and self.runtime in self._taken

    def fresh(self, hint: str, near: ast.AST, *, holds_value: bool = False) -> str:
        home = self._home(near)
        name = self._unused(f"{PREFIX}_{hint}", home)
        if holds_value:
            self.value_holders[home].append(name)
        return name

    def _unused(self, stem: str, home: ast.AST) -> str:
        while True:
            self._counts[home, stem] += 1
            count = self._counts[home, stem]
            name = stem if count == 1 else f"{stem}{count}"
            if name not in self._taken and (home, name) not in self._given:
                self._given.add((home, name))
                return name

    def _home(self, node: ast.AST) -> ast.AST:
        """The scope that gets the temporaries for a node: for a `def`, its own."""
        return node if node in self._module.scopes else self._module.scope_of(node).node

    def why_no_temporaries(self, near: ast.AST) -> str | None:
        return why_no_temporaries(self._module, self._home(near))
