"""What a test shows on each of its two sides."""

import ast
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import STAND_IN, Loan, Premise, is_under
from scopeguard._compiler.checks.borrows.places import place_of
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.syntax.expressions import constant, last_name

_CLOSED = ("closed", "_closed", "is_closed")
_OPEN = ("is_open", "is_connected", "connected", "exists", "is_dir", "is_file", "isdir", "isfile")
_PATH_TYPES = {"str", "PathLike", "Path", "PurePath"}
_DATA_TYPES = {"bytes", "bytearray", "int", "float", "list", "tuple", "dict", *_PATH_TYPES}
_NEGATIONS: dict[type, type] = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}


def polarity(test: ast.expr) -> tuple[ast.expr, bool]:
    """What a test is about, and the truth that it has when the test passes."""
    truth = True
    while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, truth = test.operand, not truth
    match test:
        case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
            return left, truth == isinstance(op, ast.IsNot)
    return test, truth


def flag(name: str, truth: bool) -> Premise:
    """That a variable is true, or false."""
    return Premise(name, truth, frozenset({name}))


class ChosenMode(NamedTuple):
    """That a parameter was given a string, or a member of an enumeration, such as a mode."""

    name: str
    is_member: bool
    value: object

    @classmethod
    def of(cls, name: str, given: ast.expr) -> "ChosenMode | None":
        if isinstance(given, ast.Attribute) and given.attr.isupper():
            return cls(name, True, given.attr)
        return cls(name, False, constant(given)) if isinstance(constant(given), str) else None


def _is_chosen(frame: Frame, test: ast.expr) -> bool | None:
    """How `mode == "lazy"` comes out, if the caller's choice decides it."""
    match test:
        case ast.Compare(ast.Name(name), [ast.Eq() | ast.Is() | ast.NotEq() as op], [given]):
            asked = ChosenMode.of(name, given)
            for made, _, _ in frame.state.known:
                if asked and isinstance(made, ChosenMode) and made[:2] == asked[:2]:
                    return (made == asked) != isinstance(op, ast.NotEq)
    return None


def premise_of(subject: ast.expr, truth: bool) -> Premise | None:
    """None for a test that may come out otherwise the next time."""
    if isinstance(subject, ast.Name):
        return flag(subject.id, truth)
    if isinstance(subject, ast.Compare) and (positive := _NEGATIONS.get(type(subject.ops[0]))):
        subject = ast.Compare(subject.left, [positive(), *subject.ops[1:]], subject.comparators)
        truth = not truth
    names = frozenset(each.id for each in ast.walk(subject) if isinstance(each, ast.Name))
    is_plain_call = isinstance(subject, ast.Call) and not (subject.args or subject.keywords)
    if is_plain_call and isinstance(getattr(subject, "func", None), ast.Name):
        return None
    return Premise(ast.dump(subject), truth, names)


@summary(frozenset())
def recurring_tests(function: Namespace) -> frozenset[object]:
    """Those worth remembering: made twice, or made of a variable that is given a constant."""
    seen: Counter[object] = Counter()
    pending = [each.test for each in function.statements() if isinstance(each, ast.If | ast.While)]
    values = [getattr(each, "value", None) for each in function.statements()]
    values += (item.context_expr for block in function.scope.withs for item in block.items)
    pending += (each.test for each in values if isinstance(each, ast.IfExp))
    for test in pending:
        subject, _ = polarity(test)
        if isinstance(subject, ast.BoolOp):
            pending += subject.values
        elif premise := premise_of(subject, True):
            seen[premise.test] += 1
    for name in seen.keys() & function.scope.bindings.keys():
        bindings = function.scope.bindings[str(name)]
        seen[name] += any(isinstance(each.value, ast.Constant) for each in bindings)
        seen[name] *= all(each.scope is function.scope for each in bindings)
    return frozenset(test for test, count in seen.items() if count > 1)


def assume(frame: Frame, test: ast.expr, passes: bool, else_raises: bool = False) -> bool:
    """Drop the loans that cannot be there when the test goes this way, and say whether it can."""
    subject, truth = polarity(test)
    truth = truth == passes
    if isinstance(subject, ast.Constant):
        return bool(subject.value) == truth
    if isinstance(subject, ast.BoolOp):
        is_each_settled = truth == isinstance(subject.op, ast.And)
        return not is_each_settled or all(assume(frame, each, truth) for each in subject.values)
    if _is_chosen(frame, subject) == (not truth):
        return False
    recurring = recurring_tests(frame.function)
    if (recurring or frame.state.known) and (premise := premise_of(subject, truth)):
        opposite = premise._replace(truth=not premise.truth)
        if opposite in frame.state.known and isinstance(subject, ast.Name):
            return False
        if premise.test in recurring and frame.namespace is frame.function:
            frame.change(lambda loan: opposite in loan.only_if or opposite in frame.state.known)
            frame.learn(premise)
    return _narrow(frame, subject, truth, else_raises)


def _narrow(frame: Frame, subject: ast.expr, truth: bool, else_raises: bool) -> bool:
    arguments = subject.args if isinstance(subject, ast.Call) else []
    asked = subject.func if isinstance(subject, ast.Call) else subject
    question = last_name(asked)
    if not isinstance(subject, ast.Name) and question in (*_CLOSED, *_OPEN):
        # A test that raises for a closed resource makes no later use safe.
        if truth == (question in _OPEN) and not else_raises:
            tested = arguments[0] if arguments else getattr(asked, "value", None)
            _drop(frame, tested, lambda loan: bool(loan.ended) or loan.resource is STAND_IN)
            if question in _CLOSED:  # it may be any of these under another name
                frame.change(lambda loan: isinstance(loan.ended, ast.Call))
                frame.change(lambda loan: loan.resource is STAND_IN)
        return True
    if isinstance(subject, (ast.Name, ast.Attribute)):
        return truth or _drop(frame, subject, lambda loan: True)
    if question == "hasattr" and len(arguments) == 2:
        name = str(getattr(arguments[1], "value", ""))
        return _drop(frame, arguments[0], lambda loan: _has(loan, name) == (not truth))
    if question == "isinstance" and len(arguments) == 2:
        return _drop(frame, arguments[0], lambda loan: _is_a(loan, arguments[1]) == (not truth))
    return True


def _drop(frame: Frame, tested: ast.expr | None, is_ruled_out: Callable[[Loan], bool]) -> bool:
    """Says false if a loan that was surely there is ruled out."""
    place = place_of(frame, tested) if tested and frame.state.values else None
    if place is None:
        return True
    held, depth = frame.state.get(place.variable), len(place.path)
    there = (loan for loan in held if is_under(loan.path, place.path))
    gone = [loan for loan in there if is_ruled_out(loan._replace(path=loan.path[depth:]))]
    frame.set(place.variable, tuple(loan for loan in held if loan not in gone))
    return not any(loan.sure and not (loan.path or loan.ended) for loan in gone)


def _has(loan: Loan, name: str) -> bool | None:
    if loan.has("path"):
        return False if name in ("read", "write", "seek", "close") else None
    return True if not loan.path and name in loan.kind.needs | loan.kind.ends else None


def _is_a(loan: Loan, types: ast.expr) -> bool | None:
    """None where we cannot tell."""
    names = set(map(last_name, ast.walk(types))) - {None, "os", "pathlib"}
    if loan.has("path"):
        return True if "str" in names and len(names & _PATH_TYPES) > 1 else None
    may_be_data = loan.path or loan.has("descriptor") or not loan.kind.needs
    return False if names <= _DATA_TYPES and not may_be_data else None
