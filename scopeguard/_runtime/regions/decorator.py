"""`region`, as it runs without the rewrite.

The wrappers are real functions of the same kind as what they wrap, because `inspect`, pickle and
frameworks all ask. cloudpickle copies them along with the globals that they name, so each of
those has a public home in `scopeguard.rt`.
"""

from __future__ import annotations

import functools
import operator
import types

from scopeguard._runtime.fusion.controls import thread_count
from scopeguard._runtime.regions.generated import AsyncResumptions, Region, Resumptions
from scopeguard._runtime.regions.like_importlib_bootstrap import wrap_call, wrap_call_in
from scopeguard._runtime.regions.pickling import Rewrapped, keeps_its_name

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Callable, Generator
    from typing import Any, TypeVar, overload

    AnyFunction = Callable[..., Any]
    NewRegion = Callable[[], Region]
    Function = TypeVar("Function", bound="AnyFunction | classmethod[Any, ..., Any]")

# The flags of a code object, as in `inspect`, which is slow to import.
_GENERATOR, _COROUTINE, _ITERABLE_COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x100, 0x200

_NO_FUNCTION: Any = object()


class RegionBlock(Region):
    """What `region()` returns: a context manager, and a decorator too."""

    __slots__ = ()

    def __call__(self, function: Function, /) -> Function:
        return region(function)


class _ThreadedBlock(RegionBlock):
    """What `region(threads=n)` returns."""

    __slots__ = ("_outer_threads", "_threads")

    def __init__(self, threads: int) -> None:
        super().__init__()
        self._threads = threads
        self._outer_threads = 0

    def __call__(self, function: Function, /) -> Function:
        return region(function, threads=self._threads)

    def __enter__(self) -> None:
        self.resume()

    def __exit__(self, *exc_info: object) -> None:
        self._restore_threads()
        self.leave()

    def resume(self) -> None:
        super().resume()
        self._outer_threads = thread_count.get()
        thread_count.set(self._threads)

    def suspend(self) -> None:
        self._restore_threads()
        super().suspend()

    def _restore_threads(self) -> None:
        if self._outer_threads:
            thread_count.set(self._outer_threads)
            self._outer_threads = 0


if TYPE_CHECKING:

    @overload
    def region(*, threads: int | None = None) -> RegionBlock: ...
    @overload
    def region(function: Function, /, *, threads: int | None = None) -> Function: ...


def region(function: Any = _NO_FUNCTION, /, *, threads: int | None = None) -> Any:
    """Take NumPy's array data from the arena, in a function (`@region`) or a `with region():`.

    Arrays that outlive the region stay valid. On a generator or an `async def`, the region covers
    each resumption and never the caller. Where the code is rewritten, its elementwise work is
    fused too, and `threads` says how many threads a fused kernel in the region may use.
    """
    if threads is not None and (threads := operator.index(threads)) < 1:
        raise ValueError(f"a region needs at least one thread, not {threads}")
    if function is _NO_FUNCTION:
        return RegionBlock() if threads is None else _ThreadedBlock(threads)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(region(function.__func__, threads=threads))
    if isinstance(function, type) or not callable(function):
        raise TypeError(
            f"@region goes on a function, not on {function!r}; "
            "put it directly above the `def`, or write `with region():`"
        )
    again = region if threads is None else functools.partial(region, threads=threads)
    wrapper = functools.update_wrapper(_wrap(function, again), function)
    return Rewrapped(wrapper, again) if keeps_its_name(function) else wrapper


region.__module__ = "scopeguard"


def _wrap(function: AnyFunction, new_region: NewRegion) -> AnyFunction:
    flags = _code_flags(function)
    if flags & _ASYNC_GENERATOR:
        return _wrap_async_generator(function, new_region)
    if flags & _COROUTINE:
        return _wrap_coroutine(function, new_region)
    if flags & _ITERABLE_COROUTINE:
        return types.coroutine(_wrap_generator(function, new_region))
    if flags & _GENERATOR:
        return _wrap_generator(function, new_region)
    return wrap_call(function) if new_region is region else wrap_call_in(new_region, function)


def _code_flags(function: AnyFunction) -> int:
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(function, "__code__", None)
    return code.co_flags if isinstance(code, types.CodeType) else 0


def _wrap_generator(function: AnyFunction, new_region: NewRegion) -> AnyFunction:
    def in_region(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        steps = Resumptions(function(*args, **kwargs), new_region())
        del args, kwargs  # the generator may let go of them long before it ends
        return (yield from steps)

    return in_region


def _wrap_coroutine(function: AnyFunction, new_region: NewRegion) -> AnyFunction:
    async def in_region(*args: Any, **kwargs: Any) -> Any:
        steps = Resumptions(function(*args, **kwargs), new_region())
        del args, kwargs
        return await steps

    return in_region


def _wrap_async_generator(function: AnyFunction, new_region: NewRegion) -> AnyFunction:
    async def in_region(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = AsyncResumptions(function(*args, **kwargs), new_region())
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
