"""The no-raise proof: what it accepts, what it blames, and that it is never wrong."""

import math
import os
import textwrap
import warnings
from collections import Counter
from itertools import product
from random import Random

import pytest

from tests.modes import load, lower

PROGRAMS = int(os.environ.get("SCOPEGUARD_EXAMPLES", 400))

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
    ],
)
def test_a_promise_that_is_visibly_broken_is_a_compile_error(body, is_error):
    errors = lower(f"from scopeguard import noraise\n@noraise\ndef f(a):\n    {body}\n").errors
    assert [each.location.line for each in errors] == [4] * is_error


def refuse(self, *others):
    raise ArithmeticError


OPERATORS = ["bool", "add", "radd", "sub", "mul", "neg", "eq", "ne", "lt", "gt", "contains"]
HOSTILE = {f"__{name}__": refuse for name in OPERATORS}
AWKWARD = [None, 0, 1, 10**400, math.nan, "", type("Int", (int,), HOSTILE)(1)]
CONSTANTS = ["0", "1", "2", "True", "9" * 400, "0.5", "1e308", "'a'", "''", "None", "b''", "1j"]
BINARY = ["+", "-", "*", "<", "==", "is", "and", "or"] * 3
BINARY += ["/", "//", "%", "&", "^", "@", ">>", "in", ">=", "!="]


class Programs:
    """Code that changes the types and bindings of locals in every way, around a scope."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = self.random.choice
        # Mostly of one type, or hardly any body would be accepted.
        self.constants = CONSTANTS + [self.pick(["1", "9" * 400, "1e308", "'a'"])] * 30

    def value(self, depth):
        atom = self.pick([self.pick(self.constants), self.pick("xxxyyyp")])
        if depth == 0:
            return atom
        a, b, c = (self.value(self.random.randrange(depth)) for _ in range(3))
        operation = f"({a} {self.pick(BINARY)} {b})"
        call = self.pick(
            ["two()", f"either({a})", f"maybe({a})", f"promised({a})", f"through({a})"]
        )
        others = [f"({self.pick(['-', '~', 'not '])}{a})", f"({a} if {b} else {c})", call]
        return self.pick([operation] * 4 + [*others, f"({a} < {b} < {c})", atom])

    def simple(self):
        name = self.pick("xy")
        return self.pick(
            [f"{name} = {self.value(2)}", f"{name} {self.pick('+-*')}= {self.value(1)}"]
        )

    def statement(self, depth, scope):
        """One that holds `scope`, if that is given."""
        name = self.pick("xy")
        if depth == 0:
            other = [f"del {name}", f"({name} := p)", f"{name}, _ = p, 0", "add(p, 1)"]
            return scope or self.pick([f"{name} = {self.pick(CONSTANTS)}"] * 6 + other)
        shape = self.pick(
            [
                "if q:\n{}\nelse:\n{}",
                "for _ in 'ab':\n{}\n    if q: break\nelse:\n{}",
                "for NAME in range(2):\n{}\n    if q: continue\n{}",
                "try:\n{}\nexcept Exception:\n{}",
                "try:\n{}\nexcept* Exception as NAME:\n{}",
                "try:\n{}\nfinally:\n{}",
                "with suppress(Exception):\n{}\n{}",
                "match p:\n case NAME if q:\n{}\n case 0:\n{}",
                "def change():\n    nonlocal NAME\n    NAME = None\nif q:\n    change()\n{}\n{}",
            ]
        )
        blocks = (self.block(depth - 1, each) for each in self.random.sample([scope, None], 2))
        return shape.replace("NAME", name).format(*(textwrap.indent(b, "    ") for b in blocks))

    def block(self, depth, scope):
        parts = self.random.sample([scope, None], 2)
        return "\n".join(self.statement(self.random.randint(0, depth), each) for each in parts)

    def program(self):
        body = self.pick([self.simple(), f"if {self.value(1)}: {self.simple()}"])
        scope = f"with scoped(log.append('start') or log, end):\n    {body}"
        start = f"x = {self.pick(self.constants)}; y = {self.pick(self.constants)}"
        code = textwrap.indent(f"{start}\n{self.block(2, scope)}", "    ")
        return f"from contextlib import suppress\n{PRELUDE}\ndef f(log, p, q):\n{code}\n"


def test_no_accepted_body_ever_raises():
    counts = Counter()
    for seed in range(PROGRAMS):
        text = Programs(seed).program()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = load(text, "rewritten")
            accepted = module.__translation__.decisions[0].outcome == "straight-line"
            counts["accepted"] += accepted
            for p, q in product(AWKWARD, (False, True)) if accepted else ():
                log = []
                try:
                    module.f(log, p, q)
                except Exception:
                    counts["failed outside the scope"] += 1
                # With no `try` around it, a body that raises skips its terminal.
                assert log.count("start") == log.count("end"), (seed, p, q, text)
                counts["bodies run"] += log.count("start")
    print(counts)
    assert PROGRAMS / 10 < counts["accepted"] < PROGRAMS * 0.9
    assert counts["bodies run"] > PROGRAMS
