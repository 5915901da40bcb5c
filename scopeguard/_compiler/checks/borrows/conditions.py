"""What a test shows about a variable on each of its two sides."""

import ast
from collections.abc import Callable

from scopeguard._compiler.checks.borrows.classes import polarity
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.kinds import words
from scopeguard._compiler.checks.borrows.loans import Loan, is_under
from scopeguard._compiler.checks.borrows.stores import place_of
from scopeguard._compiler.checks.borrows.variables import Changes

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


def assume(
    frame: Frame, test: ast.expr, outcome: bool, only: str | None = None, else_raises: bool = False
) -> None:
    """Drop the loans that a variable or field cannot have when the test has this outcome.

    A test that raises for a closed resource makes no later use safe.
    """
    if not frame.variables.values:
        return
    subject, truth = polarity(test)
    truth = truth == outcome
    if isinstance(subject, ast.BoolOp):
        if truth == isinstance(subject.op, ast.And):
            for operand in subject.values:
                assume(frame, operand, truth, only, else_raises)
        return
    if frame.outcomes and only is None:
        for name, (merged, value) in frame.outcomes.get(
            _outcome(frame, subject, truth), {}
        ).items():
            if frame.variables.get(name) == merged:
                frame.variables.set(name, tuple(loan for loan in merged if loan in value))
    tested, ruled_out = _ruled_out(subject, truth, else_raises)
    root = tested
    while isinstance(root, ast.Attribute):
        root = root.value
    if not (tested and isinstance(root, ast.Name) and only in (None, root.id)):
        return
    if (held := frame.variables.get(root.id)) and (place := place_of(frame.namespace, tested)):
        depth = len(place.path)
        kept = (
            loan
            for loan in held
            if not (
                is_under(loan.path, place.path) and ruled_out(loan._replace(path=loan.path[depth:]))
            )
        )
        frame.variables.set(root.id, tuple(kept))


def remember(frame: Frame, test: ast.expr, sides: list[Changes], before: Changes) -> None:
    """Note what each side of an `if` left, for when the same test is made again."""
    subject, truth = polarity(test)
    for outcome, changes in zip((truth, not truth), sides, strict=True):
        frame.outcomes[_outcome(frame, subject, outcome)] = {
            name: (frame.variables.get(name), changes.get(name, value))
            for name, value in before.items()
        }


def _outcome(frame: Frame, subject: ast.expr, truth: bool) -> tuple[str, bool]:
    return frame.function.module.source.segment(subject), truth


def is_about_loans(frame: Frame, test: ast.expr) -> bool:
    """Whether a test only asks if there is a resource to close, as `if f is not None` does."""
    subject, _ = polarity(test)
    if isinstance(subject, ast.Attribute) and subject.attr in _CLOSED:
        subject = subject.value
    return isinstance(subject, ast.Name) and bool(frame.variables.get(subject.id))


def _ruled_out(
    subject: ast.expr, truth: bool, else_raises: bool
) -> tuple[ast.expr | None, Callable[[Loan], bool]]:
    arguments = subject.args if isinstance(subject, ast.Call) else []
    asked = subject.func if isinstance(subject, ast.Call) else subject
    question = getattr(asked, "attr", None) or getattr(asked, "id", None)
    if not isinstance(subject, ast.Name) and (question in _CLOSED or question in _OPEN):
        is_open = truth == (question in _OPEN) and not else_raises
        variable = arguments[0] if arguments else getattr(asked, "value", None)
        return variable, lambda loan: is_open and (loan.dead or loan.resource.site is None)
    if isinstance(subject, (ast.Name, ast.Attribute)):
        return subject, lambda loan: not truth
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
    united = []
    while isinstance(types, ast.BinOp):
        united.append(types.right)
        types = types.left
    return united + (types.elts if isinstance(types, ast.Tuple) else [types])
