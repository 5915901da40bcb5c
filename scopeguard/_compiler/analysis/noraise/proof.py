"""Proves that the body of a scope cannot raise, or names the operation that may."""

import ast
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from scopeguard._compiler.analysis.noraise import scalars
from scopeguard._compiler.analysis.noraise.functions import (
    accepts,
    declares_noraise,
    definition_of,
    is_bare_function,
    is_defined_before,
)
from scopeguard._compiler.analysis.noraise.local_types import LocalTypes, State
from scopeguard._compiler.analysis.noraise.scalars import UNKNOWN, Scalars
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, body_of
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.syntax.expressions import arguments_of, operation
from scopeguard._compiler.syntax.statements import LOOPS, TRIES, WITHS, own_statements

_LONGEST_QUOTE = 40


def quote(module: Module, node: ast.AST) -> str:
    """Some source, short enough to stand in a reason."""
    text = module.source.segment(node)
    line = text.splitlines()[0][:_LONGEST_QUOTE]
    return f"`{line}`" if line == text else f"`{line} ...`"


class Obstacle(Exception):
    """Why the proof fails, and where."""

    def __init__(self, node: ast.AST, reason: str, root: str = "") -> None:
        self.node = node
        self.reason = reason
        self.root = root  # for a call, what is wrong at the end of the chain of calls


class _Proven(NamedTuple):
    """A function that cannot raise, so long as those that it `needs` have been defined."""

    returns: Scalars
    needs: frozenset[ast.FunctionDef]


def obstacle_in(
    module: Module, scope: ast.With | ast.AsyncWith, methods: dict[str, ast.FunctionDef]
) -> Obstacle | None:
    """What may raise in the body. `methods` are those certain to be on the bound value."""
    function, check = module.function_of(scope), _Check(module, scope, methods)
    try:
        check.block(scope.body, _local_types(body_of(module, function)) if function else None)
    except Obstacle as obstacle:
        return obstacle.with_traceback(None)
    for callee, call in check.needs.items():
        if not is_defined_before(module, callee, scope):
            return Obstacle(call, f"`{callee.name}` may not be defined yet")
    return None


@summary(None)
def _local_types(function: Namespace) -> LocalTypes | None:
    return LocalTypes(function, _Check(function.module).type_of)


@summary(None)
def _prove(function: Namespace) -> _Proven | Obstacle | None:
    """None inside its own cycle: no function is assumed, so recursion is never proven."""
    assert isinstance(function.node, ast.FunctionDef)
    check = _Check(function.module)
    local_types = LocalTypes(function, _Check(function.module).type_of)
    try:
        check.block(function.node.body, local_types)
    except Obstacle as obstacle:
        return obstacle.with_traceback(None)
    return _Proven(check.returns | local_types.implicit_result(), frozenset(check.needs))


class _Check:
    """Checks the body of `scope`, or with no scope that of a function."""

    def __init__(
        self,
        module: Module,
        scope: ast.With | ast.AsyncWith | None = None,
        methods: dict[str, ast.FunctionDef] | None = None,
    ) -> None:
        self._module = module
        self._quote = partial(quote, module)
        self._scope = scope
        self._methods = methods or {}
        self.needs: dict[ast.FunctionDef, ast.Call] = {}
        self.returns: Scalars = frozenset()

    def type_of(self, expression: ast.expr, state: State) -> Scalars:
        try:
            return self._value(expression, state)
        except Obstacle:
            return UNKNOWN

    def block(self, statements: list[ast.stmt], local_types: LocalTypes | None) -> None:
        for statement in own_statements(statements):
            self._statement(statement, local_types.before(statement) if local_types else {})

    def _statement(self, statement: ast.stmt, state: State) -> None:
        match statement:
            case ast.Pass():
                pass
            case ast.Expr(value):
                self._value(value, state)
            case ast.If(test):
                self._test(test, state)
            case ast.Assign(targets, value):
                self._store(targets, value, state)
            case ast.AnnAssign(target, _, value):
                self._store([target], value or ast.Constant(None), state)
            case ast.AugAssign(target):
                self._store([target], operation(statement), state)
            case ast.Return(value) if self._scope is None:
                self.returns |= self._value(value or ast.Constant(None), state)
            case ast.Return() | ast.Break() | ast.Continue():
                raise Obstacle(statement, f"{self._quote(statement)} leaves the block early")
            case _ if isinstance(statement, LOOPS):
                raise Obstacle(statement, "Ctrl-C can land in a loop")
            case _ if isinstance(statement, WITHS + TRIES):
                raise Obstacle(statement, f"{self._quote(statement)} is nested cleanup")
            case _:
                raise self._may_raise(statement)

    def _store(self, targets: list[ast.expr], value: ast.expr, state: State) -> None:
        self._value(value, state)
        for target in targets:
            if not isinstance(target, ast.Name):
                raise Obstacle(target, f"storing to {self._quote(target)} may raise")
            owner = self._module.scope_of(target).owner(target.id)
            if owner.node is not self._module.function_of(target):
                raise Obstacle(target, f"`{target.id}` is not a local of a function")

    def _test(self, expression: ast.expr, state: State) -> Scalars:
        types = self._value(expression, state)
        if not scalars.are_known(types):
            quoted = self._quote(expression)
            raise Obstacle(expression, f"testing {quoted} may raise: its type is not known")
        return types

    def _value(self, expression: ast.expr, state: State) -> Scalars:
        """The types that it may have. Raises `Obstacle` if evaluating it may raise."""
        value_of = partial(self._value, state=state)
        match expression:
            case ast.Constant(constant):
                return scalars.of_constant(constant)
            case ast.Name(name):
                if name not in state:
                    reason = f"`{name}` is not a definitely bound, uncaptured local"
                    raise Obstacle(expression, reason)
                return state[name]
            case ast.UnaryOp(operator, operand):
                types = value_of(operand)
                return self._total(expression, scalars.unary(operator, types), types)
            case ast.BinOp(left, operator, right):
                pair = value_of(left), value_of(right)
                return self._total(expression, scalars.binary(operator, *pair), *pair)
            case ast.Compare(left, operators, others):
                pairs = pairwise(map(value_of, (left, *others)))
                for comparison, pair in zip(operators, pairs, strict=True):
                    self._total(expression, scalars.binary(comparison, *pair), *pair)
                return scalars.BOOL
            case ast.BoolOp(_, [*tested, last]):
                return frozenset().union(*(self._test(e, state) for e in tested), value_of(last))
            case ast.IfExp(test, body, orelse):
                self._test(test, state)
                return value_of(body) | value_of(orelse)
            case ast.Call():
                return self._call(expression, state)
        raise self._may_raise(expression)

    def _total(self, expression: ast.expr, result: Scalars | None, *operands: Scalars) -> Scalars:
        if result is None:
            kinds = " and ".join(map(scalars.describe, operands))
            raise Obstacle(expression, f"{self._quote(expression)} may raise on {kinds}")
        return result

    def _call(self, call: ast.Call, state: State) -> Scalars:
        method = self._method(call.func, state)
        callee = method or definition_of(self._module, call.func)
        if not isinstance(callee, ast.FunctionDef) or not is_bare_function(self._module, callee):
            raise Obstacle(call, f"{self._quote(call)} calls something not known to be `@noraise`")
        for argument in arguments_of(call):
            self._value(argument, state)
        keywords = [keyword.arg for keyword in call.keywords if keyword.arg]
        positional = len(call.args) + (method is not None)
        if len(keywords) < len(call.keywords) or not accepts(callee, positional, keywords):
            raise Obstacle(call, f"{self._quote(call)} may not match the signature")
        if method is None:
            self.needs.setdefault(callee, call)
        if declares_noraise(self._module, callee):
            return UNKNOWN
        proof = _prove(body_of(self._module, callee))
        if isinstance(proof, _Proven):
            self.needs = dict.fromkeys(proof.needs, call) | self.needs
            return proof.returns
        root = f"`{callee.name}` is recursive, or too many calls away"
        if proof:
            root = proof.root or f"in `{callee.name}`, {proof.reason}"
        raise Obstacle(call, f"{self._quote(call)} may raise: {root}", root)

    def _method(self, callee: ast.expr, state: State) -> ast.FunctionDef | None:
        """The method, where `callee` is one of those known on the scope's own name."""
        if self._scope and isinstance(callee, ast.Attribute) and isinstance(callee.value, ast.Name):
            target = self._scope.items[0].optional_vars
            if isinstance(target, ast.Name) and callee.value.id == target.id and target.id in state:
                return self._methods.get(callee.attr)
        return None

    def _may_raise(self, node: ast.AST) -> Obstacle:
        return Obstacle(node, f"{self._quote(node)} may raise")
