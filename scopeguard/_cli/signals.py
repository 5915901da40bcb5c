"""Lets Ctrl-C and `kill` stop a command between two files, and never in the middle of one."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if name in vars(signal)]


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.status = 128 + number  # as a shell reports it


def stopping_by_exception() -> AbstractContextManager[None]:
    """Raise `Stopped` for a signal that would have ended the process without a word."""

    def stop(number: int, frame: object) -> None:
        raise Stopped(number)

    return _handling(stop)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal takes effect once the block has ended."""
    pending: list[int] = []
    try:
        with _handling(lambda number, frame: pending.append(number)):
            yield
    finally:
        if pending:
            signal.raise_signal(pending[0])


@contextmanager
def _handling(handler: Callable[[int, object], None]) -> Iterator[None]:
    numbers = _STOPS if threading.current_thread() is threading.main_thread() else []
    numbers = [each for each in numbers if signal.getsignal(each) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
