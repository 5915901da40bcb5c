"""Which code is watched, and which must stay as written."""

import ast
from functools import cached_property

from scopeguard._compiler.analysis.watching.spelling import last_name
from scopeguard._compiler.semantic.module import FORMATTED_STRINGS, Module
from scopeguard._compiler.syntax.statements import DEFINITIONS

MARKER = "scopeguard.guarded"
LOWERED_MARKER = "scopeguard.rt.watching"

# These compile a function's bytecode or source, and cannot follow a call into our runtime.
_JIT_NAMES = frozenset(
    {"jit", "njit", "pjit", "jitclass", "cfunc", "guvectorize", "register_jitable", "rawkernel"}
)
_JIT_PACKAGES = frozenset({"numba", "triton", "taichi", "warp", "cython", "cupyx"})
_JIT_PREFIXES = ("torch.jit.", "torch.compile", "tensorflow.function", "jax.pmap")
_JIT_WORDS = ("jit", "torch", "tensorflow", "jax", *_JIT_PACKAGES)
_TYPE_FIELDS = ("annotation", "returns", "bound", "default_value")


class Extent:
    def __init__(self, module: Module, *, everywhere: bool) -> None:
        self._module = module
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
            if isinstance(parent, ast.FunctionDef) and parent.name == "__del__":
                return "`__del__` can run at exit, after the module's globals are gone"
            child = parent
        return None

    @cached_property
    def _compiled(self) -> set[ast.AST]:
        """The definitions and lambdas that are handed to a JIT, as decorator or as argument."""
        module = self._module
        compiled: set[ast.AST] = {
            definition for definition, decorator in self.decorators if self._is_jit(decorator)
        }
        if not any(word in module.source.text for word in _JIT_WORDS):
            return compiled
        for call in module.index.by_type.get(ast.Call, ()):
            if call.args and self._is_jit(call.func):
                compiled.update(self._functions_named(call.args[0]))
        return compiled

    def _functions_named(self, argument: ast.expr) -> list[ast.AST]:
        if not isinstance(argument, ast.Name):
            return [argument]
        bindings = self._module.scope_of(argument).lookup(argument.id)
        return [each.node for each in bindings if each.kind in ("definition", "assignment")]

    def _is_jit(self, expression: ast.expr, hops: int = 4) -> bool:
        if isinstance(expression, ast.Call):
            if last_name(expression.func) == "partial" and expression.args:
                return self._is_jit(expression.args[0], hops)
            return self._is_jit(expression.func, hops)
        if last_name(expression) in _JIT_NAMES:
            return True
        if dotted := self._module.qualified(expression):
            return (
                dotted.partition(".")[0] in _JIT_PACKAGES
                or dotted.rpartition(".")[2] in _JIT_NAMES
                or dotted.startswith(_JIT_PREFIXES)
            )
        if isinstance(expression, ast.Name) and hops:  # as in `fast = njit(cache=True)`
            bindings = self._module.scope_of(expression).lookup(expression.id)
            return any(each.value and self._is_jit(each.value, hops - 1) for each in bindings)
        return False


def _is_type_of(parent: ast.AST, child: ast.AST) -> bool:
    if type(parent).__name__ == "TypeAlias":  # new in 3.12
        return True
    return isinstance(child, ast.expr) and any(
        getattr(parent, field, None) is child for field in _TYPE_FIELDS
    )
