"""`own`, `move` and `drop` as they run where the compiler has not replaced them."""

from __future__ import annotations

from scopeguard._runtime.scopes import scoped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from scopeguard._runtime.owners.signatures import Own

    T = TypeVar("T")
    own: Own
else:

    def own(value, terminal=None):
        """`name = own(value)` ends `value` with the function, or with this iteration of a loop.

        The terminal is found as `scoped` finds it. This needs the import hook or the rewrite.
        """
        raise RuntimeError(
            "own() works only in rewritten code. Put `import scopeguard.install` before this "
            "module is imported, start the program with `scopeguard run`, or apply "
            "`scopeguard rewrite`. The module must import `own` from scopeguard itself, and give "
            "the name no other meaning"
        )


def move(value: T, /) -> T:
    """Hand an owner on. It no longer ends with the function: the receiver is responsible."""
    return value


def drop(value: object, /) -> None:
    """End an owner now. Any other resource, such as one that was moved here, ends too."""
    scoped(value).__exit__(None, None, None)
