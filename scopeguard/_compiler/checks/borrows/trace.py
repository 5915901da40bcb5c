"""What happens to loans in one body, and what that comes to for a caller.

Each state that the solver passes through stands for real paths, so an event is noted as soon as it
is seen. Sets of events do not say on which path: what may excuse a finding excuses it on all.
"""

import ast
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from scopeguard._compiler.checks.borrows.loans import Loan, Premises, Resource, Value
from scopeguard._compiler.semantic.namespaces import Namespace


class LoanUse(NamedTuple):
    """The code at `node` needs the live resource."""

    loan: Loan
    node: ast.AST
    once: bool = False  # only to fill a cache, which an earlier use may have filled
    tolerated: bool = False  # a handler lets it fail


class Handover(NamedTuple):
    """The caller gets a loan."""

    loan: Loan
    node: ast.expr
    ended_before: bool  # the `return`, and not on its way out


class LoanStore(NamedTuple):
    loan: Loan  # as the variable has it
    stored: Loan  # as it was given
    variable: str | None  # None for something global that has no name here
    node: ast.AST
    place: ast.expr | str  # for the message


@dataclass
class Work:
    """A task, thread or callback that has been started."""

    node: ast.AST
    sort: Literal["task", "thread", "callback", "work"]  # the last is whatever a callee starts
    starter: tuple[str | Resource, ...]  # to leave the `with` of one of these is to wait for it
    is_waited_for: bool = False
    may_be_waited_for: bool = False  # by a later call that we cannot see into


@dataclass
class LoanTrace:
    uses: list[LoanUse] = field(default_factory=list)
    lent: list[Loan] = field(default_factory=list)  # to code that we know nothing about
    returned: list[Handover] = field(default_factory=list)
    yielded: list[Loan] = field(default_factory=list)
    stores: dict[LoanStore, None] = field(default_factory=dict)
    ended_early: list[tuple[Loan, ast.AST, str]] = field(default_factory=list)
    left_running: list[Loan] = field(default_factory=list)
    work: dict[ast.AST, Work] = field(default_factory=dict)  # by the origin of its loans
    blocks: dict[Resource, ast.withitem] = field(default_factory=dict)  # that end each
    wrappers: set[ast.AST] = field(default_factory=set)  # which end a stream when collected
    # Pairs of a variable and a resource that it holds.
    put_to_work: set[tuple[str, Resource]] = field(default_factory=set)
    taken_out: set[tuple[str | None, Resource]] = field(default_factory=set)
    replaced: set[Resource] = field(default_factory=set)  # where a caller can see it
    suspended: set[Resource] = field(default_factory=set)  # open at a `yield`
    # Resources that nothing made from them needs any more, and origins of values that need none.
    freed: set[Resource | ast.AST] = field(default_factory=set)

    def is_free(self, loan: Loan) -> bool:
        return loan.tie != "is" and (loan.resource in self.freed or loan.origin in self.freed)

    def passed_on(self, resource: Resource) -> list[Loan]:
        """Its loans that other code may hold."""
        loans = [*self.lent, *self.yielded, *(each.loan for each in self.returned)]
        loans += (each.loan for each in self.stores)
        return [each for each in loans if each.resource == resource]

    def may_keep_wrapper(self, loan: Loan) -> bool:
        """Whether the wrapper whose collection ended a loan was detached, or went out of sight."""
        if loan.ended not in self.wrappers:
            return False
        is_kept = any(each.tie != "is" for each in self.passed_on(loan.resource))
        return is_kept or loan.ended in self.freed

    def lasting_stores(self) -> list[LoanStore]:
        gone = self.taken_out
        return [each for each in self.stores if (each.variable, each.loan.resource) not in gone]


class Effect(NamedTuple):
    """What a function of the project does with one loan."""

    uses: bool = False
    guessed: bool = False  # each of its uses is a guess
    once: bool = False  # it uses it only until it has filled a cache
    tolerated: bool = False  # a handler lets each of its uses fail
    lends: bool = False
    ends: bool = False  # on every path
    frees: bool = False
    replaces: bool = False  # the field, item or shared variable that holds it
    starts_work: bool = False  # that needs it, and is not waited for
    returns: Value = ()
    # Where it is stored: in the object that a variable names, or (None) somewhere global. The flag
    # marks a store that is made only so that its helpers can reach the value.
    keeps: tuple[tuple[str | None, Loan, bool], ...] = ()

    @property
    def needs(self) -> bool:
        return self.uses or self.lends or self.starts_work


class Effects(Protocol):
    """The summaries that `flow` works out, for the code that `flow` itself is built from."""

    def of(self, function: Namespace, variable: str, loan: Loan, known: Premises, /) -> Effect:
        """For a call in which a parameter, or a captured variable, has this loan."""

    def yielded_by(self, manager: Namespace, /) -> Value:
        """What a generator yields, and ends afterwards."""


def effect_of_method(effects: Effects, cls: Namespace, name: str, loan: Loan) -> Effect:
    method = cls.method(name)
    if method is None or method.self_name is None or method.is_opaque:
        return Effect()
    return effects.of(method, method.self_name, loan.as_argument(), frozenset())
