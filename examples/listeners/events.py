"""An event emitter with a bug that its tests do not show. It knows nothing of scopeguard."""

from collections.abc import Callable

Listener = Callable[[str], object]


class Emitter:
    def __init__(self) -> None:
        self.listeners: list[Listener] = []

    def on(self, listener: Listener) -> None:
        self.listeners.append(listener)

    def off(self, listener: Listener) -> None:
        self.listeners.remove(listener)

    def once(self, listener: Listener) -> None:
        def first_time(event: str) -> None:
            self.off(first_time)
            listener(event)

        self.on(first_time)

    def emit(self, event: str) -> None:
        for listener in self.listeners:
            listener(event)
