"""Lets hooked code skip an `await` that would not wait, since tracers can see every `await`."""

from __future__ import annotations

from types import coroutine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Coroutine, Generator
    from typing import Any


def run_until_waiting(work: Coroutine[Any, Any, object]) -> Awaitable[None] | None:
    """Start a coroutine. Returns the rest of it, to await at once, or None if it has finished."""
    try:
        signal = work.send(None)
    except StopIteration:
        return None
    return _resumed(work, signal)


@coroutine
def _resumed(work: Coroutine[Any, Any, object], signal: object) -> Generator[Any, Any, None]:
    """What `await` does, from the first thing that the coroutine has for its event loop."""
    answer: Any
    while True:
        try:
            resume, answer = work.send, (yield signal)
        except BaseException as error:
            resume, answer = work.throw, error
        try:
            signal = resume(answer)
        except StopIteration:
            return
        finally:
            del answer  # its traceback holds this frame
