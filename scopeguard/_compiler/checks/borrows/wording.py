"""The wording of the borrow diagnostics. Each takes a loan whose resource has ended."""

import ast

from scopeguard._compiler.checks.borrows.acquisitions import opened_by
from scopeguard._compiler.checks.borrows.loans import Loan
from scopeguard._compiler.checks.borrows.trace import Work
from scopeguard._compiler.reports import Diagnostic, Label
from scopeguard._compiler.semantic.declarations import manager_of
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import namespace_of

_LONGEST_NAME = 40
_HOLDERS = {
    "item": "container",
    "entry": "dictionary",
    "field": "object",
    "result": "function",
    "awaited": "coroutine",
}
# By the name of a kind, or else by a trait.
_TAKE_DATA = {
    "coroutine": "await it inside the block",
    "multiprocessing.AsyncResult": "call `get()` on it inside the block",
    "scopeguard.row": "take its fields inside the block",
    "model": "load the relationship in the query, or read it inside the block",
    "callable": "read the data inside the block, and capture that",
    "array": "copy it inside the block, with `.copy()`",
    "memory": "copy the data out inside the block",
    "path": "read or move the files inside the block, or let the caller make the directory",
}


def returned(module: Module, loan: Loan, node: ast.expr) -> Diagnostic:
    verb = "yielded" if isinstance(node, (ast.Yield, ast.YieldFrom)) else "returned"
    needs = "holds" if loan.path else "reads" if _is_iterator(loan) else "needs"
    fault = f"the {_noun(loan)} {verb} here {needs} it after it is {_ended(loan)}"
    if loan.tie == "is" and not loan.path:
        fault = f"it is {_ended(loan)} before the caller gets it"
    if loan.is_collected:
        fix = "return the object as well, or use `tempfile.mkdtemp()`"
    elif _is_iterator(loan):
        fix = "return a list, or use `yield from` inside the block"
    elif loan.resource.is_scoped:
        fix = _take_data(loan, "return the data, or hand the resource over with `own` and `move`")
    else:
        fix = _take_data(loan, "return the data, or let the caller open and close the resource")
    return _diagnostic(module, "SG101", loan, node, f"escapes its scope: {fault}", fix)


def stored(module: Module, loan: Loan, node: ast.AST, place: ast.expr | str) -> Diagnostic:
    holder = place if isinstance(place, str) else _quoted(place) or "this"
    held = "it" if loan.tie == "is" else f"the {loan.kind.noun} that needs it"
    fault = f"escapes its scope: {holder} keeps {held} after it is {_ended(loan)}"
    fix = _take_data(loan, "store the data, or keep the resource open for as long as its holder")
    return _diagnostic(module, "SG102", loan, node, fault, fix)


def left_running(module: Module, loan: Loan, work: Work) -> Diagnostic:
    noun = "work started here" if work.sort == "work" else work.sort
    fault = f"escapes its scope: the {noun} may still need it after it is {_ended(loan)}"
    fix = f"wait for the {noun} inside the block, or let it open the resource itself"
    if work.sort == "callback":
        fix = "let the callback open the resource itself"
    return _diagnostic(module, "SG103", loan._replace(origin=work.node), work.node, fault, fix)


def ended_early(module: Module, loan: Loan, node: ast.AST, how: str) -> Diagnostic:
    fault = f"is a borrow, and only its scope may end it: {how}"
    fix = "let the block end sooner, or use `own` for a resource that ends early or moves"
    return _diagnostic(module, "SG105", loan, node, fault, fix)


def used_after(module: Module, loan: Loan, node: ast.AST) -> Diagnostic:
    fault = f"is used after it is {_ended(loan)}"
    if loan.path or loan.tie != "is":
        fault += f", through this {_noun(loan)}"
    fix = "move this inside the block"
    if loan.is_collected:
        fix = "keep the object in a variable, or use it in a `with`"
    elif not isinstance(loan.ended, ast.withitem):
        fix = "close it later, or open it again"
    elif _is_iterator(loan):
        fix += ", or make a list there"
    elif loan.has("memory") and loan.tie == "needs":
        fix += ", or make a copy there"
    elif loan.has("model"):
        fix += ", or load the relationship in the query"
    return _diagnostic(module, "SG106", loan, node, fault, fix)


def _diagnostic(
    module: Module, code: str, loan: Loan, node: ast.AST, fault: str, fix: str
) -> Diagnostic:
    end, location = loan.ended, module.location(node)
    name, label = _name(module, loan), f"{_ended(loan)} here"
    if isinstance(end, ast.withitem):
        end, label = (
            end.optional_vars or manager_of(namespace_of(module, end), end),
            f"{_ended(loan)} when this block ends",
        )
    elif loan.is_collected:
        label = f"{_ended(loan)} as soon as nothing refers to this object"
    elif isinstance(end, ast.Call) and _makes_wrapper(module, end):
        label = "closed when this wrapper is collected"
        fix = "call `detach()` on the wrapper when you have finished with it"
    labels = [Label(module.location(end or node), label)]
    if loan.origin is not loan.resource.site and hasattr(loan.origin, "lineno"):
        origin = module.location(loan.origin)
        if not origin.line <= location.line <= origin.end_line:
            labels.append(Label(origin, f"this still needs {name}"))
    return Diagnostic(
        code,
        "warning" if loan.guessed else "error",
        location,
        f"{name} {fault}",
        fix,
        tuple(labels),
        stops_import=loan.resource.is_scoped and not loan.guessed,
        is_borrow=True,
    )


def _makes_wrapper(module: Module, call: ast.Call) -> bool:
    kind = opened_by(namespace_of(module, call), call)
    return kind is not None and kind.collector_ends


def _name(module: Module, loan: Loan) -> str:
    """What the code calls the resource where it ends."""
    named: ast.expr | None = None
    match loan.ended:
        case ast.withitem(_, target) as item:
            named = (
                manager_of(namespace_of(module, item), item)
                if isinstance(target, ast.Tuple | None)
                else target
            )
        case ast.Call() as call if loan.is_collected:
            named = call
        case ast.Call(ast.Attribute(receiver), []):
            named = receiver
        case ast.Call(_, [ast.Name() as only]):
            named = only
    return (_quoted(named) if named else None) or "the resource"


def _quoted(expression: ast.expr) -> str | None:
    text = ast.unparse(expression)
    return f"`{text}`" if len(text) <= _LONGEST_NAME else None


def _is_iterator(loan: Loan) -> bool:
    return loan.has("lazy") and loan.has("iterable")


def _noun(loan: Loan) -> str:
    return _HOLDERS[loan.path[0].via] if loan.path else loan.kind.noun


def _ended(loan: Loan) -> str:
    return "deleted" if "path" in loan.kind.traits else "closed"


def _take_data(loan: Loan, otherwise: str) -> str:
    if "lazy" in loan.kind.traits and "iterable" in loan.kind.traits:
        return "make a list of it inside the block"
    about = {loan.kind.name, *(loan.kind.traits if loan.tie != "is" or loan.has("path") else ())}
    return next((fix for key, fix in _TAKE_DATA.items() if key in about), otherwise)
