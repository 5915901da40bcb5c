"""`own`, `move` and `drop` as they run where the compiler has not replaced them."""

from __future__ import annotations

from sys import _getframe

from scopeguard._runtime.interactive import how_to_turn_on_the_rewrite
from scopeguard._runtime.owners import awaiting
from scopeguard._runtime.owners.frame import needs_awaiting
from scopeguard._runtime.scopes.asynchronous import awaited, new_async_scope
from scopeguard._runtime.scopes.scope import new_scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from scopeguard._runtime.owners.signatures import Own

    T = TypeVar("T")
    own: Own
else:

    def own(value, terminal=None):
        """`name = own(value)` ends `value` with the function, or with this iteration of a loop.

        The terminal is found as `scoped` finds it. This needs the import hook or the rewrite.
        """
        raise RuntimeError(
            f"own() works only in rewritten code. {how_to_turn_on_the_rewrite()}. The module must "
            "import `own` from scopeguard itself, and give the name no other meaning"
        )


def move(value: T, /) -> T:
    """Hand an owner on. It no longer ends with the function: the receiver is responsible."""
    return value


def drop(value: object, /) -> Any:
    """End an owner now. Any other resource, such as one that was moved here, ends too.

    In an `async def`, write `await drop(value)` for a value that ends asynchronously.
    """
    scope = new_scope(value, None)
    if awaiting.awaits_result(_getframe(1)):
        if needs_awaiting(scope, value, None):
            return awaiting.discarding(new_async_scope(value, None).aclose())
        return awaiting.discarding(awaited(scope.close()))
    if scope.needs_async():
        raise awaiting.not_awaited(value)
    scope.close()
    return None
