"""What a function of the project does with one argument."""

from typing import NamedTuple, Protocol

from scopeguard._compiler.checks.borrows.loans import Loan, Shape
from scopeguard._compiler.checks.borrows.names import Namespace

# The parameters whose truth a call fixes, by a literal or by leaving the default.
Flags = frozenset[tuple[str, bool]]
# A variable of a function, what it holds, and the flags of the call.
Question = tuple[str, Shape, Flags]


class Effect(NamedTuple):
    uses: bool = False  # it needs the live resource
    once: bool = False  # only until it has filled a cache
    lends: bool = False  # it passes it to a function that we know nothing about
    closes: bool = False
    settles: bool = False
    releases: bool = False  # it replaces or removes the field or item that holds it
    starts_work: bool = False  # that needs it, and is not waited for
    returns: tuple[Shape, ...] = ()
    # Where it is stored: in the object that another parameter names, or (None) somewhere global.
    keeps: tuple[tuple[str | None, Shape], ...] = ()
    # Those stores that it makes only so that its helpers can reach the value.
    parks: frozenset[tuple[str | None, Shape]] = frozenset()

    def would_use(self, loan: Loan) -> bool:
        """Not if it reads only to fill a cache, which an earlier use may have filled."""
        return self.uses and not (self.once and loan.resource.used)


class Effects(Protocol):
    def of(
        self, function: Namespace, variable: str, shape: Shape, flags: Flags = frozenset()
    ) -> Effect:
        """The effect of a call in which a parameter, or a captured variable, has this shape."""

    def yielded_by(self, manager: Namespace) -> tuple[Shape, ...]:
        """What a generator yields that its own `with` blocks close afterwards."""


def effect_of_method(effects: Effects, cls: Namespace, name: str, shape: Shape) -> Effect:
    """The effect of calling a method on an instance that has this shape."""
    method = cls.method(name)
    if method is None or method.self_name is None or method.is_opaque:
        return Effect()
    return effects.of(method, method.self_name, shape)
