"""Which expressions of one scope may hold an array that was allocated there.

Values from outside are taken to be ordinary arrays and numbers where the code uses them as such.
A wrong answer can cost a verdict or a rewind, never a result.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Flag, auto

from scopeguard._compiler.analysis.variables import certain_rows, is_consumed_at_once
from scopeguard._compiler.library.rows import Result
from scopeguard._compiler.semantic.bindings import Scope
from scopeguard._compiler.semantic.control import graph_of
from scopeguard._compiler.semantic.graph import Action, Leaving, Step
from scopeguard._compiler.semantic.graph_steps import bound_names, deleted_names, evaluated
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import namespace_of
from scopeguard._compiler.semantic.origins import assigned_pairs
from scopeguard._compiler.semantic.solver import Dataflow, solve_forwards
from scopeguard._compiler.semantic.values import argument
from scopeguard._compiler.syntax.expressions import (
    DISPLAYS,
    arguments_of,
    has_slice,
    index_parts,
    own_nodes,
)

# With any other keyword, a reduction may leave an axis.
_KEEP_A_SCALAR = ("dtype", "ddof", "ord", "initial")


class Holds(Flag):
    NOTHING = 0
    OLD = auto()  # something from outside, or a view of it
    NEW = auto()  # an array allocated here
    UNKNOWN = auto()
    SEQUENCE = auto()  # a tuple or a range: no array itself, but NumPy would make one of it
    CONTAINER = auto()  # a list, dict or set made here. All of them share one record of contents


SEVERAL = Holds.SEQUENCE | Holds.CONTAINER
_FIXED: dict[Result | None, Holds] = {
    "scalar": Holds.NOTHING,
    "array": Holds.NEW,
    "range": Holds.SEQUENCE,
    "numbers": Holds.CONTAINER,
}


def _any_of(each: Iterable[Holds]) -> Holds:
    found = Holds.NOTHING
    for holds in each:  # not `reduce`, whose C stack a long sum would exhaust
        found |= holds
    return found


State = dict[str, Holds]  # the scope's variables, without those that hold nothing


class ArrayFlow(Dataflow[State]):
    is_proof = True

    def __init__(self, module: Module, scope: Scope) -> None:
        self._module = module
        self._scope = scope
        self._graph = graph_of(module, scope.node)
        self._nodes = {step: list(own_nodes(evaluated(step))) for step in self._graph.steps}
        # These only grow. A container or an inner scope may be read before the step that fills
        # it, so the graph is solved until they stop.
        self._reads: dict[ast.Name, Holds] = defaultdict(lambda: Holds.NOTHING)
        self._variables: dict[tuple[Scope, str], Holds] = defaultdict(lambda: Holds.NOTHING)
        self._contents = Holds.NOTHING
        before = None
        while before != (before := (dict(self._reads), dict(self._variables), self._contents)):
            self._states = solve_forwards(self._graph, self, {})

    def join(self, first: State, second: State) -> State:
        if first == second:
            return first
        return first | {name: first.get(name, holds) | holds for name, holds in second.items()}

    def transfer(self, step: Step, state: State) -> State:
        after = dict(state)
        self._read(step, state)
        for node in self._nodes[step]:
            for name, holds in self._learn_from(node):
                after[name] = after.get(name, holds) | holds
                if isinstance(node, ast.NamedExpr):
                    self._read(step, after)
        for name in (*bound_names(step), *deleted_names(step)):
            if not isinstance(step.node, ast.AugAssign):
                after.pop(name, None)
            if step.action is Action.BIND and not evaluated(step):  # by `except` or `case`
                after[name] = Holds.UNKNOWN
                self._variables[self._scope.owner(name), name] |= Holds.UNKNOWN
        if step.action is Action.BIND or isinstance(step.node, ast.Assign | ast.AnnAssign):
            for name, holds in self._learn_from(step.node):
                after[name] = after.get(name, holds) | holds
        return {name: holds for name, holds in after.items() if holds}

    def _read(self, step: Step, state: State) -> None:
        for node in self._nodes[step]:
            if isinstance(node, ast.Name) and node.id in state:
                self._reads[node] |= state[node.id]

    def on_leaving(self, block: ast.With, name: str) -> Holds:
        """What a variable may hold when the block ends without an exception."""
        exits = (each for each in self._graph.steps_of(block) if each.action is Action.EXIT)
        normal = (each for each in exits if each.leaving is not Leaving.EXCEPTION)
        states = (self._states.get(each, {}) for each in normal)
        return self.opened(_any_of(state[name] for state in states if name in state))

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
        if isinstance(node, ast.Assign | ast.AnnAssign):
            for target, value in assigned_pairs(node):
                is_whole = not isinstance(target, ast.Tuple | ast.List)
                yield from _unpacked(
                    target, self.of(value) if is_whole else self._in_elements(value)
                )
        elif isinstance(node, ast.NamedExpr):
            yield node.target, self.of(node.value)
        elif isinstance(node, ast.AugAssign):
            # An array is updated in place, but a number gives way to a new array.
            is_number = self.of(node.target) is Holds.NOTHING
            holds = self._computed([node.value])
            yield node.target, holds if is_number or not holds else Holds.UNKNOWN
        elif isinstance(node, ast.For | ast.AsyncFor | ast.comprehension):
            yield from _unpacked(node.target, self._in_elements(node.iter))
        elif isinstance(node, ast.withitem) and node.optional_vars:
            yield from _unpacked(node.optional_vars, Holds.UNKNOWN)

    def _learn_from(self, node: ast.AST) -> list[tuple[str, Holds]]:
        """Note what a node stores, and give that part of it which goes to our own variables."""
        ours = []
        for target, holds in self.stores(node):
            if isinstance(target, ast.Name):
                owner = self._module.scope_of(target).owner(target.id)
                self._variables[owner, target.id] |= holds
                ours += [(target.id, holds)] if owner is self._scope else []
            elif isinstance(target, ast.Subscript) and Holds.CONTAINER in self.of(target.value):
                self._contents |= holds
        if isinstance(node, ast.AugAssign) and Holds.CONTAINER in self.of(node.target):
            self._contents |= self.inside(node.value)
        elif isinstance(node, ast.Call):
            holder = self.holder_added_to(node)
            if holder and Holds.CONTAINER in self.of(holder):
                self._contents |= _any_of(map(self.of, arguments_of(node)))
        elif isinstance(node, DISPLAYS):
            self._contents |= _any_of(map(self.of, _elements(node)))
        return ours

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
        if isinstance(node, DISPLAYS):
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
        holds = _any_of([self.inside(each) for each in operands])
        return holds & ~Holds.OLD | Holds.NEW if Holds.OLD in holds else holds

    def _of_name(self, name: ast.Name) -> Holds:
        owner = self._module.scope_of(name).owner(name.id)
        holds = self._reads[name] if owner is self._scope else self._variables[owner, name.id]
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
        result = self._of_member(node.attr)
        if "constant" in (result, self._result_of(node)):
            return Holds.NOTHING
        holds = self.inside(node.value)
        if result == "view" or not holds:
            return holds
        return holds | Holds.UNKNOWN  # a property may allocate

    def _of_item(self, node: ast.Subscript) -> Holds:
        if self._is_type(node.value):
            return Holds.NOTHING
        holds = self.inside(node.value) if has_slice(node.slice) else self._in_elements(node.value)
        parts = index_parts(node.slice)
        index = _any_of(self.of(part) for part in parts if not isinstance(part, ast.Slice))
        if holds and index & (Holds.NEW | SEVERAL):  # a mask, or a list of positions
            return holds | Holds.NEW
        if holds & ~SEVERAL and index:
            holds |= Holds.UNKNOWN
        if Holds.NEW in holds and not has_slice(node.slice):  # one number, or a view of a row
            return holds & ~Holds.NEW | Holds.UNKNOWN
        return holds

    def _of_call(self, call: ast.Call) -> Holds:
        result, operands = self.known_result(call), arguments_of(call)
        if isinstance(call.func, ast.Attribute) and not self._module.qualified(call.func):
            operands.append(call.func.value)
        if result and (out := argument(call, None, "out")) and (holds := self.of(out)):
            return holds | Holds.UNKNOWN  # NumPy allocates if it turns out to be None
        match result:
            case "reduction":
                is_whole = len(operands) == len(call.keywords) + 1 and not any(
                    isinstance(each, ast.Starred) for each in operands
                )
                is_whole &= all(each.arg in _KEEP_A_SCALAR for each in call.keywords)
                return Holds.NOTHING if is_whole else Holds.NEW
            case "arithmetic" | "ufunc":
                holds = self._computed(operands)
                return holds | Holds.NEW if result == "ufunc" and holds & SEVERAL else holds
            case "arguments" | "container" | "stores":
                kind = Holds.CONTAINER if result == "container" else Holds.SEQUENCE
                return _any_of(map(self.inside, operands)) | kind
        return _FIXED.get(result, Holds.UNKNOWN)

    def known_result(self, call: ast.Call) -> Result | None:
        """None for a call that may do anything."""
        callee, result = call.func, None
        if dotted := self._module.qualified(callee):
            if _is_exception_class(dotted):
                return "arguments"
            result = None if argument(call, None, "key") else self._result_of(callee)
        elif holder := self.holder_added_to(call):
            result = "stores" if self.of(holder) is Holds.CONTAINER else None
        elif isinstance(callee, ast.Attribute) and not self._is_self(callee.value):
            result = self._of_member(callee.attr)
        return None if result in ("calls back", "constant", "view") else result

    def holder_added_to(self, call: ast.Call) -> ast.expr | None:
        """`items`, for `items.append(x)` and its like."""
        method = call.func
        if isinstance(method, ast.Attribute) and self._of_member(method.attr) == "stores":
            return None if self._result_of(method) else method.value
        return None

    def _result_of(self, named: ast.expr) -> Result | None:
        return next((row.result for row in certain_rows(self._module, named) if row.result), None)

    def _of_member(self, name: str) -> Result | None:
        """Going by its name, since the receiver is taken to be an array or a plain container."""
        rows = self._module.project.library.rows(f"numpy.operand.{name}")
        return next((row.result for row in rows), None)

    def _is_type(self, named: ast.expr) -> bool:
        """As in `list[int]`."""
        return any("generic" in row.roles for row in certain_rows(self._module, named))

    def _is_self(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Name):
            return False
        return node.id == namespace_of(self._module, node).owner(node.id).self_name


def _is_exception_class(dotted: str) -> bool:
    found = getattr(builtins, dotted.removeprefix("builtins."), None)
    return isinstance(found, type) and issubclass(found, BaseException)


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


def _unpacked(target: ast.expr, holds: Holds) -> Iterator[tuple[ast.expr, Holds]]:
    if isinstance(target, ast.Starred):
        yield from _unpacked(target.value, holds | Holds.CONTAINER)
    elif isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from _unpacked(element, holds)
    else:
        yield target, holds
