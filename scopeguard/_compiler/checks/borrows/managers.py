"""Entering one item of a `with` statement."""

import ast
from typing import NamedTuple

from scopeguard._compiler.checks.borrows import library, stores
from scopeguard._compiler.checks.borrows.acquisitions import Acquisition, scoped_arguments
from scopeguard._compiler.checks.borrows.expressions import bind, evaluate
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import Loan, Resource, Value, bare, join
from scopeguard._compiler.checks.borrows.operations import awaited


class Entered(NamedTuple):
    resource: Resource | None
    variable: str | None  # that names the manager
    expects_failure: bool
    swallows: bool


def enter(frame: Frame, statement: ast.stmt, item: ast.withitem, plain: bool) -> Entered:
    namespace, target = frame.namespace, item.optional_vars
    scoped = scoped_arguments(namespace, item.context_expr)
    manager, terminal = scoped or (item.context_expr, None)
    value = _reentered(frame, manager, evaluate(frame, manager), bool(scoped))
    stores.undo_stores_by(frame, manager)  # a manager's exit restores what it set
    if scoped:
        acquired = frame.acquisitions.under_scoped(namespace, manager, terminal)
    else:
        acquired = frame.acquisitions.under_with(namespace, manager) if plain else None
    if acquired is None and plain and (known := _closing_loan(value)):
        acquired = Acquisition.of(known.kind)  # such as a process's pipe, or an argument
    resource = None
    if acquired:
        site = target or manager
        name = stores.quoted(manager if isinstance(site, ast.Tuple) else site) or "the resource"
        resource = Resource(name, site, statement, bool(scoped), acquired.closes, terminal)
        value = _take_over(frame, value, resource, site)
        _bind_manager(frame, manager, Loan(resource, site, acquired.kind, direct=True))
        if acquired.bound[0].kind.noun == "path":
            value = ()  # a folder made inside another is not that one
        value = join(value, tuple(Loan(resource, site, *shape) for shape in acquired.bound))
    if target is not None:
        _bind_target(frame, target, value, bool(scoped))
    callee = manager.func if isinstance(manager, ast.Call) else manager
    return Entered(
        resource,
        getattr(target or manager, "id", None),
        namespace.is_listed(callee, library.EXPECTS_FAILURE),
        namespace.is_listed(callee, library.SWALLOWERS),
    )


def opened_for_block(frame: Frame, target: ast.expr, value: ast.expr, plain: bool) -> Value:
    """For `f = open(path)` before `with f:`, so that what is made from it between is followed."""
    if not (plain and isinstance(target, ast.Name) and target.id in frame.function.manager_names):
        return ()
    acquired = frame.acquisitions.under_with(frame.namespace, value)
    if acquired is None or acquired.kind.needs is None or not isinstance(value, ast.Call):
        return ()
    return (Loan(Resource(target.id, awaits_block=True), value, acquired.kind, direct=True),)


def _take_over(frame: Frame, value: Value, resource: Resource, site: ast.expr) -> Value:
    """From here on, and on this path only, what was opened earlier belongs to this block."""
    earlier = {loan.resource for loan in bare(value) if loan.direct and loan.resource.awaits_block}
    for name in [name for each in earlier for name in frame.variables.holders[each]]:
        moved = (
            loan._replace(resource=resource, origin=site if loan.direct else loan.origin)
            if loan.resource in earlier
            else loan
            for loan in frame.variables.get(name)
        )
        frame.variables.set(name, tuple(moved))
    return tuple(loan for loan in value if loan.resource not in earlier)


def _reentered(frame: Frame, manager: ast.expr, value: Value, strict: bool) -> Value:
    """Enter a value that already needs a resource, and give the loans that `as` inherits."""
    closer = _closed_by(frame, manager)
    for loan in bare(value):
        kind = loan.kind
        if loan.dead and (kind.needs is None or not kind.needs_for("__enter__")):
            # Many managers can be entered again, and nothing shows that this one cannot.
            if isinstance(manager, ast.Name):
                frame.forget(manager.id, loan.resource)
        elif loan.dead:
            frame.use(loan, manager)
        elif closer or (_exit_closes(loan) and (strict or kind.needs is not None)):
            frame.end_early(loan, manager, "this block closes it too")
    awaited(frame, tuple(loan for loan in value if loan.kind.noun == "coroutine"), manager)
    return tuple(loan for loan in value if not loan.dead and loan.kind.noun != "coroutine")


def _closed_by(frame: Frame, manager: ast.expr) -> ast.expr | None:
    """`x`, for `closing(x)`."""
    if isinstance(manager, ast.Call) and frame.namespace.qualified(manager.func) in library.CLOSERS:
        return next(iter(manager.args), None)
    return None


def _exit_closes(loan: Loan) -> bool:
    return loan.kind.exit_closes and "__exit__" in loan.kind.terminals


def _closing_loan(value: Value) -> Loan | None:
    streams = (loan for loan in bare(value) if loan.kind.noun in ("file", "stream"))
    return next(streams, None)


def _bind_manager(frame: Frame, manager: ast.expr, loan: Loan) -> None:
    """After `with f:` or `with closing(f):`, the variable that held the resource is spent too."""
    manager = _closed_by(frame, manager) or manager
    if isinstance(manager, ast.NamedExpr):
        manager = manager.target
    if isinstance(manager, ast.Name) and loan.kind.needs is not None and loan.resource.closes:
        frame.variables.set(manager.id, join(frame.variables.get(manager.id), (loan,)))


def _bind_target(frame: Frame, target: ast.expr, value: Value, strict: bool) -> None:
    if isinstance(target, (ast.Tuple, ast.List)):
        value = tuple(loan for loan in value if loan.path)  # a part of it is not the resource
    bind(frame, target, value, target)
    place = stores.place_of(frame.namespace, target)
    if place and not strict:  # `with open(path) as self.file` parks it on purpose
        for loan in frame.variables.get(place.variable):
            stores.note_lent(frame, place.variable, loan)
