"""The state inside one step, and the few things that can happen to a loan there."""

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto

from scopeguard._compiler.checks.borrows.loans import (
    ITEM,
    STAND_IN,
    Holder,
    Holdings,
    Loan,
    Premise,
    Resource,
    Value,
    inside,
    together,
)
from scopeguard._compiler.checks.borrows.trace import Effect, Effects, LoanTrace, LoanUse, Work
from scopeguard._compiler.semantic.namespaces import Namespace

# Holders that are no variable.
RUNNING = "<running>"  # what the work that has been started needs
STDOUT = "sys.stdout"

_PLAINLY = Effect()


class Following(Enum):
    """Which of a body's own acquisitions are followed."""

    NOTHING = auto()
    SCOPED = auto()
    ALL = auto()
    UNKNOWN_TOO = auto()  # even objects of which we know only that the body closes them


class Frame:
    def __init__(self, function: Namespace, effects: Effects, following: Following) -> None:
        self.function = function
        self.namespace = function  # differs inside a lambda or a comprehension
        self.effects = effects
        self.following = following
        self.follows_plain = following in (Following.ALL, Following.UNKNOWN_TOO)
        self.kind = function.library.kind
        self.state = Holdings({})
        self.trace = LoanTrace()
        self.expects_failure = False  # then neither a use nor an end counts
        self.tolerates_failure = False
        self.has_collected = False  # whether any expression may make what the collector ends
        self.collected: set[ast.AST] = set()  # the calls that put such a thing in a variable
        self.new_wrappers: list[Loan] = []  # that the step has made, and the collector would end
        self.captured: dict[str, set[ast.AST]] = {}  # the closures that mention each variable

    def set(self, holder: Holder, value: Value) -> None:
        self.state = self.state.set(holder, value)

    def learn(self, premise: Premise) -> None:
        self.state = self.state._replace(known=self.state.known | {premise})

    def change(self, is_affected: Callable[[Loan], bool], ended: ast.AST | None = None) -> None:
        """End some loans wherever they are held, or else forget them."""
        for holder, value in self.state.values.items():
            if any(map(is_affected, value)):
                kept = (loan for loan in value if ended or not is_affected(loan))
                changed = (
                    loan._replace(ended=ended) if is_affected(loan) else loan for loan in kept
                )
                self.set(holder, together(changed))

    def made(self, loans: Iterable[Loan], kind: str, origin: ast.AST) -> Value:
        """A value of some kind, or for "[kind]" a list of them, that needs all of these."""
        value = together(loan.derive(self.kind(kind.strip("[]")), origin) for loan in loans)
        return inside(value, ITEM) if kind.startswith("[") else value

    @contextmanager
    def rehearsal(self) -> Iterator[list[Loan]]:
        """Collects what some code will need when it runs, which is not now."""
        needed: list[Loan] = []
        state, trace, self.trace = self.state, self.trace, LoanTrace()
        try:
            yield needed
            needed += (use.loan for use in self.trace.uses if not trace.is_free(use.loan))
            needed += (loan._replace(guessed=True) for loan in self.trace.lent)
        finally:
            self.state, self.trace = state, trace

    def use(self, loan: Loan, node: ast.AST, guessed: bool = False, how: Effect = _PLAINLY) -> None:
        if not (self._waits_for(loan) or self.expects_failure):
            loan = loan._replace(guessed=True) if guessed else loan
            tolerated = how.tolerated or self.tolerates_failure
            self.trace.uses.append(LoanUse(loan, node, how.once, tolerated))

    def lend(self, value: Value, node: ast.AST) -> None:
        """The value goes to a function that we know nothing about, which is taken to borrow."""
        for loan in value:
            if loan.has("lazy"):
                self.use(loan, node, guessed=loan.ended is not None)
            elif loan.ended and loan.kind.traits & {"path", "model"}:
                self.revive(loan)  # the callee may make it again, or give it another session
            elif not (self._waits_for(loan) or loan.ended or loan.kind.name == "attribute"):
                self.trace.lent.append(loan)

    def end(self, loan: Loan, node: ast.AST, how: str) -> None:
        """Something other than its own block ends a value. `how` says what, for the message."""
        if loan.tie == "needs" or loan.ended or self.expects_failure or self.trace.is_free(loan):
            return
        if loan.resource.is_scoped and loan.tie == "is":
            self.trace.ended_early.append((loan, node, how))
        elif loan.sure:
            self.end_everywhere(loan.resource, node)

    def end_everywhere(self, resource: Resource, node: ast.AST) -> None:
        self.change(lambda loan: loan.resource == resource and not loan.ended, node)
        if resource is STAND_IN or self.following is Following.UNKNOWN_TOO:
            self.learn(Premise(resource))

    def revive(self, loan: Loan) -> None:
        self.change(lambda each: each.resource == loan.resource and each.ended is not None)

    def free(self, loan: Loan) -> None:
        """A resource lets go of all that was made from it, or one such value lets go of it."""
        held = (each for value in self.state.values.values() for each in value)
        if loan.tie == "is" or loan.resource is STAND_IN:
            self.trace.freed.add(loan.resource)
        elif loan.tie == "owns" or any(each.path and each.origin is loan.origin for each in held):
            self.trace.freed.add(loan.origin)  # a loop over a list gets to each of its items
        else:
            self.change(lambda each: each.origin is loan.origin)

    # Work that runs alongside

    def start(self, needed: Iterable[Loan], work: Work, origin: ast.AST) -> Value:
        """Gives the loans of the task that stands for it."""
        for loan in needed:
            if loan.ended:
                self.use(loan, work.node)
            else:
                self.trace.lent.append(loan)
        task = self.made((loan for loan in needed if not loan.ended), "task", origin)
        if task:
            self.trace.work.setdefault(origin, work)
            self.set(RUNNING, together(self.state.get(RUNNING) + task))
        return task

    def running(self) -> list[Work]:
        origins = (loan.origin for loan in self.state.get(RUNNING))
        return [self.trace.work[each] for each in origins if each in self.trace.work]

    def _is_held_plainly(self, origin: ast.AST) -> bool:
        """Whether what was made there is in no container, nor in a variable bound twice."""
        return not any(
            loan.origin is origin
            and (loan.path or len(self.function.scope.lookup(str(holder))) > 1)
            for holder, value in self.state.values.items()
            for loan in value
        )

    def _waits_for(self, loan: Loan) -> bool:
        """To use a task, or a thread that has been started, is to wait for it."""
        if "work" not in loan.kind.traits:
            return False
        if (work := self.trace.work.get(loan.origin)) and not loan.ended:
            if self._is_held_plainly(loan.origin):  # then we can tell which paths wait
                work.may_be_waited_for = True
                others = (
                    each for each in self.state.get(RUNNING) if each.origin is not loan.origin
                )
                self.set(RUNNING, tuple(others))
            else:
                work.is_waited_for = True
        elif loan.resource is STAND_IN and not loan.path:
            self.trace.uses.append(LoanUse(loan, loan.origin))
        return bool(work) or loan.kind.name == "task"
