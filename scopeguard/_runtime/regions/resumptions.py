"""Runs a generator or a coroutine with a region open during each of its steps, and only then."""

from __future__ import annotations

import sys

from scopeguard._runtime.regions.backend import arena

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
    from typing import Any


class Resumptions:
    """Stands in for a generator or an awaitable after `yield from` or `await`."""

    __module__ = "scopeguard.rt"
    __slots__ = ("_region", "_steps")

    def __init__(
        self,
        steps: Generator[Any, Any, Any] | Coroutine[Any, Any, Any],
        region: arena.Region | None = None,
    ) -> None:
        self._steps = steps
        self._region = region or arena.Region()

    def __iter__(self) -> Any:
        return self

    __await__ = __iter__

    def __next__(self) -> Any:
        return self._step(self._steps.send, None)

    def send(self, value: object) -> Any:
        return self._step(self._steps.send, value)

    def throw(self, *error: Any) -> Any:
        try:
            return self._step(self._steps.throw, *error)
        finally:
            del error  # the traceback has this frame, and a cycle would keep arrays alive

    def close(self) -> Any:
        return self._step(self._steps.close)

    def _step(self, advance: Callable[..., Any], *arguments: object) -> Any:
        try:
            self._region.resume()
            return advance(*arguments)
        except BaseException:
            del self._steps  # spent, and an async generator's step holds what it was to throw
            raise
        finally:
            self._region.suspend()
            del advance, arguments


class AsyncResumptions:
    """The same for an async generator, whose every step is an awaitable with steps of its own."""

    __module__ = "scopeguard.rt"
    __slots__ = ("_generator", "_region")

    def __init__(
        self, generator: AsyncGenerator[Any, Any], region: arena.Region | None = None
    ) -> None:
        self._generator = generator
        self._region = region or arena.Region()

    def start(self) -> Resumptions:
        # The event loop finalises the wrapper, which passes that on. If it knew of this
        # generator too, it would close it twice at once.
        hooks = sys.get_asyncgen_hooks()
        try:
            sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda generator: None)
            return self.asend(None)
        finally:
            sys.set_asyncgen_hooks(*hooks)

    def asend(self, value: object) -> Resumptions:
        return Resumptions(self._generator.asend(value), self._region)

    def athrow(self, error: BaseException) -> Resumptions:
        return Resumptions(self._generator.athrow(error), self._region)
