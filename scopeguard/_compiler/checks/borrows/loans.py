"""The checker's idea of a value: which resources it still needs, and through what."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from scopeguard._compiler.checks.borrows.kinds import Kind
from scopeguard._compiler.checks.borrows.library import KINDS
from scopeguard._compiler.checks.borrows.names import Namespace

# Forgetting a loan can only lose a finding, and these limits keep the analysis finite and linear.
_DEEPEST_PATH = 4
_MOST_LOANS = 16


@dataclass(eq=False)
class Resource:
    """One run of one `with` item, or the stand-in for an argument while a callee is summarised."""

    name: str  # as messages give it
    site: ast.expr | None = None  # where diagnostics point for the scope; None for a stand-in
    statement: ast.stmt | None = None
    strict: bool = False  # taken by `scoped`
    closes: bool = True
    terminal: ast.expr | None = None  # the explicit one
    ended: bool = False
    ended_by: ast.AST | None = None  # a call that closed it before its block ended
    awaits_block: bool = False  # opened into a variable that a `with` names later
    # What the code seen so far has done to it.
    used: bool = False
    used_once: bool = False  # to fill a cache
    released: bool = False  # taken out of the field or container that held it
    lent: bool = False  # to a function that we know nothing about
    closed: bool = False
    settled: bool = False
    finished: set[ast.AST] = field(default_factory=set)  # origins of results that have arrived


class Step(NamedTuple):
    """How a value holds another. The key is an index, dictionary key or attribute, if known."""

    via: Literal["item", "entry", "field", "result", "awaited"]
    key: object = None
    owner: Namespace | None = None  # the class that has the field


ITEM, ENTRY, RESULT, AWAITED = Step("item"), Step("entry"), Step("result"), Step("awaited")
Path = tuple[Step, ...]


class Shape(NamedTuple):
    """A loan apart from its resource, which is all that a callee's behaviour can depend on."""

    kind: Kind
    path: Path = ()
    direct: bool = False


class Loan(NamedTuple):
    """At the end of `path` there is a value of `kind`, which needs `resource`."""

    resource: Resource
    origin: ast.AST  # where that value was made
    kind: Kind
    path: Path = ()
    direct: bool = False  # it is the resource itself, or whatever `as` bound

    @property
    def shape(self) -> Shape:
        return Shape(self.kind, self.path, self.direct)

    @property
    def at_risk(self) -> bool:
        """Whether the end of the scope breaks it."""
        resource = self.resource
        is_free = resource.settled or self.origin in resource.finished
        return resource.closes and (self.direct or not is_free)

    def settle(self) -> None:
        """To wait for one result of a pool is not to wait for the others."""
        if self.kind is KINDS["pending result"] and self.resource.site:
            self.resource.finished.add(self.origin)
        else:
            self.resource.settled = True

    @property
    def dead(self) -> bool:
        return self.resource.ended and self.at_risk

    @property
    def holder(self) -> Namespace | None:
        """The project class of the value, where the loan is in one of its fields."""
        return self.path[0].owner if self.path else None

    def derive(self, kind: str | Kind, origin: ast.AST) -> "Loan":
        return Loan(self.resource, origin, KINDS[kind] if isinstance(kind, str) else kind)

    def reshape(self, shape: Shape, origin: ast.AST) -> "Loan":
        unchanged = shape.kind is self.kind and len(shape.path) <= len(self.path)
        return Loan(self.resource, self.origin if unchanged else origin, *shape)


Value = tuple[Loan, ...]


def join(first: Value, second: Value) -> Value:
    if not first or first is second:
        return second
    if not second:
        return first
    return tuple(dict.fromkeys(first + second))[-_MOST_LOANS:]


def inside(value: Value, *steps: Step) -> Value:
    """The value of something that holds `value`."""
    room = _DEEPEST_PATH - len(steps)
    return tuple(loan._replace(path=steps + loan.path) for loan in value if len(loan.path) <= room)


def through(value: Value, step: Step) -> Value:
    """What `value` may hold at a step."""
    return tuple(
        loan._replace(path=loan.path[1:])
        for loan in value
        if loan.path and _may_meet(loan.path[0], step)
    )


def derived(needed: Iterable[Loan], kind: str, origin: ast.AST) -> Value:
    """The value of something lazy that will need all of these."""
    loans = dict.fromkeys(loan.derive(kind, origin) for loan in needed if loan.at_risk)
    return tuple(loans)[-_MOST_LOANS:]


def bare(value: Value) -> Value:
    """The loans of the value itself, and not of what it holds."""
    return tuple(loan for loan in value if not loan.path)


def is_under(path: Path, place: Path) -> bool:
    return len(path) >= len(place) and all(map(_may_meet, path, place))


def _may_meet(held: Step, wanted: Step) -> bool:
    if held.via != wanted.via:
        return False
    return held.key is None or wanted.key is None or held.key == wanted.key
