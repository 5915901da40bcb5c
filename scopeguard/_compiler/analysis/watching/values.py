"""What the assignments in a module say about the value of a name or an attribute."""

import ast
from collections import defaultdict
from functools import cached_property

from scopeguard._compiler.analysis.watching.spelling import (
    called_name,
    is_scalar,
    is_scalar_type,
    last_name,
)
from scopeguard._compiler.semantic.bindings import Binding
from scopeguard._compiler.semantic.module import Module

Evidence = tuple[ast.expr | None, ast.expr | None]  # a value and an annotation


class Values:
    def __init__(self, module: Module) -> None:
        self._module = module

    def is_scalar(self, target: ast.expr) -> bool:
        return any(
            is_scalar(value) or is_scalar_type(annotation)
            for value, annotation in self._evidence(target)
        )

    def is_list(self, target: ast.expr) -> bool:
        if isinstance(target, ast.Attribute) and last_name(target.value) != "self":
            return False
        evidence = self._evidence(target)
        return bool(evidence) and all(_makes_list(value) for value, _ in evidence)

    def is_integer(self, index: ast.expr) -> bool:
        """Or at least no slice, since those have no arithmetic."""
        if isinstance(index, (ast.Constant, ast.UnaryOp, ast.BinOp)):
            return not isinstance(getattr(index, "value", None), str)
        bindings = self._bindings(index)
        return bool(bindings) and all(_counts(each.node, index) for each in bindings)

    def is_own_key(self, target: ast.Subscript) -> bool:
        """Is this the `d[k]` of `for k in d` or `for k, v in d.items()`? That key is present."""
        keys, containers = self._bindings(target.slice), self._bindings(target.value)
        if len(keys) != 1 or len(containers) != 1 or not isinstance(loop := keys[0].node, ast.For):
            return False
        key, container = loop.target, _without_watch(loop.iter)
        match key, container:
            case ast.Tuple(elts=[first, _]), ast.Call(
                func=ast.Attribute(value=owner, attr="items")
            ):
                key, container = first, owner
        inside = loop.lineno <= target.lineno <= (loop.body[-1].end_lineno or 0)
        return inside and _same_name(key, target.slice) and _same_name(container, target.value)

    def _bindings(self, name: ast.expr) -> list[Binding]:
        return self._module.scope_of(name).lookup(name.id) if isinstance(name, ast.Name) else []

    def _evidence(self, target: ast.expr) -> list[Evidence]:
        if isinstance(target, ast.Attribute):
            return self._attributes.get(target.attr, [])
        bindings = self._bindings(target)
        return [(b.value, b.annotation) for b in bindings if not isinstance(b.node, ast.AugAssign)]

    @cached_property
    def _attributes(self) -> dict[str | None, list[Evidence]]:
        """By name, whatever the object. A class's variables count too."""
        module = self._module
        found: defaultdict[str | None, list[Evidence]] = defaultdict(list)
        for kind in (ast.Assign, ast.AnnAssign):
            for each in module.index.by_type.get(kind, ()):
                in_class = isinstance(module.parent(each), ast.ClassDef)
                for target in getattr(each, "targets", None) or (each.target,):
                    if in_class or isinstance(target, ast.Attribute):
                        evidence = (each.value, getattr(each, "annotation", None))
                        found[last_name(target)].append(evidence)
        return found


def _makes_list(value: ast.expr | None) -> bool:
    # An annotation is not enough: a deque that is passed for a list should still get its line.
    return isinstance(value, (ast.List, ast.ListComp)) or (
        value is not None and called_name(value) in ("list", "sorted")
    )


def _counts(statement: ast.AST, index: ast.expr) -> bool:
    """Does this statement bind the name to the count of a `range` or an `enumerate`?"""
    if not isinstance(statement, ast.For):
        return False
    counter = called_name(_without_watch(statement.iter))
    if counter == "enumerate" and isinstance(statement.target, ast.Tuple):
        return any(_same_name(first, index) for first in statement.target.elts[:1])
    return counter == "range"


def _without_watch(iterable: ast.expr) -> ast.expr:
    if isinstance(iterable, ast.Call) and called_name(iterable) == "watched" and iterable.args:
        return iterable.args[0]
    return iterable


def _same_name(one: ast.expr, other: ast.expr) -> bool:
    return isinstance(one, ast.Name) and isinstance(other, ast.Name) and one.id == other.id
