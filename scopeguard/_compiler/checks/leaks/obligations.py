"""The terms of the leak checker: what has to be ended, who holds it, and what became of it."""

import ast
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from itertools import takewhile
from typing import Any, NamedTuple, Protocol

from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.namespaces import Namespace

ENTERING = ("__enter__", "__aenter__")
# If one of these raises, its caller has no object to close.
CONSTRUCTORS = ("__init__", "__post_init__", *ENTERING)


class Handle(NamedTuple):
    """A value through which the resource can be reached."""

    kind: Kind
    owns: bool = True  # false for what is only made from it, as a cursor is from a connection
    position: int | None = None  # where the value is a tuple, and this is one of its parts


class Obligation(NamedTuple):
    """One resource that has to be ended."""

    handle: Handle
    call: ast.Call | None = None  # what acquires it; None if it is held from the start
    holder: str | None = None  # the parameter, field or lock, if it is not the call's result

    @property
    def is_lock(self) -> bool:
        return self.call is not None and self.holder is not None


class Odds(IntEnum):
    """That an operation which fails in practice does so just here. The best come first."""

    GOOD = auto()
    SLIM = auto()  # worth a finding only if the resource is to be returned or kept
    DOUBTFUL = auto()


class Holding(NamedTuple):
    """How an obligation stands on some of the paths that reach a step."""

    holders: frozenset[tuple[str, Handle]]  # by `spelling`
    # The latest code that may have taken it over. Only a later ending shows that it did not.
    loan: ast.AST | None = None
    error: str | None = None  # the exception that is on its way out, in the terms of `failures`
    cause: str | None = None  # the first exception on the way here, though it may be handled
    is_idle: bool = False  # it has not connected or started yet, so nothing is lost with it
    way: ast.AST | None = None  # the jump, `raise` or failing operation that led here
    culprit: ast.AST | None = None  # the operation or `raise` that gave the `cause`
    odds: Odds = Odds.GOOD  # of that operation

    @property
    def has_failed(self) -> bool:
        return self.cause is not None


class Loss(NamedTuple):
    """A place at which the last way to end the resource is gone."""

    holding: Holding
    place: ast.AST  # the statement that drops it, or else the function


class Fate(Enum):
    """What a function does with a parameter or a field."""

    BORROWS = auto()
    MAY_KEEP = auto()
    ENDS = auto()


@dataclass
class Outcome:
    """What became of one obligation, over all paths."""

    endings: dict[ast.AST, None] = field(default_factory=dict)
    # For each loan, the later loans and the endings that follow it while nothing has failed.
    sequels: dict[ast.AST, set[ast.AST]] = field(default_factory=dict)
    escapes: set[ast.AST] = field(default_factory=set)  # where it goes out of sight
    returns: dict[ast.AST, Handle] = field(default_factory=dict)
    fields: set[str] = field(default_factory=set)  # of `self`, in which it is stored
    stores: list[ast.expr] = field(default_factory=list)  # the targets that store it there
    holders: set[str] = field(default_factory=set)  # every name that ever leads to it
    # What cannot end it, and yet may read it later.
    wrappers: set[ast.expr] = field(default_factory=set)
    shares_self: bool = False  # an object that holds it is given to other code
    is_started: bool = False  # something is done with it that may make it connect
    unawaited: ast.Call | None = None
    losses: list[Loss] = field(default_factory=list)

    @property
    def fate(self) -> Fate:
        if self.endings:
            return Fate.ENDS
        is_kept = self.sequels or self.escapes or self.returns or self.fields
        return Fate.MAY_KEEP if is_kept else Fate.BORROWS

    def is_ended_after(self, loan: ast.AST, way: ast.AST) -> bool:
        """Whether the function goes on from a loan to end the resource, further down than `way`."""
        reached = [loan]
        for node in reached:
            reached += self.sequels.get(node, set()).difference(reached)
        return any(each in self.endings and start(each) > start(way) for each in reached)


class Callees(Protocol):
    """What the project's other functions do. Each answer takes following an obligation there."""

    def parameter(self, function: Namespace, name: str, kind: Kind) -> Outcome: ...

    def field(self, method: Namespace, name: str, kind: Kind) -> Outcome: ...


def spelling(node: ast.AST) -> str | None:
    """`f` or `self.lock`, for a name or a chain of attributes."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else None


def last_name(node: ast.AST) -> str | None:
    """`lock`, for `lock` or `self.state.lock`."""
    return getattr(node, "attr", None) or getattr(node, "id", None)


def is_parameter(function: Namespace, name: str) -> bool:
    """Whether the caller gives this variable its first value. `self` does not count."""
    kinds = [each.kind for each in function.scope.bindings.get(name, ())]
    return "parameter" in kinds and name != function.self_name


def is_as_passed(function: Namespace, name: str) -> bool:
    return is_parameter(function, name) and len(function.scope.bindings[name]) == 1


def enclosing(body: Namespace, node: ast.AST | None) -> list[ast.AST]:
    """What encloses a node in its function, innermost first."""
    outwards = body.module.ancestors(node) if node in body.module.index.parents else ()
    return list(takewhile(lambda each: each is not body.node, outwards))


def start(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def is_within(node: Any, first: Any, last: Any = None) -> bool:
    """Whether a node begins inside another, or inside a run of statements."""
    last = last or first
    return start(first) <= start(node) < (last.end_lineno, last.end_col_offset)
