"""Which expressions a constructor call or an annotation shows to be lock-counted containers.

This is evidence, not proof: one binding is enough, and attributes and methods are matched by
their names alone. A guard confirms the type when it runs.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from scopeguard._compiler.semantic import markers
from scopeguard._compiler.semantic.bindings import Binding, Scope
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.syntax.statements import FUNCTIONS

_CLASSES = {f"scopeguard.{name}": name for name in ("LockedList", "LockedDict", "LockedSet")}
_VIEWS = ("keys", "values", "items")
_PASS_THROUGH = ("builtins.enumerate", "builtins.reversed")
_UNIONS = ("Optional", "Union")
_QUALIFIERS = ("Annotated", "ClassVar", "Final")


class Shape(NamedTuple):
    """What is known of a value: its lock-counted class, if any, and that of what it holds."""

    kind: str | None
    shown_by: str
    element: "Shape | None" = None  # for a mapping, its values


class Shapes:
    def __init__(self, module: Module) -> None:
        self._module = module
        # An entry is None while it is being worked out, which ends a cycle of definitions.
        self._of_names: dict[tuple[Scope, str], Shape | None] = {}
        self._of_types: dict[tuple[Scope, str], Shape | None] = {}
        self._of_attributes: dict[str, Shape | None] = {}

    def of(self, value: ast.expr) -> Shape | None:
        if isinstance(value, ast.Name):
            return self._of_name(value.id, self._module.scope_of(value))
        if isinstance(value, ast.Attribute):
            return self._of_attribute(value.attr)
        if isinstance(value, ast.Call):
            return self._of_call(value)
        if isinstance(value, ast.Subscript) and not isinstance(value.slice, ast.Slice):
            return _element(self.of(value.value))
        if isinstance(value, (ast.NamedExpr, ast.Await)):
            return self.of(value.value)
        if isinstance(value, ast.IfExp):
            return _first(map(self.of, (value.body, value.orelse)))
        if isinstance(value, ast.BoolOp):
            return _first(map(self.of, value.values))
        return None

    def _of_name(self, name: str, scope: Scope) -> Shape | None:
        key = (scope.owner(name), name)
        if key not in self._of_names:
            self._of_names[key] = None
            self._of_names[key] = _first(self._bound(name, each) for each in scope.lookup(name))
        return self._of_names[key]

    def _bound(self, name: str, binding: Binding) -> Shape | None:
        node = binding.node
        if isinstance(node, ast.For):
            return self._of_loop_variable(name, node)
        if isinstance(node, ast.With):
            held = (item.context_expr for item in node.items if _is_name(item.optional_vars, name))
            return _first(map(self.of, held))
        if isinstance(node, ast.Assign) and binding.value is None:
            values = (value for target, value in _assigned(node) if _is_name(target, name))
            return _first(map(self.of, values))
        return self._declared(binding.annotation, binding.value)

    def _of_loop_variable(self, name: str, loop: ast.For) -> Shape | None:
        target = loop.target.elts[-1:] if isinstance(loop.target, ast.Tuple) else [loop.target]
        if not target or not _is_name(target[0], name):
            return None
        iterable = loop.iter
        match iterable:
            case ast.Call(func, [inner, *_]) if self._module.qualified(func) in _PASS_THROUGH:
                iterable = inner
        return _element(self.of(iterable))

    def _declared(self, annotation: ast.expr | None, value: ast.expr | None) -> Shape | None:
        if annotation and (shape := self._of_type(annotation, self._module.scope_of(annotation))):
            return shape
        return self.of(value) if value else None

    def _of_attribute(self, name: str) -> Shape | None:
        if name not in self._of_attributes:
            self._of_attributes[name] = None
            self._of_attributes[name] = _first(
                self._declared(*declaration) for declaration in self._attributes.get(name, ())
            )
        return self._of_attributes[name]

    @cached_property
    def _attributes(self) -> dict[str, list[tuple[ast.expr | None, ast.expr | None]]]:
        """Each annotation and value that the module gives to an attribute, by its name."""
        found: dict[str, list[tuple[ast.expr | None, ast.expr | None]]] = defaultdict(list)
        for name, binding in self._class_members():
            if isinstance(binding.node, FUNCTIONS):  # a property, if it is read and not called
                found[name].append((binding.node.returns, None))
            else:
                found[name].append((binding.annotation, binding.value))
        for assignment in self._module.nodes(ast.Assign):
            for target, value in _assigned(assignment):
                if isinstance(target, ast.Attribute):
                    found[target.attr].append((None, value))
        for statement in self._module.nodes(ast.AnnAssign):
            if isinstance(statement.target, ast.Attribute):
                found[statement.target.attr].append((statement.annotation, statement.value))
        return found

    def _class_members(self) -> Iterator[tuple[str, Binding]]:
        for scope in self._module.scopes.values():
            if scope.is_class:
                for name, bindings in scope.bindings.items():
                    yield from ((name, binding) for binding in bindings)

    @cached_property
    def _methods(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = defaultdict(list)
        for name, binding in self._class_members():
            if isinstance(binding.node, FUNCTIONS):
                found[name].append(binding.node)
        return found

    def _of_call(self, call: ast.Call) -> Shape | None:
        callee, scope = call.func, self._module.scope_of(call)
        if isinstance(callee, ast.Attribute) and callee.attr == "fromkeys":
            callee = callee.value
        if (constructed := self._of_type(callee, scope)) and constructed.kind:
            return constructed._replace(shown_by="a constructor call")
        if self._module.qualified(callee) == "scopeguard.locked" and call.args:
            return self.of(call.args[0])
        if isinstance(callee, ast.Name):
            return self._returned_by(binding.node for binding in scope.lookup(callee.id))
        if not isinstance(callee, ast.Attribute):
            return None
        if callee.attr in (*_VIEWS, "copy") and (receiver := self.of(callee.value)):
            return receiver
        return self._returned_by(self._methods.get(callee.attr, ()))

    def _returned_by(self, definitions: Iterable[ast.AST]) -> Shape | None:
        functions = (node for node in definitions if isinstance(node, FUNCTIONS))
        return _first(self._declared(function.returns, None) for function in functions)

    def _of_type(self, annotation: ast.expr, scope: Scope) -> Shape | None:
        """The shape of an instance. The nodes may come from a string, hence the explicit scope."""
        if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
            quoted = _parse_quoted(annotation.value)
            return self._of_type(quoted, scope) if quoted else None
        if isinstance(annotation, ast.BinOp):
            return self._of_any_type((annotation.left, annotation.right), scope)
        if isinstance(annotation, ast.Subscript):
            return self._of_generic(annotation, scope)
        for dotted in _CLASSES.keys() & markers.candidates(annotation, scope):
            return Shape(_CLASSES[dotted], "an annotation")
        if isinstance(annotation, ast.Name):
            return self._of_local_type(annotation.id, scope)
        return None

    def _of_any_type(self, annotations: Iterable[ast.expr], scope: Scope) -> Shape | None:
        return _first(self._of_type(each, scope) for each in annotations)

    def _of_generic(self, annotation: ast.Subscript, scope: Scope) -> Shape | None:
        index = annotation.slice
        arguments = index.elts if isinstance(index, ast.Tuple) else [index]
        name = (markers.qualified(annotation.value, scope) or "").rpartition(".")[2]
        if name in _UNIONS:
            return self._of_any_type(arguments, scope)
        if name in _QUALIFIERS:
            return self._of_any_type(arguments[:1], scope)
        outer = self._of_type(annotation.value, scope)
        element = self._of_any_type(reversed(arguments), scope)
        return Shape(outer and outer.kind, "an annotation", element) if element else outer

    def _of_local_type(self, name: str, scope: Scope) -> Shape | None:
        """An alias or a subclass that this module defines."""
        key = (scope.owner(name), name)
        if key not in self._of_types:
            self._of_types[key] = None
            self._of_types[key] = _first(
                self._of_any_type(_defining_types(binding), binding.scope)
                for binding in scope.lookup(name)
            )
        return self._of_types[key]


def _defining_types(binding: Binding) -> list[ast.expr]:
    if isinstance(binding.node, ast.ClassDef):
        return binding.node.bases
    if type(binding.node).__name__ == "TypeAlias":  # new in 3.12
        return [vars(binding.node)["value"]]
    return [binding.value] if isinstance(binding.value, (ast.Name, ast.Subscript)) else []


def _assigned(assignment: ast.Assign) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target with its value, also in `a, b = x, y`."""
    value = assignment.value
    for target in assignment.targets:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            yield from zip(target.elts, value.elts, strict=False)
        else:
            yield target, value


def _parse_quoted(annotation: str) -> ast.expr | None:
    try:
        return ast.parse(annotation.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return None


def _is_name(target: ast.expr | None, name: str) -> bool:
    return isinstance(target, ast.Name) and target.id == name


def _element(shape: Shape | None) -> Shape | None:
    return shape and shape.element


def _first(shapes: Iterable[Shape | None]) -> Shape | None:
    return next(filter(None, shapes), None)
