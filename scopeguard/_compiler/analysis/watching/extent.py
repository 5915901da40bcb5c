"""Which code is watched, and which must stay as written."""

import ast
from functools import cached_property
from itertools import accumulate

from scopeguard._compiler.analysis.watching.reading import Reading
from scopeguard._compiler.semantic.module import FORMATTED_STRINGS, Module
from scopeguard._compiler.semantic.namespaces import namespace_of
from scopeguard._compiler.syntax.statements import DEFINITIONS

MARKER = "scopeguard.guarded"
LOWERED_MARKER = "scopeguard.rt.watching"

_COMPILABLE = (*DEFINITIONS, ast.Lambda)
_TYPE_FIELDS = ("annotation", "returns", "bound", "default_value")


class Extent:
    def __init__(self, module: Module, *, everywhere: bool) -> None:
        self._module = module
        self.reading = Reading(module)
        self._everywhere = everywhere
        self.decorators = [
            (definition, decorator)
            for kind in DEFINITIONS
            for definition in module.index.by_type.get(kind, ())
            for decorator in definition.decorator_list
        ]
        self._marked = {
            definition
            for definition, decorator in self.decorators
            if module.qualified(decorator) in (MARKER, LOWERED_MARKER)
        }

    @property
    def is_empty(self) -> bool:
        return not (self._everywhere or self._marked)

    def covers(self, node: ast.AST) -> bool:
        return self._everywhere or not self._marked.isdisjoint(self._module.ancestors(node))

    def obstacle(self, node: ast.AST) -> str | None:
        """Why no call of the runtime may be put around this node."""
        home = self._module.scope_of(node).node
        if isinstance(home, ast.ClassDef) and (home.bases or home.keywords):
            return "a metaclass could see the runtime's name being looked up in the class body"
        child = node
        for parent in self._module.ancestors(node):
            if isinstance(parent, FORMATTED_STRINGS):
                return "it is inside an f-string"
            if _is_type_of(parent, child):
                return "it is inside an annotation"
            if parent in self._compiled:
                return "a JIT compiles this function"
            child = parent
        return None

    @cached_property
    def _compiled(self) -> set[ast.AST]:
        """The definitions and lambdas that are handed to a JIT, as decorator or as argument."""
        compiled: set[ast.AST] = {
            definition for definition, decorator in self.decorators if self._is_jit(decorator)
        }
        for call in self.reading.by_type.get(ast.Call, ()):
            for given in call.args[:1]:
                # Every binding counts, since `step = njit(step)` is one more.
                bindings = self._module.scope_of(call).lookup(getattr(given, "id", ""))
                values = [given, *(each.value or each.node for each in bindings)]
                functions = [each for each in values if isinstance(each, _COMPILABLE)]
                if functions and self._is_jit(call.func):
                    compiled.update(functions)
        return compiled

    def _is_jit(self, expression: ast.expr, hops: int = 4) -> bool:
        """Also through `fast = njit(cache=True)` and `partial(jit, ...)`."""
        reading = self.reading
        if isinstance(expression, ast.Call):
            is_partial = expression.args and reading.name(expression.func) == "functools.partial"
            return self._is_jit(expression.args[0] if is_partial else expression.func, hops)
        packages = accumulate(reading.name(expression).split(".")[:-1], "{}.{}".format)
        sources = namespace_of(self._module, expression).sources(expression) if hops else ()
        return (
            reading.library.has(f".{getattr(expression, 'id', '')}", "compiles")
            or reading.has(expression, "compiles")
            or any(reading.library.has(f"{each}.*", "compiles") for each in packages)
            or any(self._is_jit(value, hops - 1) for value, _ in sources)
        )


def _is_type_of(parent: ast.AST, child: ast.AST) -> bool:
    if type(parent).__name__ == "TypeAlias":  # new in 3.12
        return True
    return isinstance(child, ast.expr) and any(
        getattr(parent, field, None) is child for field in _TYPE_FIELDS
    )
