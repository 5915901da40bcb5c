"""The checker's idea of a value: which resources it still needs, and through what."""

import ast
from collections.abc import Hashable, Iterable, Mapping
from typing import Literal, NamedTuple

from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.namespaces import Namespace

# To forget a loan can only lose a finding, and these limits keep the analysis finite and linear.
_DEEPEST_PATH = 4
_MOST_LOANS = 8


class Resource(NamedTuple):
    """What one `with` item or one call acquires."""

    site: ast.AST
    is_scoped: bool = False
    terminal: ast.expr | None = None  # the explicit one of `scoped`


# It takes the place of an argument's resource while the callee is summarised.
STAND_IN = Resource(ast.Pass())


class Hop(NamedTuple):
    """How a value holds another. The key is an index, dictionary key or attribute, if known."""

    via: Literal["item", "entry", "field", "result", "awaited"]
    key: object = None
    owner: Namespace | None = None  # the class that has the field


ITEM, ENTRY, RESULT, AWAITED = Hop("item"), Hop("entry"), Hop("result"), Hop("awaited")
Hops = tuple[Hop, ...]


class Premise(NamedTuple):
    """A test that went one way. It is forgotten when one of its variables is bound again."""

    test: Hashable
    truth: bool = True
    names: frozenset[str] = frozenset()


Premises = frozenset[Premise]


class Loan(NamedTuple):
    """At the end of `path` there is a value of `kind`, which is, owns or needs `resource`."""

    resource: Resource
    origin: ast.AST  # where that value was made
    kind: Kind
    path: Hops = ()
    tie: Literal["is", "owns", "needs"] = "needs"
    sure: bool = False  # on every path to here, so that to end the value is to end the resource
    guessed: bool = False  # that it needs the resource
    ended: ast.AST | None = None  # the `with` item or the call that has ended the resource
    only_if: Premises = frozenset()  # these held on each path that brought it here

    @property
    def holder(self) -> Namespace | None:
        """The project's class of the value, where the loan is in one of its fields."""
        return self.path[0].owner if self.path else None

    @property
    def is_collected(self) -> bool:
        """Whether the resource ended because nothing kept the object that a call had made."""
        return self.ended is self.resource.site and isinstance(self.ended, ast.Call)

    def has(self, trait: str) -> bool:
        return not self.path and trait in self.kind.traits

    def derive(self, kind: Kind, origin: ast.AST, guessed: bool = False) -> "Loan":
        guessed |= self.guessed
        return Loan(self.resource, origin, kind, (), "needs", False, guessed, *self[-2:])

    def as_argument(self) -> "Loan":
        """All of it that a callee's behaviour can depend on."""
        return Loan(STAND_IN, STAND_IN.site, self.kind, self.path, self.tie, self.tie != "needs")

    def come_back(self, shape: "Loan", call: ast.AST) -> "Loan":
        """What a callee made of its stand-in, in the caller's terms."""
        is_same = shape.kind is self.kind and len(shape.path) <= len(self.path)
        return self._replace(
            origin=self.origin if is_same else call,
            kind=shape.kind,
            path=shape.path,
            tie=shape.tie,
            sure=self.sure and shape.sure,
            guessed=self.guessed or shape.guessed,
        )


Value = tuple[Loan, ...]
# A variable, or else the statement or `with` item that holds a value until it is done with it.
Holder = str | ast.AST


class Holdings(NamedTuple):
    """The state at one step. Only what holds a loan is listed."""

    values: Mapping[Holder, Value]
    known: Premises = frozenset()

    def get(self, holder: Holder) -> Value:
        return self.values.get(holder, ())

    def set(self, holder: Holder, value: Value) -> "Holdings":
        if value == self.get(holder):
            return self
        values = {**self.values, holder: value}
        if not value:
            del values[holder]
        return Holdings(values, self.known)

    def join(self, other: "Holdings") -> "Holdings":
        known = self.known & other.known
        ours, theirs = self.known - known, other.known - known
        values = {
            holder: either(self.get(holder), other.get(holder), ours, theirs)
            for holder in {**self.values, **other.values}
        }
        return Holdings(values, known)


def either(
    first: Value, second: Value, ours: Premises = frozenset(), theirs: Premises = frozenset()
) -> Value:
    """The value that is one or the other. Each side may come with premises that the other lacks."""
    if first == second:
        return first
    both = dict.fromkeys(first + second)
    if not (ours or theirs or any(loan.sure or loan.only_if for loan in both)):
        return tuple(both)[:_MOST_LOANS]
    on_both = {loan[:6] for loan in first} & {loan[:6] for loan in second}
    merged: dict[Loan, Premises] = {}
    for value, premises in ((first, ours), (second, theirs)):
        for loan in value:
            only_if = loan.only_if | premises
            if loan.only_if or (loan.sure and loan[:6] not in on_both):
                loan = loan._replace(sure=loan.sure and loan[:6] in on_both, only_if=frozenset())
            merged[loan] = merged.get(loan, only_if) & only_if
    loans = (loan._replace(only_if=each) if each else loan for loan, each in merged.items())
    return tuple(loans)[:_MOST_LOANS]


def together(loans: Iterable[Loan]) -> Value:
    """The value that has all of these."""
    return tuple(dict.fromkeys(loans))[-_MOST_LOANS:]


def inside(value: Value, *hops: Hop) -> Value:
    """The value of something that holds `value`."""
    room, is_exact = _DEEPEST_PATH - len(hops), all(hop.key is not None for hop in hops)
    return tuple(
        loan._replace(path=hops + loan.path, sure=loan.sure and is_exact)
        for loan in value
        if len(loan.path) <= room
    )


def through(value: Value, hop: Hop) -> Value:
    """What `value` may hold at a hop."""
    return tuple(
        loan._replace(path=loan.path[1:], sure=loan.sure and hop.key is not None)
        for loan in value
        if loan.path and _may_meet(loan.path[0], hop)
    )


def bare(value: Value) -> Value:
    """The loans of the value itself, and not of what it holds."""
    return tuple(loan for loan in value if not loan.path)


def is_under(path: Hops, place: Hops) -> bool:
    return len(path) >= len(place) and all(map(_may_meet, path, place))


def _may_meet(held: Hop, wanted: Hop) -> bool:
    is_open = held.key is None or wanted.key is None
    return held.via == wanted.via and (is_open or held.key == wanted.key)
