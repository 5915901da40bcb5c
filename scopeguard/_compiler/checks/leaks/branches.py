"""Which way a test goes while a resource is held.

People guard a `close()` with a flag, or with the condition under which they opened. To follow both
arms of such a test would report paths that never run.
"""

import ast
from functools import cached_property

from scopeguard._compiler.checks.leaks.obligations import (
    Handle,
    enclosing,
    is_as_passed,
    is_within,
    spelling,
    start,
)
from scopeguard._compiler.semantic.graph import Edge, EdgeKind, Step
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.syntax.statements import LOOPS, is_none, own_statements

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_CHOICES = (ast.If, ast.IfExp, ast.BoolOp, ast.Match, ast.For, ast.While, ast.Try)
_PLAIN_DATA = {f"builtins.{each.__name__}" for each in (str, bytes, list, tuple, set, dict)}


class Branches:
    def __init__(self, body: Namespace, acquisition: ast.Call | None) -> None:
        self._body = body
        self._acquisition = acquisition
        self._arms: dict[tuple[ast.AST, bool, frozenset[tuple[str, Handle]]], str | None] = {}
        self._spelled: dict[ast.AST, frozenset[str]] = {}

    def can_take(self, step: Step, edge: Edge, holders: dict[str, Handle]) -> bool:
        truth = self._truth(step.node, holders)
        if truth is not None:
            return truth == (edge.kind is EdgeKind.TRUE)
        statement = step.statement
        if self._acquisition is None or not isinstance(statement, ast.If):
            return True
        if edge.target.statement is statement:
            return True
        key = (statement, bool(step.leaving), frozenset(holders.items()))
        if key not in self._arms:
            self._arms[key] = self._likely_arm(step, holders)
        if not (arm := self._arms[key]):
            return True
        enters_body = is_within(edge.target.statement, statement.body[0], statement.body[-1])
        return enters_body == (arm == "body")

    def _truth(self, test: ast.expr, holders: dict[str, Handle]) -> bool | None:
        match test:
            case ast.NamedExpr(target):
                return self._truth(target, holders)
            case ast.Compare(left, [operator], [right]) if is_none(right):
                if self._truth(left, holders):
                    return isinstance(operator, (ast.IsNot, ast.NotEq))
            case ast.Compare(left, [ast.Lt()], [ast.Constant(0)]) if spelling(left) in holders:
                return False  # Python raises where C would give a negative descriptor
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [ast.Constant(asked)]):
                owner, _, member = (spelling(getattr(left, "func", left)) or "").rpartition(".")
                if owner in holders and (usual := holders[owner].kind.usual.get(member)):
                    return (usual == str(asked)) == isinstance(operator, ast.Eq)
            case ast.Attribute(value, name) if handle := holders.get(spelling(value) or ""):
                if name == "closed" or name in handle.kind.attributes:
                    return name != "closed"
            case ast.Call(callee, [value, classes]) if spelling(value) in holders:
                named = {self._body.dotted(each) for each in getattr(classes, "elts", [classes])}
                is_stream = "stream" in holders[spelling(value) or ""].kind.traits
                if self._body.dotted(callee) == "builtins.isinstance" and named <= _PLAIN_DATA:
                    return False if is_stream else None
        if spelling(test) in holders or test is self._acquisition:
            return True
        return self._as_at_acquisition(test)

    def _as_at_acquisition(self, test: ast.expr) -> bool | None:
        """The answer to a test that the way to the acquisition has already decided."""
        if (asked := _equality(test)) and asked[0] in self._known_values:
            return self._known_values[asked[0]] == asked[1]
        if self._known_answers and start(test) > start(self._acquisition):
            return self._known_answers.get(ast.dump(test))
        return None

    @cached_property
    def _decided(self) -> dict[ast.expr, bool]:
        """How each `if` around the acquisition went. In a loop it may go otherwise next time."""
        if any(isinstance(each, LOOPS) for each in self._choices):
            return {}
        ifs = (each for each in self._choices if isinstance(each, ast.If))
        return {e.test: is_within(self._acquisition, e.body[0], e.body[-1]) for e in ifs}

    @cached_property
    def _known_answers(self) -> dict[str, bool]:
        """For the tests that read only a parameter which never changes."""
        found = {}
        for test, answer in self._decided.items():
            match test:
                case ast.Compare(ast.Name(name), [_], [ast.Constant()]) | ast.Name(name):
                    if is_as_passed(self._body, name):
                        found[ast.dump(test)] = answer
        return found

    @cached_property
    def _known_values(self) -> dict[str, object]:
        held = filter(None, (_equality(test) for test, answer in self._decided.items() if answer))
        bindings = self._body.scope.bindings
        return {name: value for name, value in held if len(bindings.get(name, ())) == 1}

    def _likely_arm(self, step: Step, holders: dict[str, Handle]) -> str | None:
        statement = step.statement
        assert isinstance(statement, ast.If)
        if self._is_last_case(statement, holders):
            return "body"
        arms = {"body": statement.body, "orelse": statement.orelse}
        tested = self._spellings(statement.test)
        choice = self._choice_around_acquisition(statement)
        ending = (name for name, arm in arms.items() if self._only_ends(arm, holders))
        if is_within(self._acquisition, statement):  # it acquires once, and notes that it has
            assigned = self._spelled_in(statement, "targets")
            is_in_body = is_within(self._acquisition, statement.body[0], statement.body[-1])
            return "orelse" if is_in_body and not tested.isdisjoint(assigned) else None
        if choice and not tested.isdisjoint(self._spelled_in(choice, "targets", "test", "subject")):
            using = [name for name, arm in arms.items() if _mentions(arm, holders, ast.Load)]
            going_on = [
                name
                for name, arm in arms.items()
                if not (_jumps(arm) or _mentions(arm, holders, ast.Store))
            ]
            found = list(ending) or using or going_on
        elif choice or step.leaving or self._is_about(statement.test, holders):
            found = list(ending)
        else:
            return None
        return found[0] if len(found) == 1 else None

    def _is_last_case(self, statement: ast.If, holders: dict[str, Handle]) -> bool:
        """Whether it ends a chain of `x == ...` that is meant to be complete: each arm takes it."""
        match self._body.module.parent(statement), statement:
            case (
                ast.If(ast.Compare(subject, [ast.Eq()]), earlier, [only]),
                ast.If(ast.Compare(again, [ast.Eq()]), last, []),
            ) if only is statement and ast.dump(subject) == ast.dump(again):
                return self._only_ends(earlier, holders) and self._only_ends(last, holders)
        return False

    def _is_about(self, test: ast.expr, holders: dict[str, Handle]) -> bool:
        """Whether it asks about the resource, reads a flag, or asks again what led to it."""
        guards = [self._spellings(e.test) for e in self._choices if isinstance(e, ast.If)]
        for name in self._spellings(test):
            if any(name in each for each in guards):
                return True
            values = [each.value for each in self._body.scope.bindings.get(name, ())]
            if name in holders or any(isinstance(each, ast.Constant) for each in values):
                return True
        return False

    def _only_ends(self, arm: list[ast.stmt], holders: dict[str, Handle]) -> bool:
        """Whether it may end the resource or pass it on, and then rejoins the other arm."""
        if _jumps(arm):
            return False
        for node in (node for statement in arm for node in ast.walk(statement)):
            if isinstance(node, ast.Call):
                if any(spelling(each) in holders for each in node.args):
                    return True
                if isinstance(node.func, ast.Attribute):
                    handle = holders.get(spelling(node.func.value) or "")
                    if handle and node.func.attr in handle.kind.ends | handle.kind.discharges:
                        return True
            elif isinstance(node, ast.Assign) and spelling(node.value) in holders:
                return True
        return False

    def _choice_around_acquisition(self, statement: ast.If) -> ast.AST | None:
        """The outermost construct that decides whether this test finds the resource acquired."""
        assert self._acquisition is not None
        if start(statement) < start(self._acquisition):  # in a later round of a loop
            return self._choices[-1] if self._choices else None
        apart = [each for each in self._choices if not is_within(statement, each)]
        return apart[-1] if apart else None

    @cached_property
    def _choices(self) -> list[ast.AST]:
        around = enclosing(self._body, self._acquisition)
        return [each for each in around if isinstance(each, _CHOICES)]

    def _spelled_in(self, choice: ast.AST, *fields: str) -> set[str]:
        """The variables in these parts of a construct, and of the statements inside it."""
        parts: list[ast.AST] = []
        for node in own_statements([choice]) if isinstance(choice, ast.stmt) else [choice]:
            for part in filter(None, (getattr(node, each, None) for each in fields)):
                parts += part if isinstance(part, list) else [part]
        return {name for part in parts for name in self._spellings(part)}

    def _spellings(self, node: ast.AST) -> frozenset[str]:
        """The variables and chains of attributes in an expression, without the functions."""
        if node not in self._spelled:
            found, pending = set(), [node]
            for each in pending:
                if name := spelling(each):
                    found.add(name)
                elif isinstance(each, ast.Call):
                    is_method = isinstance(each.func, ast.Attribute)
                    pending += [*each.args, *(ast.iter_child_nodes(each.func) if is_method else ())]
                else:
                    pending += ast.iter_child_nodes(each)
            self._spelled[node] = frozenset(found)
        return self._spelled[node]


def _equality(test: ast.expr) -> tuple[str, object] | None:
    match test:
        case ast.Compare(ast.Name(name), [ast.Eq()], [ast.Constant(value)]):
            return name, value
    return None


def _jumps(arm: list[ast.stmt]) -> bool:
    return bool(arm) and isinstance(arm[-1], _JUMPS)


def _mentions(arm: list[ast.stmt], holders: dict[str, Handle], context: type) -> bool:
    nodes = (node for each in arm for node in ast.walk(each))
    return any(spelling(e) in holders and type(getattr(e, "ctx", None)) is context for e in nodes)
