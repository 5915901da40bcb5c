"""What a test shows about a variable on each of its two sides."""

import ast
from collections.abc import Callable

from scopeguard._compiler.analysis.borrows.classes import polarity
from scopeguard._compiler.analysis.borrows.frame import Frame
from scopeguard._compiler.analysis.borrows.kinds import words
from scopeguard._compiler.analysis.borrows.loans import Loan

_CLOSED = words("closed _closed is_closed")
_OPEN = words("is_open is_connected connected exists is_dir is_file isdir isfile")
_DATA_TYPES = words("str bytes bytearray int float list tuple dict PathLike Path PurePath")
_PATH_TYPES = words("str PathLike Path PurePath")


def known_truth(frame: Frame, test: ast.expr) -> bool | None:
    """The outcome of a test on a constant, or on a parameter that the call has fixed."""
    if isinstance(test, ast.Constant):
        return bool(test.value)
    if not frame.flags:
        return None
    if isinstance(test, ast.BoolOp):
        decisive = isinstance(test.op, ast.Or)
        operands = {known_truth(frame, operand) for operand in test.values}
        return decisive if decisive in operands else None if None in operands else not decisive
    subject, truth = polarity(test)
    if isinstance(subject, ast.Name) and subject.id in frame.flags:
        return frame.flags[subject.id] == truth
    return None


def assume(frame: Frame, test: ast.expr, outcome: bool, only: str | None = None) -> None:
    """Drop the loans that a variable cannot have when the test has this outcome."""
    if not frame.variables.values:
        return
    subject, truth = polarity(test)
    truth = truth == outcome
    if isinstance(subject, ast.BoolOp):
        if truth == isinstance(subject.op, ast.And):
            for operand in subject.values:
                assume(frame, operand, truth, only)
        return
    variable, ruled_out = _ruled_out(subject, truth)
    if isinstance(variable, ast.Name) and only in (None, variable.id):
        value = frame.variables.get(variable.id)
        frame.variables.set(variable.id, tuple(loan for loan in value if not ruled_out(loan)))


def is_about_loans(frame: Frame, test: ast.expr) -> bool:
    """Whether a test only asks if there is a resource to close, as `if f is not None` does."""
    subject, _ = polarity(test)
    if isinstance(subject, ast.Attribute) and subject.attr in _CLOSED:
        subject = subject.value
    return isinstance(subject, ast.Name) and bool(frame.variables.get(subject.id))


def _ruled_out(subject: ast.expr, truth: bool) -> tuple[ast.expr | None, Callable[[Loan], bool]]:
    arguments = subject.args if isinstance(subject, ast.Call) else []
    asked = subject.func if isinstance(subject, ast.Call) else subject
    question = getattr(asked, "attr", None) or getattr(asked, "id", None)
    if isinstance(subject, ast.Name):
        return subject, lambda loan: not truth
    if question in _CLOSED or question in _OPEN:
        is_open = truth == (question in _OPEN)
        variable = arguments[0] if arguments else getattr(asked, "value", None)
        return variable, lambda loan: is_open and loan.dead
    if question == "hasattr" and len(arguments) == 2:
        name = str(getattr(arguments[1], "value", ""))
        return arguments[0], lambda loan: not loan.path and _has(loan, name) == (not truth)
    if question == "isinstance" and len(arguments) == 2:
        return arguments[0], lambda loan: _is_instance(loan, arguments[1]) == (not truth)
    return None, lambda loan: False


def _has(loan: Loan, name: str) -> bool | None:
    if "path" in loan.kind.traits:
        return False if name in ("read", "write", "seek", "close") else None
    return True if name in (loan.kind.needs or ()) else None


def _is_instance(loan: Loan, types: ast.expr) -> bool | None:
    """None where we cannot tell."""
    if loan.path:
        return None
    names = {getattr(each, "attr", None) or getattr(each, "id", None) for each in _listed(types)}
    if "path" in loan.kind.traits:
        return True if "str" in names and len(names & _PATH_TYPES) > 1 else None
    is_data = loan.kind.noun in ("descriptor", "resource", "value")
    return False if names <= _DATA_TYPES and not is_data else None


def _listed(types: ast.expr) -> list[ast.expr]:
    if isinstance(types, ast.BinOp):
        return [*_listed(types.left), types.right]
    return types.elts if isinstance(types, ast.Tuple) else [types]
