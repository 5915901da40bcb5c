"""The `@guarded` marker, before and after the rewrite."""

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
        f"@guarded needs the rewrite, and {name} was not rewritten. Use it as a decorator, and "
        "`import scopeguard.install` before this module is imported, start the program with "
        "`scopeguard run`, or apply `scopeguard rewrite` to the file. If you have, "
        "`scopeguard explain` says why it was left as written"
    )


def watching(function: "T") -> "T":
    """What `@guarded` becomes. It changes nothing, and tells a later rewrite where to watch."""
    return function
