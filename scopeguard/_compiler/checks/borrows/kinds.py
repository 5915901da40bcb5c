"""The terms in which `library.py` describes resources and the functions that take them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

# A buffer may export memory; `memory` is known to. The others mean what they do in Python's docs.
Trait = Literal["iterable", "stream", "buffer", "memory", "array", "path", "descriptor"]

# Whatever the resource, these ask about it or end it again, and need nothing that it gave up.
_ALWAYS_VALID = frozenset(
    {"close", "aclose", "closed", "wait_closed", "__exit__", "__aexit__", "__repr__", "__str__"}
)
_QUESTIONS = ("is_", "has_", "was_")


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True, eq=False)
class Kind:
    """A sort of value that depends on a resource: the resource itself, or one made from it.

    Syntax counts as its special method, so a `for` loop is `__iter__`; `[]` is an index, `[:]` a
    slice and `+` any arithmetic. Other kinds are named by their keys in `library.KINDS`.
    """

    noun: str
    traits: frozenset[str] = frozenset()
    # The methods that need the live resource. None: all but those in `valid`.
    needs: frozenset[str] | None = frozenset()
    valid: frozenset[str] = frozenset()
    # The results and attributes that still need the resource. An attribute mapped to None needs it
    # to be read, and is plain data. `*` stands for every other attribute.
    results: Mapping[str, "str | Kind"] = field(default_factory=dict)
    attributes: Mapping[str, "str | Kind | None"] = field(default_factory=dict)
    terminals: frozenset[str] = frozenset({"close", "aclose", "__exit__", "__aexit__"})
    # After one of these methods, what was made from the resource no longer needs it.
    settles: frozenset[str] = frozenset()
    # These make it usable again.
    revives: frozenset[str] = frozenset()
    # What `as` binds, if that is not the value itself.
    enters: str | None = None
    # False where `with` commits or unlocks, and leaves the value usable.
    exit_closes: bool = True
    # When it is still worth returning, as a record of the work done.
    keepsake: Literal["never", "once read", "afterwards", "always"] = "never"

    # For a class of the project, where `needs` cannot tell a method from data.
    methods: frozenset[str] = frozenset()

    def needs_for(self, method: str) -> bool:
        if self.needs is not None:
            return method in self.needs
        return not (
            method in self.valid
            or method in _ALWAYS_VALID
            or method in self.terminals
            or method.startswith(_QUESTIONS)
        )


class Rule(NamedTuple):
    """What some library functions do with an argument that has a trait.

    A name may end in `.*` for a whole module, and in `:SLOT,SLOT` to restrict it to some positions
    and keywords. Here and elsewhere in the table, `.name` is a method of any receiver, and
    `name()` is the function that `name` returns.
    """

    trait: Trait
    names: str
    uses: bool = True
    gives: str | None = None  # the kind of the result, if it still needs the resource
    several: bool = False  # the result is a list or tuple of that kind
