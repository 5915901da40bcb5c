"""Which expressions of one scope may hold an array that was allocated there.

A variable holds whatever any of its assignments gives it, in any order. Values from outside are
taken to be ordinary arrays and numbers where the code uses them as such. A wrong answer can cost
a verdict or a rewind, never a result.
"""

import ast
from collections.abc import Iterable, Iterator
from enum import Flag, auto
from functools import reduce
from operator import or_

from scopeguard._compiler.analysis.regions import known_calls
from scopeguard._compiler.analysis.regions.known_calls import Result
from scopeguard._compiler.analysis.regions.sites import own_nodes
from scopeguard._compiler.semantic.bindings import Scope
from scopeguard._compiler.semantic.module import Module

_DISPLAYS = (ast.List, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp)
_TYPE_PACKAGES = ("builtins.", "collections.", "numpy.typing.", "typing.")


class Holds(Flag):
    NOTHING = 0
    OLD = auto()  # something from outside, or a view of it
    NEW = auto()  # an array allocated here
    UNKNOWN = auto()
    SEQUENCE = auto()  # a tuple or a range: no array itself, but NumPy would make one of it
    CONTAINER = auto()  # a list, dict or set made here. All of them share one record of contents


SEVERAL = Holds.SEQUENCE | Holds.CONTAINER


def _any_of(each: Iterable[Holds]) -> Holds:
    return reduce(or_, each, Holds.NOTHING)


def arguments_of(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def has_slice(index: ast.expr) -> bool:
    parts = index.elts if isinstance(index, ast.Tuple) else [index]
    return any(
        isinstance(part, ast.Slice) or (isinstance(part, ast.Constant) and part.value is Ellipsis)
        for part in parts
    )


class Values:
    def __init__(self, module: Module, scope: Scope, body: list[ast.stmt]) -> None:
        self._module = module
        self._scope = scope
        self._variables: dict[tuple[Scope, str], Holds] = {}
        self._contents = Holds.NOTHING
        self._variable_of: dict[ast.Name, tuple[Scope, str]] = {}
        nodes = list(own_nodes(body))
        before = None
        while before != (before := (dict(self._variables), self._contents)):
            for node in nodes:
                self._learn_from(node)

    def inside(self, expression: ast.expr) -> Holds:
        """What an expression holds, with the contents of its containers."""
        return self.opened(self.of(expression))

    def _in_elements(self, expression: ast.expr) -> Holds:
        return self.inside(expression) & ~Holds.SEQUENCE

    def in_variable(self, name: str) -> Holds:
        return self.opened(self._variables.get((self._scope, name), Holds.NOTHING))

    def opened(self, holds: Holds) -> Holds:
        return holds | self._contents if Holds.CONTAINER in holds else holds

    def stores(self, node: ast.AST) -> Iterator[tuple[ast.expr, Holds]]:
        """Each name, attribute or item that a node assigns, with what it gets."""
        if isinstance(node, ast.Assign):
            for target in node.targets:
                yield from self._assigned(target, node.value)
        elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
            yield from self._assigned(node.target, node.value)
        elif isinstance(node, ast.AugAssign):
            # An array is updated in place, but a number gives way to a new array.
            is_number = self.of(node.target) is Holds.NOTHING
            holds = self._computed([node.value])
            yield node.target, holds if is_number or not holds else Holds.UNKNOWN
        elif isinstance(node, ast.For | ast.AsyncFor | ast.comprehension):
            yield from _unpacked(node.target, self._in_elements(node.iter))
        elif isinstance(node, ast.withitem) and node.optional_vars:
            yield from _unpacked(node.optional_vars, Holds.UNKNOWN)

    def _assigned(self, target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, Holds]]:
        if not isinstance(target, ast.Tuple | ast.List):
            yield target, self.of(value)
        elif isinstance(value, ast.Tuple) and _pair_up(target.elts, value.elts):
            for element, part in zip(target.elts, value.elts, strict=True):
                yield from self._assigned(element, part)
        else:
            yield from _unpacked(target, self._in_elements(value))

    def _learn_from(self, node: ast.AST) -> None:
        for target, holds in self.stores(node):
            if isinstance(target, ast.Name):
                self._add(self._variable(target), holds)
            elif isinstance(target, ast.Subscript) and Holds.CONTAINER in self.of(target.value):
                self._contents |= holds
        if isinstance(node, ast.AugAssign) and Holds.CONTAINER in self.of(node.target):
            self._contents |= self.inside(node.value)
        elif isinstance(node, ast.Call):
            holder = self.holder_added_to(node)
            if holder and Holds.CONTAINER in self.of(holder):
                self._contents |= _any_of(map(self.of, arguments_of(node)))
        elif isinstance(node, _DISPLAYS):
            self._contents |= _any_of(map(self.of, _elements(node)))
        elif isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
            self._add((self._scope.owner(node.name), node.name), Holds.UNKNOWN)
        elif isinstance(node, ast.MatchMapping) and node.rest:
            self._add((self._scope.owner(node.rest), node.rest), Holds.UNKNOWN)

    def _add(self, variable: tuple[Scope, str], holds: Holds) -> None:
        self._variables[variable] = self._variables.get(variable, Holds.NOTHING) | holds

    def _variable(self, name: ast.Name) -> tuple[Scope, str]:
        if name not in self._variable_of:
            self._variable_of[name] = self._module.scope_of(name).owner(name.id), name.id
        return self._variable_of[name]

    def of(self, node: ast.expr) -> Holds:
        if isinstance(node, ast.Constant | ast.JoinedStr):
            return Holds.NOTHING
        if isinstance(node, ast.Name):
            return self._of_name(node)
        if isinstance(node, ast.Attribute):
            return self._of_attribute(node)
        if isinstance(node, ast.Subscript):
            return self._of_item(node)
        if isinstance(node, ast.Call):
            return self._of_call(node)
        if _gives_a_bool(node):
            return Holds.NOTHING
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare):
            return self._computed(_elements(node))
        if isinstance(node, _DISPLAYS):
            return Holds.CONTAINER
        if isinstance(node, ast.Tuple):
            return _any_of(map(self.of, node.elts)) | Holds.SEQUENCE
        if isinstance(node, ast.BoolOp | ast.IfExp | ast.NamedExpr | ast.Slice):
            return _any_of(map(self.of, _elements(node)))
        if isinstance(node, ast.Starred):
            return self.inside(node.value)
        if isinstance(node, ast.GeneratorExp):
            # Until it is consumed, it holds what it iterates over instead of its elements.
            is_spent = is_consumed_at_once(self._module, node)
            return self.inside(node.elt) | (Holds.NOTHING if is_spent else Holds.UNKNOWN)
        return Holds.UNKNOWN

    def _computed(self, operands: Iterable[ast.expr]) -> Holds:
        holds = _any_of(map(self.inside, operands))
        return holds & ~Holds.OLD | Holds.NEW if Holds.OLD in holds else holds

    def _of_name(self, name: ast.Name) -> Holds:
        owner, _ = variable = self._variable(name)
        holds = self._variables.get(variable, Holds.NOTHING)
        if owner.node not in self._module.scopes:  # a comprehension's
            return holds
        bindings = owner.bindings.get(name.id, [])
        for binding in bindings:
            is_ours = binding.scope is self._scope and owner is self._scope
            if binding.kind in ("parameter", "import", "definition"):
                holds |= Holds.UNKNOWN if is_ours and binding.kind == "definition" else Holds.OLD
            elif not is_ours and not isinstance(binding.value, ast.Constant):
                holds |= Holds.OLD
        return holds if bindings else Holds.OLD

    def _of_attribute(self, node: ast.Attribute) -> Holds:
        is_scalar = node.attr in known_calls.SCALAR_ATTRIBUTES
        if is_scalar or self._module.qualified(node) in known_calls.SCALAR_CONSTANTS:
            return Holds.NOTHING
        holds = self.inside(node.value)
        if node.attr in known_calls.VIEW_ATTRIBUTES or not holds:
            return holds
        return holds | Holds.UNKNOWN  # a property may allocate

    def _of_item(self, node: ast.Subscript) -> Holds:
        if (self._module.qualified(node.value) or "").startswith(_TYPE_PACKAGES):
            return Holds.NOTHING
        holds = self.inside(node.value) if has_slice(node.slice) else self._in_elements(node.value)
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        index = _any_of(self.of(part) for part in parts if not isinstance(part, ast.Slice))
        if holds and index & (Holds.NEW | SEVERAL):  # a mask, or a list of positions
            return holds | Holds.NEW
        if holds & ~SEVERAL and index:
            holds |= Holds.UNKNOWN
        if Holds.NEW in holds and not has_slice(node.slice):  # one number, or a view of a row
            return holds & ~Holds.NEW | Holds.UNKNOWN
        return holds

    def _of_call(self, call: ast.Call) -> Holds:
        result = self.known_result(call)
        operands = arguments_of(call)
        if isinstance(call.func, ast.Attribute) and not self._module.qualified(call.func):
            operands.append(call.func.value)
        if result is None:
            return Holds.UNKNOWN
        if (out := known_calls.keyword(call, "out")) and (holds := self.of(out)):
            return holds | Holds.UNKNOWN  # NumPy allocates if it turns out to be None
        if result is Result.SCALAR:
            return Holds.NOTHING
        if result is Result.ARRAY:
            return Holds.NEW
        if result is Result.ELEMENTWISE:
            holds = self._computed(operands)
            is_numpy = (self._module.qualified(call.func) or "").startswith("numpy.")
            return holds | Holds.NEW if is_numpy and holds & SEVERAL else holds
        if result is Result.RANGE:
            return Holds.SEQUENCE
        if result is Result.LIST_OF_NUMBERS:
            return Holds.CONTAINER
        holds = _any_of(map(self.inside, operands))
        return holds | (Holds.CONTAINER if result is Result.CONTAINER else Holds.SEQUENCE)

    def known_result(self, call: ast.Call) -> Result | None:
        """None for a call that may do anything."""
        if dotted := self._module.qualified(call.func):
            return known_calls.result_of_function(dotted, call)
        if not isinstance(call.func, ast.Attribute) or _is_self(call.func.value):
            return None
        if (holder := self.holder_added_to(call)) and self.of(holder) is Holds.CONTAINER:
            return Result.ARGUMENTS
        return known_calls.result_of_method(call.func.attr, call)

    def holder_added_to(self, call: ast.Call) -> ast.expr | None:
        """`items`, for `items.append(x)` and its like."""
        method = call.func
        if not isinstance(method, ast.Attribute) or method.attr not in known_calls.STORING_METHODS:
            return None
        is_numpy = (self._module.qualified(method) or "").startswith("numpy.")
        return None if is_numpy else method.value


def is_consumed_at_once(module: Module, generator: ast.GeneratorExp) -> bool:
    call = module.parent(generator)
    if not isinstance(call, ast.Call) or call.args != [generator]:
        return False
    return module.qualified(call.func) in known_calls.CONSUMERS


def _is_self(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def _gives_a_bool(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    tests = ast.Is | ast.IsNot | ast.In | ast.NotIn
    return isinstance(node, ast.Compare) and all(isinstance(op, tests) for op in node.ops)


def _elements(node: ast.expr) -> list[ast.expr]:
    """The operands or the members of an expression."""
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _pair_up(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    has_star = any(isinstance(each, ast.Starred) for each in (*targets, *values))
    return len(targets) == len(values) and not has_star


def _unpacked(target: ast.expr, holds: Holds) -> Iterator[tuple[ast.expr, Holds]]:
    if isinstance(target, ast.Starred):
        yield from _unpacked(target.value, holds | Holds.CONTAINER)
    elif isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from _unpacked(element, holds)
    else:
        yield target, holds
