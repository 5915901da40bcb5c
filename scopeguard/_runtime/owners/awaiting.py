"""The owners of an `async def`: the steps that wait. They stay real coroutines, for debuggers."""

from __future__ import annotations

from scopeguard._runtime.scopes.asynchronous import new_async_scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_CO_CAN_AWAIT = 0x80 | 0x200


def async_twin(scope: Any, value: object, terminal: object) -> Any:
    """A scope that makes the same call and awaits any result. None for a context manager."""
    if terminal is not None:
        return new_async_scope(value, terminal)
    return scope.method and new_async_scope(value, lambda each: getattr(each, scope.method)())


async def acquire(owner: Any, value: object, terminal: object) -> Any:
    scope = new_async_scope(value, terminal)
    return owner.keep(value, terminal, scope, await scope.__aenter__(), True)


async def discarding(ending: Any) -> None:
    await ending


async def leave_level(owners: Any, error: Any) -> bool:
    try:
        return await _end_level(owners, error)
    finally:
        owners.leave_level()
        del error  # a suppressed failure keeps this frame


async def _end_level(owners: Any, error: Any) -> bool:
    """`Owners.end_level`, awaiting each terminal."""
    try:
        if error is not None:
            owners.reclaim_returned()
        while (resource := owners.pop_resource()) is not None:
            try:
                if await resource.end_async(error) is True:
                    error = None
            except BaseException as failure:
                spoils_return = error is None and owners.reclaim_returned()
                if not await _end_level(owners, failure) or spoils_return:
                    raise
                return True
        return error is None
    finally:
        del error


def awaits_result(caller: FrameType) -> bool:
    """Whether the call that a frame is making is the operand of an `await`."""
    if not caller.f_code.co_flags & _CO_CAN_AWAIT:
        return False
    try:
        from opcode import opmap
    except ImportError:  # the interpreter is shutting down
        return False
    following = caller.f_code.co_code[caller.f_lasti + 2 :: 2]
    return next(each for each in following if each != opmap["CACHE"]) == opmap["GET_AWAITABLE"]


def cannot_await(value: object) -> TypeError:
    return TypeError(
        f"{type(value).__name__!r} object ends asynchronously, and its terminal cannot be awaited "
        "here: own it in an `async def`, and end it early only by `await drop(...)`"
    )


def not_awaited(value: object) -> TypeError:
    return TypeError(
        f"{type(value).__name__!r} object ends asynchronously: write `await drop(...)`"
    )
