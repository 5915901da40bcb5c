"""These tests pass, though `emit` skips the listener after each one that unsubscribes itself.

    pytest                              # 2 passed
    pytest --scopeguard-guard=events    # 1 failed: it names the loop, and the line of the change

The fix is to loop over a copy: `for listener in list(self.listeners)`.
"""

from events import Emitter


def test_every_listener_hears_an_event() -> None:
    emitter = Emitter()
    log: list[str] = []
    audit: list[str] = []
    emitter.on(log.append)
    emitter.on(audit.append)
    emitter.emit("saved")
    assert log == audit == ["saved"]


def test_a_once_listener_hears_only_the_first_event() -> None:
    emitter = Emitter()
    greeted: list[str] = []
    audit: list[str] = []
    emitter.once(greeted.append)
    emitter.on(audit.append)
    emitter.emit("login")
    emitter.emit("logout")
    assert greeted == ["login"]
    assert audit[-1] == "logout"  # true, but the audit never heard of the login
