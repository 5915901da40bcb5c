"""`region`, as it runs without the rewrite.

The wrappers are real functions of the same kind as what they wrap, because `inspect`, pickle and
frameworks all ask. cloudpickle copies them along with the globals that they name, so each of
those has a public home in `scopeguard.rt`.
"""

from __future__ import annotations

import functools
import types

from scopeguard._runtime.regions.generated import (
    AsyncResumptions,
    Region,
    Resumptions,
    enter_region,
)

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Callable, Generator
    from typing import Any, TypeVar, overload

    AnyFunction = Callable[..., Any]
    Function = TypeVar("Function", bound="AnyFunction | classmethod[Any, ..., Any]")

# The flags of a code object, as in `inspect`, which is slow to import.
_GENERATOR, _COROUTINE, _ITERABLE_COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x100, 0x200

_NO_FUNCTION: Any = object()


class RegionBlock(Region):
    """What `region()` returns: a context manager, and a decorator too."""

    __slots__ = ()

    def __call__(self, function: Function, /) -> Function:
        return region(function)


if TYPE_CHECKING:

    @overload
    def region() -> RegionBlock: ...
    @overload
    def region(function: Function, /) -> Function: ...


def region(function: Any = _NO_FUNCTION, /) -> Any:
    """Take NumPy's array data from the arena, in a function (`@region`) or a `with region():`.

    Arrays that outlive the region stay valid. On a generator or an `async def`, the region covers
    each resumption and never the caller.
    """
    if function is _NO_FUNCTION:
        return RegionBlock()
    if isinstance(function, staticmethod | classmethod):
        return type(function)(region(function.__func__))
    if isinstance(function, type) or not callable(function):
        raise TypeError(
            f"@region goes on a function, not on {function!r}; "
            "put it directly above the `def`, or write `with region():`"
        )
    return functools.update_wrapper(_wrap(function), function)


region.__module__ = "scopeguard"


def _wrap(function: AnyFunction) -> AnyFunction:
    flags = _code_flags(function)
    if flags & _ASYNC_GENERATOR:
        return _wrap_async_generator(function)
    if flags & _COROUTINE:
        return _wrap_coroutine(function)
    if flags & _ITERABLE_COROUTINE:
        return types.coroutine(_wrap_generator(function))
    if flags & _GENERATOR:
        return _wrap_generator(function)
    return _wrap_call(function)


def _code_flags(function: AnyFunction) -> int:
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(function, "__code__", None)
    return code.co_flags if isinstance(code, types.CodeType) else 0


def _wrap_call(function: AnyFunction) -> AnyFunction:
    def in_region(*args: Any, **kwargs: Any) -> Any:
        entered = enter_region()
        try:
            return function(*args, **kwargs)
        finally:
            entered.leave()

    return in_region


def _wrap_generator(function: AnyFunction) -> AnyFunction:
    def in_region(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        steps = Resumptions(function(*args, **kwargs))
        del args, kwargs  # the generator may let go of them long before it ends
        return (yield from steps)

    return in_region


def _wrap_coroutine(function: AnyFunction) -> AnyFunction:
    async def in_region(*args: Any, **kwargs: Any) -> Any:
        steps = Resumptions(function(*args, **kwargs))
        del args, kwargs
        return await steps

    return in_region


def _wrap_async_generator(function: AnyFunction) -> AnyFunction:
    async def in_region(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = AsyncResumptions(function(*args, **kwargs))
        del args, kwargs
        # Each value is popped as it is used, so that this frame keeps no array or exception alive.
        step = [generator.start()]
        while True:
            try:
                item = [await step.pop()]
            except StopAsyncIteration:
                return
            try:
                step = [generator.asend((yield item.pop()))]
            except BaseException as error:
                step = [generator.athrow(error)]

    return in_region
