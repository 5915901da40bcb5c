"""The wording of the borrow diagnostics."""

import ast

from scopeguard._compiler.checks.borrows.loans import Loan
from scopeguard._compiler.reports import Diagnostic, Label
from scopeguard._compiler.semantic.module import Module

_HOLDERS = {
    "item": "container",
    "entry": "dictionary",
    "field": "object",
    "result": "function",
    "awaited": "coroutine",
}
_LAZY = ("iterator", "generator")
_TAKE_DATA = {
    "array": "copy it inside the block, with `.copy()`",
    "view": "copy the data out inside the block",
    "row": "take its fields inside the block",
    "path": "read or move the files inside the block, or let the caller make the directory",
    "coroutine": "await it inside the block",
    "result": "call `get()` on it inside the block",
    "function": "read the data inside the block, and capture that",
}


def returned(module: Module, loan: Loan, node: ast.AST, verb: str) -> Diagnostic:
    if loan.direct and not loan.path:
        fault = f"it is {_ended(loan)} before the caller gets it"
    else:
        fault = f"the {_noun(loan)} {verb} here {_needs(loan)} it after it is {_ended(loan)}"
    if not loan.path and loan.kind.noun in _LAZY:
        fix = "return a list, or use `yield from` inside the block"
    elif loan.resource.strict:
        fix = _take_data(loan, "return the data, or hand the resource over with `own` and `move`")
    else:
        fix = _take_data(loan, "return the data, or let the caller open and close the resource")
    message = f"{loan.resource.name} escapes its scope: {fault}"
    return _diagnostic(module, "SG101", loan, node, message, fix)


def stored(module: Module, loan: Loan, node: ast.AST, place: str) -> Diagnostic:
    held = "it" if loan.direct else f"the {loan.kind.noun} that needs it"
    message = (
        f"{loan.resource.name} escapes its scope: {place} keeps {held} after it is {_ended(loan)}"
    )
    fix = _take_data(loan, "store the data, or keep the resource open for as long as its holder")
    return _diagnostic(module, "SG102", loan, node, message, fix)


def left_running(module: Module, loan: Loan, node: ast.AST, work: str) -> Diagnostic:
    message = (
        f"{loan.resource.name} escapes its scope: "
        f"the {work} may still need it after it is {_ended(loan)}"
    )
    fix = f"let the {work} open the resource itself"
    if work != "callback":
        fix = f"wait for the {work} inside the block, or let it open the resource itself"
    return _diagnostic(module, "SG103", loan._replace(origin=node), node, message, fix)


def ended_early(module: Module, loan: Loan, node: ast.AST, how: str) -> Diagnostic:
    message = f"{loan.resource.name} is a borrow, and only its scope may end it: {how}"
    fix = "let the block end sooner, or use `own` for a resource that ends early or moves"
    return _diagnostic(module, "SG105", loan, node, message, fix)


def used_after(module: Module, loan: Loan, node: ast.AST) -> Diagnostic:
    message = f"{loan.resource.name} is used after it is {_ended(loan)}"
    if loan.path or not loan.direct:
        message += f", through this {_noun(loan)}"
    fix = "move this inside the block"
    if loan.kind.noun in _LAZY:
        fix += ", or make a list there"
    elif loan.kind.noun in ("array", "view"):
        fix += ", or make a copy there"
    return _diagnostic(module, "SG106", loan, node, message, fix)


def _diagnostic(
    module: Module, code: str, loan: Loan, node: ast.AST, message: str, fix: str
) -> Diagnostic:
    resource = loan.resource
    assert resource.site is not None
    location = module.location(node)
    if resource.ended_by:
        labels = [Label(module.location(resource.ended_by), f"{_ended(loan)} here")]
    else:
        labels = [Label(module.location(resource.site), f"{_ended(loan)} when this block ends")]
    origin = module.location(loan.origin)
    if loan.origin is not resource.site and not origin.line <= location.line <= origin.end_line:
        labels.append(Label(origin, f"this still needs {resource.name}"))
    return Diagnostic(
        code, "error", location, message, fix, tuple(labels), resource.strict, is_borrow=True
    )


def _noun(loan: Loan) -> str:
    return _HOLDERS[loan.path[0].via] if loan.path else loan.kind.noun


def _needs(loan: Loan) -> str:
    if loan.path:
        return "holds"
    return "reads" if loan.kind.noun in _LAZY else "needs"


def _ended(loan: Loan) -> str:
    return "deleted" if loan.kind.noun == "path" else "closed"


def _take_data(loan: Loan, otherwise: str) -> str:
    if loan.kind.noun in _LAZY:
        return "make a list of it inside the block"
    return _TAKE_DATA.get(loan.kind.noun, otherwise)
