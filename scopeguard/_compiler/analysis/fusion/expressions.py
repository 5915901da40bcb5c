"""Which expressions a kernel can hold, and how much array work they may be."""

import ast
import sys
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.analysis.fusion.variables import Variables
from scopeguard._compiler.semantic.bindings import Binding
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import body_of

_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_NUMBERS = (bool, int, float, complex)
_METHODS = {"astype": 1, "clip": 2}  # with the number of their arguments
# The runtime calls these itself, on real numbers.
_ON_NUMBERS = frozenset(
    {f"builtins.{name}" for name in ("float", "int", "len", "max", "min", "round")}
    | {"numpy.float32", "numpy.float64"}
)
_NEVER_ARRAYS = frozenset({"builtins.int", "builtins.bool", "builtins.str"})  # `float` often is one


class Hindrance(NamedTuple):
    node: ast.expr
    reason: str
    advice: str = ""


class Expressions:
    """Of one function, or of the module."""

    def __init__(self, module: Module, variables: Variables) -> None:
        self._variables = variables
        self._namespace = body_of(module, variables.scope.node)
        self._library = self._namespace.library
        self._scalar_names: dict[str, bool] = {}
        self._scalars: dict[ast.expr, bool] = {}

    def is_operation(self, node: ast.AST) -> bool:
        """Whether it is elementwise, if its operands are arrays."""
        match node:
            case ast.BinOp(op=operator):
                return not isinstance(operator, ast.MatMult)
            case ast.UnaryOp(op=operator):
                return not isinstance(operator, ast.Not)
            case ast.Compare(ops=[operator]):
                return isinstance(operator, _ORDERINGS)
            case ast.Call(function, arguments, []):
                return self._is_method(node) or (bool(arguments) and self._is_ufunc(function))
        return False

    def is_array_operation(self, node: ast.expr) -> bool:
        return self.is_operation(node) and not self.is_scalar(node)

    def operands(self, operation: ast.expr) -> list[ast.expr]:
        if not isinstance(operation, ast.Call):
            return [each for each in ast.iter_child_nodes(operation) if isinstance(each, ast.expr)]
        if isinstance(operation.func, ast.Attribute) and self._is_method(operation):
            return [operation.func.value, *operation.args[: 2 * (operation.func.attr == "clip")]]
        return operation.args

    def work(self, node: ast.expr) -> int:
        """The number of operations that may be on arrays, down to the first that is none."""
        return 1 + sum(map(self.work, self.operands(node))) if self.is_array_operation(node) else 0

    def _is_method(self, call: ast.Call) -> bool:
        function = call.func
        is_method = isinstance(function, ast.Attribute) and not self._namespace.dotted(function)
        return is_method and _METHODS.get(getattr(function, "attr", "")) == len(call.args)

    def _is_ufunc(self, function: ast.expr) -> bool:
        """A package often passes NumPy's functions on, or takes them from an argument `xp`."""
        dotted = self._namespace.dotted(function)
        if dotted and dotted.partition(".")[0] in ("numpy", *sys.stdlib_module_names):
            return self._library.has(dotted, "elementwise")
        match function:
            case ast.Name(name):
                bindings = self._variables.scope.lookup(name)
                if bindings and all(each.kind == "definition" for each in bindings):
                    return False
            case ast.Attribute(ast.Name(owner), name) if owner != self._namespace.self_name:
                pass
            case _ if not dotted:
                return False
        last = dotted.rpartition(".")[2] if dotted else name
        return self._library.has(f"numpy.{last}", "elementwise")

    # What is certainly no array, or is not worth treating as one

    def is_scalar(self, node: ast.expr) -> bool:
        if node not in self._scalars:
            self._scalars[node] = self._is_scalar(node)
        return self._scalars[node]

    def _is_scalar(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant() | ast.JoinedStr() | ast.List() | ast.Tuple() | ast.Dict():
                return True
            case ast.Name(name):
                return self._is_scalar_name(name)
            case ast.Attribute(attr=name):
                known = self._namespace.dotted(node) or f"numpy.operand.{name}"
                return self._gives(known, "constant")
            case ast.Subscript(ast.Attribute(attr="shape")):
                return True
            case ast.Call() if self.wants_scalars(node):
                return True
        return self.is_operation(node) and all(map(self.is_scalar, self.operands(node)))

    def wants_scalars(self, call: ast.Call) -> bool:
        dotted = self._namespace.dotted(call.func) or ""
        is_conversion = dotted in ("builtins.float", "builtins.int", "builtins.len")
        return is_conversion or dotted == "builtins.range" or dotted.startswith("math.")

    def _gives(self, dotted: str, result: str) -> bool:
        return any(row.result == result for row in self._library.rows(dotted))

    def _is_scalar_name(self, name: str) -> bool:
        if name not in self._scalar_names:
            self._scalar_names[name] = False  # while its own bindings are looked at
            bindings = self._variables.scope.lookup(name)
            self._scalar_names[name] = bool(bindings) and all(map(self._binds_scalar, bindings))
        return self._scalar_names[name]

    def _binds_scalar(self, binding: Binding) -> bool:
        namespace = self._namespace.at(binding.scope)
        if binding.imported:
            return self._gives(binding.imported, "constant")
        if binding.annotation and namespace.dotted(binding.annotation) in _NEVER_ARRAYS:
            return True
        match binding.node:
            case ast.For(ast.Name(), ast.Call(function)):
                return namespace.dotted(function) == "builtins.range"
            case ast.Assign(value=ast.Attribute(attr="shape")):
                return True
            case ast.AugAssign(value=ast.Constant()):
                return True
        if binding.scope is not self._variables.scope:
            return isinstance(binding.value, ast.Constant) and binding.value.value is not None
        return binding.value is not None and self.is_scalar(binding.value)

    # What a kernel cannot hold

    def obstacle(self, node: ast.expr, statement: ast.stmt) -> Hindrance | None:
        return next(self._obstacles(node, statement), None)

    def _obstacles(self, node: ast.expr, statement: ast.stmt) -> Iterator[Hindrance]:
        parts: list[ast.expr] = []
        match node:
            case ast.Constant(value) if value is None or isinstance(value, _NUMBERS):
                pass
            case ast.Name(name) | ast.Attribute(attr=name) if name.startswith("__"):
                yield Hindrance(node, "has a name that Python may mangle")
            case ast.Name(name):
                if not self._variables.can_read_early(name, statement):
                    yield Hindrance(node, "may be unbound here", "give it a value on every path")
            case ast.Attribute(owner):
                parts = [owner]
            case ast.Subscript(owner, index):
                parts = [owner, *_index_parts(index)]
                if any(map(self._is_mask, parts[1:])):
                    yield Hindrance(node, "selects by a mask", _NAME_IT)
            case ast.Call(ast.Attribute(array, "astype"), [dtype], []):
                parts = [array] if isinstance(dtype, ast.Constant) else [array, dtype]
            case ast.Call(function, arguments, []) if self._can_call(node):
                parts = [function, *arguments]
            case ast.Call():
                yield Hindrance(node, "is not an elementwise call", _NAME_IT)
            case _ if self.is_operation(node):
                parts = self.operands(node)
            case _:
                yield Hindrance(node, "is not elementwise", _NAME_IT)
        for part in parts:
            yield from self._obstacles(part, statement)

    def _can_call(self, call: ast.Call) -> bool:
        dotted = self._namespace.dotted(call.func) or ""
        return self.is_operation(call) or dotted in _ON_NUMBERS or dotted.startswith("math.")

    def _is_mask(self, index: ast.expr) -> bool:
        values: list[ast.expr | None] = [index]
        if isinstance(index, ast.Name):
            values = [binding.value for binding in self._variables.scope.lookup(index.id)]
        return any(
            isinstance(value, ast.Compare)
            or isinstance(getattr(value, "op", None), ast.Invert | ast.BitAnd | ast.BitOr)
            for value in values
        )


_NAME_IT = "give its value a name in a statement of its own"


def _index_parts(index: ast.expr) -> Iterator[ast.expr]:
    """Without the constants, since an index may also be a string or `...`."""
    for item in index.elts if isinstance(index, ast.Tuple) else [index]:
        parts = (item.lower, item.upper, item.step) if isinstance(item, ast.Slice) else (item,)
        yield from (part for part in parts if part and not isinstance(part, ast.Constant))


def is_slice(node: ast.expr) -> bool:
    """Whether it is a subscript that, on an array, gives a view with at least one axis."""
    if not isinstance(node, ast.Subscript):
        return False
    items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return any(isinstance(item, ast.Slice) or getattr(item, "value", 0) is ... for item in items)
