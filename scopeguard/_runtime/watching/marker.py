"""The `@guarded` marker, before and after the rewrite."""

from scopeguard._runtime.interactive import how_to_turn_on_the_rewrite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")


def guarded(function: "T") -> "T":
    """Watch the loops in this function or class, and the changes that it makes.

    The rewrite does the watching. Without it, this decorator raises RuntimeError.
    """
    name = getattr(function, "__qualname__", "the function")
    raise RuntimeError(
        f"@guarded needs the rewrite, and {name} was not rewritten. Use it as a decorator. "
        f"{how_to_turn_on_the_rewrite()}. If you have, "
        "`scopeguard explain` says why it was left as written"
    )


def watching(function: "T") -> "T":
    """What `@guarded` becomes. It changes nothing, and tells a later rewrite where to watch."""
    return function
