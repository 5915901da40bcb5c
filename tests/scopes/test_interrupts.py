"""A lock in a scope is as safe from Ctrl-C as under plain `with`."""

import json
import os
import signal
import sys
import threading

import pytest

from tests.modes import load, lower

INTERRUPTS = int(os.environ.get("SCOPEGUARD_EXAMPLES", 300))

PROGRAM = """
import json, random, signal, threading
from scopeguard import scoped
from locks import the_same

def plain(lock):
    for _ in range(10**7):
        with lock:
            len("")

def by_hand(lock):
    for _ in range(10**7):
        lock.acquire()
        try:
            len("")
        finally:
            lock.release()

def named(lock):
    for _ in range(10**7):
        with scoped(lock):
            len("")

def imported(lock):
    for _ in range(10**7):
        with scoped(the_same(lock)) as held:
            len("")

def leaving(lock):
    for _ in range(10**7):
        with scoped(threading.Lock()), scoped(the_same(lock)):
            if len(""):
                break
            continue

def failing(lock):
    for _ in range(10**7):
        try:
            with scoped(lock):
                len("")
                raise ValueError
        except ValueError:
            pass

def leaks(work):
    count = 0
    for _ in range(INTERRUPTS):
        lock = threading.Lock()
        try:
            signal.setitimer(signal.ITIMER_REAL, random.uniform(20e-6, 200e-6))
            work(lock)
            raise SystemExit(f'{work.__name__} lost an interrupt')
        except KeyboardInterrupt:
            count += lock.locked()
    return count

signal.signal(signal.SIGALRM, signal.default_int_handler)
works = plain, by_hand, named, imported, leaving, failing
print(json.dumps({work.__name__: leaks(work) for work in works}))
"""


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no interval timer")
def test_timer_interrupts_leave_no_lock_held(program, tmp_path, mode):
    text = PROGRAM.replace("INTERRUPTS", str(INTERRUPTS))
    result = program(text, files={"locks.py": "def the_same(lock): return lock"})
    assert result.returncode == 0, result.stderr
    assert ("_sg." in (tmp_path / "app.py").read_text()) == (mode == "rewritten")
    leaks = json.loads(result.stdout)
    print(leaks)
    assert leaks.pop("by_hand") > 0, "the interrupts must land where they can do harm"
    if leaks["plain"]:
        pytest.skip("plain `with` loses the lock on this CPython")
    assert not any(leaks.values()), leaks


@pytest.mark.usefixtures("build")
@pytest.mark.parametrize("make", [threading.Lock, threading.RLock])
def test_no_bytecode_of_ours_runs_while_the_lock_is_held(mode, make):
    """Ctrl-C lands only in bytecode, so this is the guarantee without the compiled runtime too."""
    text = """
        import contextlib
        from scopeguard import scoped
        def work(lock):
            with scoped(lock) as held:
                assert held is True
        def stacked(lock):
            with contextlib.ExitStack() as stack:
                stack.enter_context(scoped(lock))
                return repr(lock)
    """
    module, lock, frames = load(text, mode), make(), []

    def note(frame, event, argument):
        if repr(lock).startswith("<locked"):
            frames.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        module.work(lock)
    finally:
        sys.setprofile(None)
    assert set(frames) <= {"work"}
    assert module.stacked(lock).startswith("<locked")
    assert repr(lock).startswith("<unlocked")


@pytest.mark.parametrize(
    ("parameter", "before", "is_inline"),
    [
        ("held: 'Lease | None'", "pass", True),
        ("lock", "held = Lease()", True),
        ("held: Lease | Lock", "pass", False),
        ("lock", "held = Lease() if lock is None else lock", False),
        ("lock", "held = lock\n    if not lock: held = Lease()", False),
        ("lock", "with lending(lock) as held: pass", False),
    ],
)
def test_a_value_that_may_be_a_lock_keeps_its_with(parameter, before, is_inline):
    text = (
        "from threading import Lock\nfrom scopeguard import affine, scoped\n"
        "@affine\nclass Lease:\n    def close(self): ...\n"
        "@affine\ndef lending(lock): yield lock\n"
        f"def work({parameter}):\n    {before}\n    with scoped(held): print()\n"
    )
    assert [each.lowered for each in lower(text).decisions] == [is_inline]
