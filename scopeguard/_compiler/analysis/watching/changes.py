"""The operations that could add to, remove from or reorder a container."""

import ast
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from scopeguard._compiler.analysis.watching.privacy import Privacy
from scopeguard._compiler.analysis.watching.spelling import (
    CHANGE_MARKS,
    called_name,
    is_scalar,
    last_name,
)
from scopeguard._compiler.analysis.watching.values import Values
from scopeguard._compiler.semantic.bindings import parameters
from scopeguard._compiler.semantic.module import Module

_METHODS = frozenset(
    """
    append appendleft extend extendleft insert remove pop popleft popitem clear sort reverse
    rotate add discard update setdefault difference_update intersection_update
    symmetric_difference_update move_to_end subtract
    __setitem__ __delitem__ __iadd__ __isub__ __imul__ __iand__ __ior__ __ixor__
    """.split()  # noqa: SIM905
)
# Of heapq, bisect, random and operator. Each changes its first argument.
_FUNCTIONS = frozenset(
    """
    heapify heappush heappop heapreplace heappushpop
    heapify_max heappush_max heappop_max heapreplace_max heappushpop_max
    insort insort_left insort_right shuffle setitem delitem iadd iconcat isub imul iand ior ixor
    """.split()  # noqa: SIM905
)
_CALLABLES = _METHODS | _FUNCTIONS
_CLASSES = frozenset({"list", "dict", "set", "deque", "OrderedDict", "defaultdict"})
_OPERATORS = {
    ast.Add: "+=",
    ast.Sub: "-=",
    ast.Mult: "*=",
    ast.BitAnd: "&=",
    ast.BitOr: "|=",
    ast.BitXor: "^=",
}


class Role(Enum):
    """The part that an expression plays in a change."""

    CONTAINER = auto()  # a.remove(x), a[k] = v, del a[k]
    INDEXED = auto()  # a[i] = v, where i is evidently an integer
    METHOD = auto()  # alias(x), super().remove(x)
    ARGUMENT = auto()  # heappush(a, x)
    OPERAND = auto()  # the b of a -= b
    OWNER = auto()  # the x of x.a -= b and x[k] -= b


class Change(NamedTuple):
    role: Role
    node: ast.expr
    operator: str = ""
    variable: ast.Name | None = None  # that an operand is applied to


def find_changes(module: Module) -> Iterator[Change]:
    return _Finder(module).changes()


class _Finder:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._by_type = module.index.by_type
        self._privacy = Privacy(module)
        self._values = Values(module)
        self._method_aliases: set[str | None] = set()
        self._function_names: set[str | None] = set(_FUNCTIONS)
        self._passes_methods = False
        self._note_aliases()

    def changes(self) -> Iterator[Change]:
        for call in self._by_type.get(ast.Call, ()):
            yield from self._in_call(call)
        for statement in self._by_type.get(ast.AugAssign, ()):
            yield from self._in_augmented_assignment(statement)
        for subscript in self._by_type.get(ast.Subscript, ()):
            if not isinstance(subscript.ctx, ast.Load) and not self._is_augmented(subscript):
                yield from self._in_subscript(subscript)

    def _in_call(self, call: ast.Call) -> Iterator[Change]:
        function = call.func
        name = last_name(function)
        if isinstance(function, ast.Attribute) and name in _METHODS:
            receiver = function.value
            if called_name(receiver) == "super" or self._is_container_class(receiver):
                yield Change(Role.METHOD, function)
            elif name in ("append", "extend") and self._values.is_list(receiver):
                return  # growing at the end harms no loop over a list
            elif self._may_be_watched(receiver):
                yield Change(Role.CONTAINER, receiver)
        elif name in self._function_names:
            if call.args and self._may_be_watched(call.args[0]):
                yield Change(Role.ARGUMENT, call.args[0])
        elif (
            (name in self._method_aliases and name)
            or (name is None and called_name(function) == "getattr")
            or (self._passes_methods and isinstance(function, ast.Subscript))
            or (self._passes_methods and self._is_callback(function))
        ):
            yield Change(Role.METHOD, function)

    def _in_subscript(self, target: ast.Subscript) -> Iterator[Change]:
        if _is_array_index(target.slice) or not self._may_be_watched(target.value):
            return
        if isinstance(target.ctx, ast.Del):
            yield Change(Role.CONTAINER, target.value)
        elif self._values.is_integer(target.slice):
            yield Change(Role.INDEXED, target.value)
        elif not self._values.is_own_key(target):
            yield Change(Role.CONTAINER, target.value)

    def _in_augmented_assignment(self, statement: ast.AugAssign) -> Iterator[Change]:
        target = statement.target
        operator = _OPERATORS.get(type(statement.op), "")
        in_place = operator and self._may_change_in_place(statement)
        if isinstance(target, ast.Name):
            if in_place and self._may_be_watched(target):
                yield Change(Role.OPERAND, statement.value, operator, target)
        elif isinstance(target, ast.Attribute):
            if in_place and self._may_be_watched(target):
                yield Change(Role.OWNER, target.value, operator)
        elif in_place and not isinstance(target.slice, ast.Slice):
            if not _is_array_index(target.slice) and self._may_be_watched(target):
                yield Change(Role.OWNER, target.value, operator)
        else:
            yield from self._in_subscript(target)

    def _may_change_in_place(self, statement: ast.AugAssign) -> bool:
        """Arithmetic is the commonest thing in a hot loop, so this asks for some evidence."""
        text = self._module.source.text
        if isinstance(statement.op, ast.Mult):
            possible = "deque" in text  # a list only grows at its end
        elif isinstance(statement.op, ast.Add):
            sequence = isinstance(statement.value, (ast.List, ast.ListComp, ast.Tuple))
            possible = sequence or "deque" in text or "Counter" in text
            possible = possible and not is_scalar(statement.value)
        else:
            possible = not is_scalar(statement.value)
        return possible and not self._values.is_scalar(statement.target)

    def _may_be_watched(self, container: ast.expr) -> bool:
        if isinstance(container, (ast.Starred, ast.Tuple, ast.GeneratorExp, ast.Constant)):
            return False
        return not (self._is_module(container) or self._privacy.is_unseen(container))

    def _is_module(self, expression: ast.expr) -> bool:
        if not isinstance(expression, ast.Name):
            return False
        bindings = self._module.scope_of(expression).lookup(expression.id)
        return bool(bindings) and all(isinstance(each.node, ast.Import) for each in bindings)

    def _is_container_class(self, expression: ast.expr) -> bool:
        return last_name(expression) in _CLASSES and self._may_be_watched(expression)

    def _is_augmented(self, target: ast.expr) -> bool:
        return isinstance(self._module.parent(target), ast.AugAssign)

    def _is_callback(self, function: ast.expr) -> bool:
        if not isinstance(function, ast.Name) or function.id in ("cls", "self"):
            return False
        bindings = self._module.scope_of(function).lookup(function.id)
        return any(binding.kind in ("parameter", "other") for binding in bindings)

    def _note_aliases(self) -> None:
        """Find the other names under which the module may call those methods and functions."""
        for alias in self._by_type.get(ast.alias, ()):
            if alias.name in _FUNCTIONS and alias.asname:
                self._function_names.add(alias.asname)
        names = [name for name in self._by_type.get(ast.Name, ()) if name.id in _FUNCTIONS]
        attributes = self._by_type.get(ast.Attribute, ())
        for value in names + [each for each in attributes if each.attr in _CALLABLES]:
            parent = self._module.parent(value)
            if not isinstance(value.ctx, ast.Load) or getattr(parent, "func", None) is value:
                continue
            aliases = self._names_given_to(value)
            if last_name(value) in _FUNCTIONS:
                self._function_names.update(alias for alias in aliases if alias)
            elif aliases:
                self._method_aliases.update(aliases)
            elif isinstance(parent, (ast.Call, ast.keyword, ast.List, ast.Tuple, ast.Dict)):
                self._passes_methods |= called_name(parent) not in CHANGE_MARKS

    def _names_given_to(self, value: ast.expr) -> list[str | None]:
        parent = self._module.parent(value)
        if isinstance(parent, ast.Assign):
            return [last_name(target) for target in parent.targets]
        if isinstance(parent, (ast.AnnAssign, ast.NamedExpr)):
            return [last_name(parent.target)]
        if isinstance(parent, ast.arguments):
            return [parameter.arg for parameter in parameters(parent)]
        if isinstance(parent, ast.IfExp):
            return self._names_given_to(parent)
        if isinstance(parent, ast.Tuple):
            targets = getattr(self._module.parent(parent), "targets", ())
            place = parent.elts.index(value)
            unpacked = (getattr(target, "elts", [])[place : place + 1] for target in targets)
            return [last_name(element) for elements in unpacked for element in elements]
        return []


def _is_array_index(index: ast.expr) -> bool:
    return isinstance(index, ast.Tuple) and any(isinstance(e, ast.Slice) for e in index.elts)
