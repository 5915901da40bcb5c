"""What the compiler tells people, as data. Front ends only render it."""

from typing import Literal, NamedTuple

SiteKind = Literal["scope", "owner", "view", "region", "loop", "change", "fusion"]


class Location(NamedTuple):
    """A range of the user's own source. Lines count from 1, columns in characters from 0."""

    line: int
    column: int
    end_line: int
    end_column: int


class Decision(NamedTuple):
    """What one site became, and why."""

    kind: SiteKind
    location: Location
    lowered: bool
    outcome: str
    reason: str
    advice: str = ""  # what would make it faster
    cause: Location | None = None  # the code that the reason blames
    in_loop: bool = False
    is_settled: bool = False  # not lowered, and rightly so: a scope that must stay a real `with`


class Label(NamedTuple):
    location: Location
    text: str


class Fix(NamedTuple):
    """A safe change of the source that ends a finding. `Session.fixed` makes it."""

    title: str  # as a menu would offer it


class Diagnostic(NamedTuple):
    code: str
    severity: Literal["error", "warning"]
    location: Location
    message: str
    help: str
    labels: tuple[Label, ...] = ()
    # False where the module would run correctly anyway, or as it does without scopeguard.
    stops_import: bool = True
    # A borrow finding never stops the import of an installed package.
    is_borrow: bool = False
    fix: Fix | None = None
