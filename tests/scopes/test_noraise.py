"""The no-raise proof: what it accepts, and what it blames."""

import textwrap

import pytest

from tests.modes import load, lower

PRELUDE = """
from scopeguard import affine, noraise, scoped

@noraise
def end(log):
    log.append("end")

@noraise
def promised(a, /, b=0, *, c=0):
    return a

def one():
    return 1

def two():
    return one() + one()

def either(a):
    if a is None:
        return 0.5
    return 10

def maybe(a):
    if a is None:
        return 1

def add(a, b):
    return a + b

def through(a):
    return add(a, 1)

def ping():
    return pong()

def pong():
    return ping()
"""


def function(before, body, header="scoped(log, end) as held"):
    lines = f"{before}\nwith {header}:\n{textwrap.indent(body, '    ')}\n"
    return f"{PRELUDE}\ndef f(log, p, q: int):\n{textwrap.indent(lines, '    ')}"


def decision(text, **settings):
    return lower(text, **settings).decisions[0]


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("", "pass"),
        ("", "x = p; y: int = held is None"),
        ("n = 1", "n += n * 2 - True"),
        ("x = 1.0; s = ''", "x = -x * 2.0; s += 'a'; b = 0 < x <= 10 and s in 'abc'"),
        ("if p: n = 1\nelse: n = True", "if n: n = n + 1\nelif not n: n = 0"),
        ("n = 0\nfor i in range(3): n += i", "n = n + 1"),
        ("", "promised(p, b=q, c=1)"),
        ("", "n = two() + 1"),
        ("a__b = 1", "a__b += 1"),
        ("while True:\n    n = 1\n    break", "n += 1"),
        ("", "n = either(p) < 1"),
    ],
)
def test_accepted(before, body, lowered_mode):
    module, log = load(function(before, body), lowered_mode), []
    assert module.__translation__.decisions[0].outcome == "straight-line"
    assert not module.f.__code__.co_exceptiontable
    module.f(log, 1, 2)
    assert log == ["end"]


@pytest.mark.parametrize(
    ("before", "body", "blame"),
    [
        ("n = 1", "x = n + 0.5", "`n + 0.5` may raise on int and float"),
        ("n = 1", "x = n // 2", "`n // 2` may raise"),
        ("", "x = q + 1", "`q + 1` may raise on a value of unknown type and int"),
        ("", "if p: pass", "testing `p` may raise"),
        ("", "x = p.name", "`p.name` may raise"),
        ("", "p[0] = 1", "storing to `p[0]` may raise"),
        ("", "x = one", "`one` is not a definitely bound"),
        ("if p: n = 1", "x = n", "`n` is not a definitely bound"),
        ("n = 1\ndel n", "x = n", "`n` is not a definitely bound"),
        ("n = 1\ng = lambda: n", "x = n", "uncaptured"),
        ("n = 1\ntry: p()\nexcept OSError as n: pass", "x = n", "`n` is not a definitely bound"),
        ("n = 1\nwhile p: n = 0.5", "n += 1", "on float or int and int"),
        ("", "for _ in 'a': pass", "Ctrl-C can land in a loop"),
        ("", "return", "`return` leaves the block early"),
        ("", "with p: pass", "is nested cleanup"),
        ("", "print()", "`print()` calls something not known to be `@noraise`"),
        ("", "promised()", "may not match the signature"),
        ("", "promised(a=1)", "may not match the signature"),
        ("", "promised(1, 2, b=3)", "may not match the signature"),
        ("", "promised(**p)", "may not match the signature"),
        ("", "x = promised(1) + 1", "a value of unknown type"),
        ("", "x = maybe(p) + 1", "on None or int and int"),
        ("", "through(1)", "in `add`, `a + b` may raise"),
        ("", "ping()", "`ping` is recursive"),
        ("if p:\n    def late(): pass", "late()", "`late` may not be defined yet"),
    ],
)
def test_refused(before, body, blame):
    text = function(before, body)
    refused = decision(text)
    assert refused.outcome == "inline try/finally"
    assert blame in refused.reason
    assert refused.cause.line == text.count("\n") - 1


@pytest.mark.parametrize(
    ("header", "blame"),
    [
        ("scoped(log, end), scoped(log, end)", "more than one acquisition"),
        ("scoped(log, end) as (a, b)", "binding the target may raise"),
        ("scoped(log, either)", "the terminal is not known to be `@noraise`"),
    ],
)
def test_the_header_counts_too(header, blame):
    assert blame in decision(function("", "pass", header)).reason


def test_the_setting_keeps_the_try():
    assert "`straight-line` is off" in decision(function("", "pass"), straight_line=False).reason


def test_affine_classes_and_generators_can_promise(mode):
    text = """
        from scopeguard import affine, noraise, scoped
        log = []
        @affine("release")
        class Lease:
            @noraise
            def touch(self): log.append("touch")
            @noraise
            def release(self): log.append("release")
        @affine
        @noraise
        def held():
            yield
            log.append("resumed")
        def f():
            with scoped(Lease()) as lease: lease.touch()
            with scoped(held()): pass
        f()
    """
    module = load(text, mode)
    assert module.log == ["touch", "release", "resumed"]
    if mode != "plain":
        assert [each.outcome for each in module.__translation__.decisions] == ["straight-line"] * 2


@pytest.mark.parametrize(
    ("body", "is_error"),
    [
        ("raise KeyError", True),
        ("assert a", True),
        ("return a / 0", True),
        ("try: raise KeyError\n    except OSError: pass", True),
        ("try: raise KeyError\n    except LookupError: pass", False),
        ("def inner(): raise KeyError", False),
        ("a.close()", False),
        ("try: raise KeyError\n    finally: a.close()", True),
        ("with a: assert a", True),
        ("try: raise KeyError\n    except OSError: pass\n    finally: a.close()", True),
        ("try: raise KeyError\n    finally: return", False),
        ("try: raise KeyError\n    except KeyError: pass\n    finally: a.close()", False),
        ("import contextlib\n    with contextlib.suppress(KeyError): raise KeyError", False),
        ("import os; os._exit(0)\n    raise AssertionError", False),
    ],
)
def test_a_promise_that_is_visibly_broken_is_a_compile_error(body, is_error):
    errors = lower(f"from scopeguard import noraise\n@noraise\ndef f(a):\n    {body}\n").errors
    assert [each.location.line for each in errors] == [4] * is_error
