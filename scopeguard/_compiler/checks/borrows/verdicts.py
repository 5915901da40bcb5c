"""Judges the trace of a body: which of its events are faults."""

import ast
from collections.abc import Iterator

from scopeguard._compiler.checks.borrows import places, wording
from scopeguard._compiler.checks.borrows.classes import is_needed_after_construction
from scopeguard._compiler.checks.borrows.flow import BorrowFlow
from scopeguard._compiler.checks.borrows.loans import Loan, Resource
from scopeguard._compiler.checks.borrows.models import is_loaded_by_caller
from scopeguard._compiler.checks.borrows.trace import Handover, LoanStore, LoanUse
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.semantic.graph import Action
from scopeguard._compiler.syntax.statements import FUNCTIONS


def verdicts(flow: BorrowFlow) -> Iterator[Diagnostic]:
    trace, module = flow.trace, flow.function.module
    judge = _Judge(flow)
    blamed = set()
    for use in filter(judge.is_too_late, trace.uses):
        blamed.add(use.loan.resource)
        yield wording.used_after(module, use.loan, use.node)
    for handover in trace.returned:
        if escaping := judge.escaping(handover):
            blamed.add(escaping.resource)
            yield wording.returned(module, escaping, handover.node)
    for loan in trace.left_running:
        work = trace.work[loan.origin]
        if not (work.is_waited_for or trace.is_free(loan) or loan.resource in trace.suspended):
            loan = loan._replace(guessed=loan.guessed or work.may_be_waited_for)
            yield wording.left_running(module, loan, work)
    for loan, node, how in trace.ended_early:
        yield wording.ended_early(module, loan._replace(ended=loan.resource.site), node, how)
    for store in trace.lasting_stores():
        block = trace.blocks.get(store.loan.resource)
        if block and judge.outlives(store, block, store.loan.resource in blamed):
            yield wording.stored(module, store.loan._replace(ended=block), store.node, store.place)


class _Judge:
    def __init__(self, flow: BorrowFlow) -> None:
        self._flow, self._trace = flow, flow.trace
        self._lent = {loan.resource for loan in flow.trace.lent}
        self.used: set[Resource] = {
            use.loan.resource for use in flow.trace.uses if not use.loan.ended
        }
        self._holders = {store.variable for store in flow.trace.stores}

    def _was_used(self, resource: Resource) -> bool:
        return resource in self.used or resource in self._lent

    def is_too_late(self, use: LoanUse) -> bool:
        loan, end = use.loan, use.loan.ended
        if not end or self._trace.is_free(loan) or (use.once and loan.resource in self.used):
            return False
        if self._trace.may_keep_wrapper(loan):
            return False
        if "model" in loan.kind.traits:
            return not self._was_used(loan.resource)
        if not isinstance(end, ast.Call):
            return True
        # Code that closes by hand often reopens under a condition that we cannot read.
        closed = getattr(getattr(end.func, "value", None), "id", "")
        lines = (
            getattr(each.node, "lineno", 0) for each in self._flow.function.scope.lookup(closed)
        )
        may_reopen = any(end.lineno < line < getattr(use.node, "lineno", 0) for line in lines)
        return not (may_reopen or use.tolerated or loan.guessed)

    def escaping(self, handover: Handover) -> Loan | None:
        """The loan, if the caller gets it ended and will want it open."""
        loan, node, ended_before = handover
        if not loan.ended or loan.is_collected:
            # A folder in which nothing was done may have been made only for its name.
            gone = loan._replace(
                ended=loan.resource.site, guessed=not self._was_used(loan.resource)
            )
            return gone if self._outlives_its_object(loan) else None
        if self._trace.may_keep_wrapper(loan):
            return None
        is_late = ended_before and not isinstance(loan.ended, ast.withitem)
        if is_late and (loan.tie != "needs" or loan.has("path")):
            return None  # what is closed by hand is returned on purpose
        name = getattr(node, "id", "")
        if name in self._holders and places.callers_variable(self._flow, name):
            return None  # the store is the finding, as it is for `self`
        if loan.kind.guessed and not loan.resource.is_scoped and not loan.path:
            loan = loan._replace(guessed=True)
        is_started = loan.origin in self._trace.work
        return loan if not is_started and self._is_harmful(loan, ended_before) else None

    def _outlives_its_object(self, loan: Loan) -> bool:
        """Whether a path is returned without the object whose collection deletes it."""
        trace, site = self._trace, loan.resource.site
        if loan.kind.name not in ("path", "folder") or loan.tie != "needs":
            return False
        if any(each.tie == "is" for each in trace.passed_on(loan.resource)):
            return False
        function = self._flow.function
        inner = (each for each in ast.walk(function.node) if each is not function.node)
        has_closure = any(isinstance(each, (*FUNCTIONS, ast.Lambda)) for each in inner)
        return not has_closure and (site in self._flow.collected or loan.ended is site)

    def _is_harmful(self, loan: Loan, ended_before: bool) -> bool:
        """Whether a loan is a fault in the hands of code that runs after its resource has ended."""
        resource, kind = loan.resource, loan.kind
        if loan.tie == "is" and resource.is_scoped and not ended_before:
            return resource not in self._trace.freed
        if self._trace.is_free(loan):
            return False
        is_used = self._was_used(resource)
        if "model" in kind.traits:  # it is usually right to hand one on
            return not is_used and is_loaded_by_caller(self._flow.function, kind)
        match kind.useful_ended:
            case "always":
                return False
            case "once read" if not loan.path and resource in self.used:
                return False
            case "after its block" if ended_before and (loan.tie == "is" or not loan.path):
                return False
            case "if untouched" if not is_used:
                return False
        if loan.holder and not resource.is_scoped:
            return is_needed_after_construction(loan, self._flow.effects, is_used)
        return True

    def outlives(self, store: LoanStore, block: ast.withitem, is_blamed: bool) -> bool:
        """Whether the holder of a stored loan is still about when the block has ended."""
        flow, resource, variable = self._flow, store.loan.resource, store.variable
        line, is_strict = block.context_expr.lineno, resource.is_scoped
        if getattr(store.node, "lineno", 0) < line or resource in self._trace.suspended:
            return False  # at a `yield` the caller runs, and may use whatever has been stored
        if not self._is_harmful(store.stored, store.loan.ended is not None):
            return False
        if variable is None or places.callers_variable(flow, variable):
            return is_strict or not flow.is_parked(store)
        first = flow.function.scope.lookup(variable)[0].node
        if is_blamed or getattr(first, "lineno", 0) >= line:
            return False  # a later use or return is reported in its own right
        if isinstance(flow.function.node, ast.Module):
            return is_strict or not flow.is_parked(store)
        exits = (step for step in flow.graph.steps_of(block) if step.action is Action.EXIT)
        return is_strict and any(flow.liveness.is_live_before(variable, each) for each in exits)
