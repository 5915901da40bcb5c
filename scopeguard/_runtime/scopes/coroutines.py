"""The steps of `async with scoped(...)` that wait. They stay real coroutines, for debuggers."""

from __future__ import annotations

from scopeguard._runtime.scopes.failures import snapshot, stays_primary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


async def ready(value: object) -> Any:
    return value


async def paired(entering: Any, partner: object) -> Any:
    return await entering, partner


async def end_after(scope: Any, by_manager: bool, kind: Any, error: Any, traceback: Any) -> bool:
    """Run the terminal while `error` propagates. True if a context manager swallows it."""
    before = snapshot(error)
    try:
        answer = await scope.start_ending(kind, error, traceback)
        return by_manager and bool(answer)
    except BaseException as failure:
        if not stays_primary(error, before, failure, by_manager):
            raise
    finally:
        del error  # a suppressed failure keeps this frame
    return False
