"""Changes that no loop can be running under, which therefore cost nothing."""

import ast
from collections import defaultdict
from functools import cached_property

from scopeguard._compiler.analysis.watching.spelling import (
    CHANGE_MARKS,
    called_name,
    is_empty_container,
    is_new_container,
    last_name,
)
from scopeguard._compiler.semantic.bindings import Binding, Scope
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.statements import COMPREHENSIONS, FUNCTIONS, LOOPS

Position = tuple[int, int]
_NEVER = (1 << 62, 0)
_EXPOSING_METHODS = frozenset({"keys", "values", "items", "__iter__", "__reversed__"})
_BRIEF_READERS = frozenset({"len", "sorted", "heappush", "heappop", "heapify", *CHANGE_MARKS})


class Privacy:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._exposures: dict[tuple[Scope, str], Position] = {}

    def is_unseen(self, container: ast.expr) -> bool:
        """Is this a container that was made here, and has been shown to no other code yet?"""
        if is_new_container(container):
            return True
        if isinstance(container, ast.Subscript):  # as in `groups[key].append(x)`
            return self._is_first_use(container.value)
        if isinstance(container, ast.Name) and self._is_private_local(container):
            return True
        return self._is_first_use(container)

    def _is_private_local(self, name: ast.Name) -> bool:
        scope = self._module.scope_of(name).owner(name.id)
        if not isinstance(scope.node, FUNCTIONS):
            return False
        if (scope, name.id) not in self._exposures:
            self._exposures[scope, name.id] = self._first_exposure(scope, name.id)
        last: ast.AST = name
        for parent in self._module.ancestors(name):
            if parent is scope.node:
                break
            if isinstance(parent, (*FUNCTIONS, ast.Lambda, ast.GeneratorExp)):
                return False  # it may run at any later time
            if isinstance(parent, (*LOOPS, *COMPREHENSIONS)) or not isinstance(last, ast.stmt):
                last = parent
        return _end(last) <= self._exposures[scope, name.id]

    def _first_exposure(self, scope: Scope, name: str) -> Position:
        first, last = _start(scope.node), _end(scope.node)
        if not all(map(_binds_new_container, scope.bindings[name])):
            return first
        uses = (use for use in self._uses[name] if first <= _start(use) < last)
        return next((_start(use) for use in uses if self._exposes(use)), _NEVER)

    def _exposes(self, use: ast.expr) -> bool:
        """Could this use begin a loop over the container, or pass it to code that does?"""
        parent = self._module.parent(use)
        if not isinstance(use, ast.Name) or not isinstance(use.ctx, ast.Load):
            return False
        if isinstance(parent, ast.Attribute):
            return parent.attr in _EXPOSING_METHODS
        if isinstance(parent, ast.Call):
            return called_name(parent) not in _BRIEF_READERS
        if isinstance(parent, ast.Return):  # that ends the function, unless it is an inner one
            scope = self._module.scope_of(use)
            return scope.owner(use.id) is not scope
        if isinstance(parent, ast.Subscript):
            return parent.value is not use
        return not isinstance(parent, (ast.Compare, ast.UnaryOp, ast.If, ast.While))

    def _is_first_use(self, container: ast.expr) -> bool:
        """Is this the use from which mypy infers the item type of `x = []`? It must stay bare."""
        module = self._module
        uses = self._uses.get(last_name(container) or "")
        place = self._places.get(container)
        if not uses or not place:
            return False
        target = uses[place - 1]
        assignment = module.parent(target)
        if not isinstance(assignment, ast.Assign) or not is_empty_container(assignment.value):
            return False
        if module.source.segment(target) != module.source.segment(container):
            return False
        suite, _ = module.home(assignment)
        for parent in module.ancestors(container):
            if isinstance(parent, (*FUNCTIONS, ast.Lambda)):
                break
            if isinstance(parent, ast.stmt) and module.home(parent)[0] is suite:
                return True
        return False

    @cached_property
    def _uses(self) -> dict[str, list[ast.expr]]:
        """In source order, the occurrences of each name or attribute that gets a new container."""
        by_type = self._module.index.by_type
        uses: defaultdict[str, list[ast.expr]] = defaultdict(list)
        wanted = {
            last_name(target)
            for kind in (ast.Assign, ast.AnnAssign)
            for assignment in by_type.get(kind, ())
            if is_new_container(assignment.value)
            for target in getattr(assignment, "targets", None) or (assignment.target,)
        }
        found = [name for name in by_type.get(ast.Name, ()) if name.id in wanted]
        found += [each for each in by_type.get(ast.Attribute, ()) if each.attr in wanted]
        for use in sorted(found, key=_start):
            uses[last_name(use) or ""].append(use)
        return uses

    @cached_property
    def _places(self) -> dict[ast.expr, int]:
        return {use: place for uses in self._uses.values() for place, use in enumerate(uses)}


def _binds_new_container(binding: Binding) -> bool:
    node = binding.node
    alone = isinstance(node, ast.AnnAssign) or (
        isinstance(node, ast.Assign) and len(node.targets) == 1
    )
    return isinstance(node, ast.AugAssign) or (alone and is_new_container(binding.value))


def _start(node: ast.AST) -> Position:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _end(node: ast.AST) -> Position:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)
