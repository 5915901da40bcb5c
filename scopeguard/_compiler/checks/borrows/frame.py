"""The state of one pass over one function, and the judgement of what happens to each loan."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from scopeguard._compiler.checks.borrows import findings
from scopeguard._compiler.checks.borrows.acquisitions import Acquisitions
from scopeguard._compiler.checks.borrows.classes import is_needed_after_construction
from scopeguard._compiler.checks.borrows.effects import Effects, Flags
from scopeguard._compiler.checks.borrows.library import KINDS
from scopeguard._compiler.checks.borrows.loans import Loan, Resource, Value, join
from scopeguard._compiler.checks.borrows.names import Namespace
from scopeguard._compiler.checks.borrows.variables import Variables
from scopeguard._compiler.reports import Diagnostic

_WORK = (KINDS["task"], KINDS["thread"])


@dataclass
class Store:
    """A loan that was put in a holder. It is judged last, since the function may take it out."""

    loan: Loan  # as the holder has it
    holder: str | None  # the variable; None for something global that has no name here
    node: ast.AST
    place: str  # for the message
    undone: bool = False
    lent: bool = False  # the holder was put to work while the resource was open


@dataclass
class Work:
    """A task, thread or callback that has been started."""

    loans: Value
    node: ast.AST
    noun: str
    # Leaving the `with` of this variable, or of these resources, waits for it.
    executor: str | None = None
    executor_resources: set[Resource] = field(default_factory=set)
    waited: bool = False


class Frame:
    def __init__(
        self,
        namespace: Namespace,
        effects: Effects,
        acquisitions: Acquisitions,
        flags: Flags = frozenset(),
    ) -> None:
        self.function = namespace
        self.namespace = namespace  # differs inside a lambda or a comprehension
        self.effects = effects
        self.acquisitions = acquisitions
        self.flags = dict(flags)
        self.variables = Variables()
        self.stores: dict[str | None, list[Store]] = {}
        self.work: dict[ast.AST, Work] = {}
        self.unfinished: list[Work] = []
        self.returned: Value = ()
        self.yielded: Value = ()
        self.conditions = 0  # the branches around the present statement
        # By a test's text and outcome: what variables held after its `if`, and on that side.
        self.outcomes: dict[tuple[str, bool], dict[str, tuple[Value, Value]]] = {}
        self.expecting_failure = 0
        self.reported: dict[tuple[str, int], Diagnostic] = {}  # one of a code on a line
        self.blamed: set[ast.AST | None] = set()  # the scopes that have a finding
        self._deferred: list[Loan] | None = None

    # Uses

    @contextmanager
    def deferring(self) -> Iterator[list[Loan]]:
        """Collects what some code will need when it runs, which is not now."""
        outer, self._deferred = self._deferred, []
        try:
            yield self._deferred
        finally:
            self._deferred = outer

    @property
    def is_deferring(self) -> bool:
        return self._deferred is not None

    def use(self, loan: Loan, node: ast.AST) -> None:
        """The code at `node` needs the live resource."""
        if self._waits_for(loan) or self.expecting_failure:
            return
        if loan.dead:
            self._report(findings.used_after(self.function.module, loan, node), loan)
        elif self._deferred is not None:
            self._deferred.append(loan)
        else:
            loan.resource.used = True

    def lend(self, value: Value, node: ast.AST) -> None:
        """The value goes to a function that we know nothing about, which is taken to borrow."""
        for loan in value:
            if self._waits_for(loan) or loan.kind is KINDS["attribute"]:
                continue
            if not loan.path and loan.kind.noun in ("iterator", "generator", "coroutine"):
                self.use(loan, node)  # these are good for nothing but running
            elif self._deferred is None:
                loan.resource.lent = True
            elif not loan.dead:
                self._deferred.append(loan)

    def end_early(self, loan: Loan, node: ast.AST, how: str) -> None:
        if not loan.direct or loan.resource.ended or self.is_deferring or self.expecting_failure:
            return
        if loan.resource.strict:
            self._report(findings.ended_early(self.function.module, loan, node, how), loan)
        loan.resource.closed |= not self.conditions

    def close_variable(self, name: str, node: ast.AST) -> None:
        """`name.close()` inside a plain `with`: on this path, its scope ends here."""

        def closed(loan: Loan) -> Loan:
            resource = loan.resource
            if (
                resource.strict
                or resource.ended
                or not (resource.site and loan.direct)
                or loan.path
            ):
                return loan
            return loan._replace(resource=replace(resource, ended=True, ended_by=node))

        if not (self.is_deferring or self.expecting_failure):
            self.variables.set(name, tuple(map(closed, self.variables.get(name))))

    def forget(self, name: str, resource: Resource) -> None:
        value = self.variables.get(name)
        self.variables.set(name, tuple(loan for loan in value if loan.resource is not resource))

    # Escapes

    def hand_out(self, value: Value, node: ast.AST, verb: str) -> None:
        """The caller gets the value once every scope here has ended."""
        for loan in value:
            if loan.resource.site and loan.origin not in self.work and self.is_harmful(loan):
                self._report(findings.returned(self.function.module, loan, node, verb), loan)

    def is_harmful(self, loan: Loan) -> bool:
        """Whether a loan is a fault in the hands of code that runs after its scope."""
        resource, kind = loan.resource, loan.kind
        if kind is KINDS["task"] or kind is KINDS["attribute"]:
            return False
        if loan.direct and resource.strict and not resource.ended and not resource.settled:
            return True
        if not loan.at_risk or kind.keepsake == "always":
            return False
        if kind.keepsake == "once read" and resource.used and not loan.path:
            return False
        if kind.keepsake == "afterwards" and resource.ended and (loan.direct or not loan.path):
            return False
        if kind is KINDS["temporary name"] and not (resource.used or resource.lent):
            return False  # the file was made only to get an unused name
        if loan.holder and not resource.strict:
            return is_needed_after_construction(loan, self.effects)
        return True

    def report_store(self, store: Store) -> None:
        module = self.function.module
        self._report(findings.stored(module, store.loan, store.node, store.place), store.loan)

    # Work that runs alongside

    def start(self, work: Work, origin: ast.AST) -> None:
        if self._deferred is not None:
            self._deferred.extend(work.loans)
            return
        for loan in work.loans:
            if loan.dead:
                self.use(loan, work.node)
        earlier = self.work.get(origin)
        if earlier and not earlier.waited:
            earlier.loans = join(earlier.loans, work.loans)
        else:
            self.work[origin] = work
            self.unfinished.append(work)

    def wait_for_all(self) -> None:
        for work in self.unfinished:
            work.waited |= work.noun != "callback"
        self.unfinished = [work for work in self.unfinished if not work.waited]

    def leave_manager(self, variable: str | None, resource: Resource | None, ends: bool) -> None:
        """A `with` item ends. `ends` is false where its block runs for ever."""
        for work in self.unfinished:
            work.waited |= not ends or resource in work.executor_resources
            work.waited |= variable is not None and work.executor == variable
            for loan in work.loans:
                if loan.resource is resource and loan.at_risk and not work.waited:
                    found = findings.left_running(self.function.module, loan, work.node, work.noun)
                    self._report(found, loan)
        if resource:
            resource.ended = True
        self.unfinished = [
            work
            for work in self.unfinished
            if not work.waited and not all(loan.resource.ended for loan in work.loans)
        ]

    def _waits_for(self, loan: Loan) -> bool:
        if loan.kind not in _WORK:
            return False
        if work := self.work.get(loan.origin):
            work.waited = True
        elif loan.resource.site is None and not loan.path:
            loan.resource.used = True
        return bool(work) or loan.kind is KINDS["task"]

    def _report(self, diagnostic: Diagnostic, loan: Loan) -> None:
        self.blamed.add(loan.resource.site)
        self.reported.setdefault((diagnostic.code, diagnostic.location.line), diagnostic)
