"""Each sample marks the lines that must be reported with `# SGnnn`; the rest must be clean."""

import re
import textwrap

import pytest

from scopeguard._compiler.checks.owners import owner_diagnostics
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source

HEADER = """\
import contextlib, sys
from scopeguard import drop, move, own, scoped
def die(): raise SystemExit(1)
def main(self, c, items):
    f = own(open(c))
"""

SAMPLES = {
    "use after move": "g(move(f))\nf.read()  # SG201",
    "second move": "move(f)\nmove(f)  # SG201",
    "use later in the moving call": "g(move(f), f)  # SG201",
    "use after a store": "self.f = f\nf.read()  # SG201",
    "use after scoped": "with scoped(f) as g: pass\nf.read()  # SG201",
    "return after move": "move(f)\nreturn f  # SG201",
    "move on one branch": "if c: move(f)\nf.read()  # SG201",
    "move in one operand": "c and move(f)\nf.read()  # SG201",
    "move in each iteration": "for _ in items:\n    g(move(f))  # SG201",
    "in a while": "while c:\n    f.read()  # SG201\n    if c: continue\n    move(f)  # SG201",
    "handler after a move": "try: g(move(f))\nexcept OSError: f.read()  # SG201",
    "finally after a drop": "try:\n    drop(f)\n    return\nfinally:\n    f.read()  # SG202",
    "after suppress": "with contextlib.suppress(OSError):\n    return g(move(f))\nf  # SG201",
    "scoped suppress": "with scoped(contextlib.suppress()):\n    return g(move(f))\nf  # SG201",
    "one case drops": "match c:\n    case 1: drop(f)\n    case _: f.read()\nf.read()  # SG202",
    "second drop": "drop(f)\ndrop(f)  # SG202",
    "captured after a drop": "drop(f)\nreturn lambda: f.read()  # SG202",
    "in an f-string after a drop": "drop(f)\nprint(f'{f}')  # SG202",
    "after its iteration": "for p in items:\n    g = own(p)\n    break\ng.read()  # SG202",
    "in the next iteration": "for p in items:\n    if c: g.read()  # SG202\n    g = own(p)",
    "overwritten by own": "f = own(open(c))  # SG203",
    "overwritten by its wrapper": "f = wrap(f)  # SG203",
    "overwritten on one path": "if c: drop(f)\nf = None  # SG203",
    "overwritten by for": "for f in items: pass  # SG203",
    "overwritten by with": "with c as f: pass  # SG203",
    "overwritten by except": "try: g()\nexcept OSError as f: pass  # SG203",
    "overwritten by import": "import os as f  # SG203",
    "overwritten by def": "def f(): pass  # SG203",
    "overwritten by a pattern": "match c:\n    case [*f]: pass  # SG203",
    "overwritten by a walrus": "[(f := x) for x in items]  # SG203",
    "overwritten in place": "f += 1  # SG203",
    "deleted": "del f  # SG203",
    "rebound by a closure": "def inner():\n    nonlocal f\n    f = None  # SG203",
    "own as an argument": "g(own(c))  # SG204",
    "own alone": "own(c)  # SG204",
    "own returned": "return own(c)  # SG204",
    "own in a walrus": "(g := own(c))  # SG204",
    "own into an attribute": "self.g = own(c)  # SG204",
    "own into two names": "g = h = own(c)  # SG204",
    "own unpacked": "g, h = own(c)  # SG204",
    "own into a global": "global g\ng = own(c)  # SG204",
    "own in a class": "class A:\n    g = own(c)  # SG204",
    "own in a comprehension": "[own(p) for p in items]  # SG204",
    "drop in a closure": "return lambda: drop(f)  # SG205 SG206",
    "move in a comprehension": "[move(f) for _ in items]  # SG205",
    "drop of an alias": "g = f\ndrop(g)  # SG205",
    "drop as a callback": "later(drop, f)  # SG205",
    "move of a choice": "move(f if c else None)  # SG205",
    "drop of a plain value": "drop(f)\nf = open(c)\ndrop(f)  # SG205",
    "returned in a list": "return [f]  # SG206",
    "returned in a cast": "from typing import cast\nreturn cast(object, f)  # SG206",
    "returned by an alias": "g = f\nreturn g  # SG206",
    "returned in a lambda": "return lambda: f.read()  # SG206",
    "returned in a generator": "return (line for line in enumerate(f))  # SG206",
    "read by a returned generator": "return (f.read(n) for n in items)  # SG206",
    "stored in a lazy iterator": "self.lines = map(str.strip, f)  # SG206",
    "fine: a generator over what was read": "return (line for line in f.readlines())",
    "fine: a generator over a moved owner": "return (line for line in move(f))",
    "fine: a lambda over a moved owner": "g = move(f)\nreturn lambda: g.read()",
    "fine: a consumed iterator": "return list(map(str.strip, f))",
    "stored in an item": "items[0] = f  # SG206",
    "stored in a global": "global g\ng = f  # SG206",
    "fine: a branch that leaves": "if c:\n    drop(f)\n    return\nf.read()",
    "fine: a branch that exits": "if c:\n    drop(f)\n    sys.exit(1)\nf.read()",
    "fine: a helper that raises": "if c:\n    drop(f)\n    die()\nf.read()",
    "fine: each branch ends it": "if c: drop(f)\nelse: move(f)\nf = own(open(c))\nf.read()",
    "fine: move then break": "while True:\n    if c:\n        move(f)\n        break\n    f.read()",
    "fine: rewrapped": "f = own(wrap(move(f)))\nf.read()",
    "fine: used before the move in one call": "g(f.name, {f.name: move(f)})",
    "fine: a store that fails": "try:\n    g()\n    self.f = f\nexcept OSError:\n    drop(f)",
    "fine: finally during a return": "try: return f\nfinally: f.flush()",
    "fine: closed by hand": "f.close()\nprint(f.closed)\nf = own(open(c))",
    "fine: owned again in each iteration": "for p in items:\n    g = own(p)\n    g.read()",
    "fine: read by a closure before the drop": "g(lambda: f.read())\ndrop(f)",
    "fine: another variable": "drop(f)\n[f for f in items]\nlambda f: f\ndef g(f): drop(f)",
    "fine: stored then disarmed": "items[0] = f\nmove(f)",
    "fine: a local container": "found = {}\nfound[c] = f",
    "fine: the result of a method": "return f.read(), [f.name]",
    "fine: a helper that never returns": (
        "import typing\ndef stop() -> typing.NoReturn: g()\nif c: drop(f); stop()\nf.read()"
    ),
    "fine: a finally on the way out": "try:\n    if c: return g(move(f))\nfinally: g()\nf.read()",
    "fine: after a handler that catches all": (
        "try:\n    try: return g(move(f))\n    except: return\nexcept OSError: f.read()"
    ),
    "fine: owned again by the handler": "try: g = own(c)\nexcept OSError: g = own(items)",
    "fine: an own that is switched off": "g = None\nif False: g = own(c)\ndrop(g)",
    "fine: a parameter is dropped": "drop(c)",
}


def diagnose(text):
    return list(owner_diagnostics(Module(Source(text, "sample.py"))))


@pytest.mark.parametrize("body", SAMPLES.values(), ids=SAMPLES)
def test_sample(body):
    text = HEADER + textwrap.indent(body, "    ")
    lines = enumerate(text.splitlines(), 1)
    expected = [(number, code) for number, line in lines for code in re.findall(r"SG\d+", line)]
    assert sorted((each.location.line, each.code) for each in diagnose(text)) == expected


def test_a_finding_names_the_use_and_its_cause():
    (finding,) = diagnose(HEADER + "    if c: g(move(f))\n    print(f)\n")
    assert finding.message == "`f` is used after it may have been moved"
    assert finding.location == (7, 10, 7, 11)
    assert finding.labels == (((6, 12, 6, 19), "moved here"),)
    assert finding.stops_import


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("    return locals()", "`locals`"),
        (
            "".join(f"{' ' * depth}for _ in c:\n" for depth in range(4, 23)) + " " * 23 + "0",
            "blocks",
        ),
    ],
)
def test_a_function_with_no_room_for_the_rewrite_is_an_error(body, cause):
    (finding,) = diagnose(HEADER + body)
    assert finding.code == "SG204"
    assert cause in finding.message


@pytest.mark.parametrize(
    ("body", "caught", "severity"),
    [
        ("validate(c); g(move(f))", "KeyError", "warning"),  # either call may be what raised it
        ("validate(c); drop(f)", "KeyError", "warning"),
        ("g(move(f))", "KeyError", "error"),
        ("validate(c); g(move(f))", "Exception", "error"),
    ],
)
def test_a_guess_at_what_a_handler_caught_refuses_nothing(body, caught, severity):
    (finding,) = diagnose(f"{HEADER}    try: {body}\n    except {caught}: f.read()")
    assert (finding.severity, finding.stops_import) == (severity, severity == "error")


def test_markers_are_known_by_binding():
    text = "import scopeguard as sg\nend = sg.drop\ndef f(a):\n    a = sg.own(a)\n    end(a)\n    a"
    assert [each.code for each in diagnose(text)] == ["SG202"]
    assert diagnose(text.replace("scopeguard", "other")) == []
