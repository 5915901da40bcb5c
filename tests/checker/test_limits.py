"""Whatever CPython compiles is checked to the end, at a cost that grows with its size."""

import sys

import pytest

from tests.checker import cases
from tests.modes import scopeguard

LAST = "def last(p):\n    with open(p) as s:\n        return s\n"


def in_block(body, manager="open(p)"):
    lines = "".join(f"        {line}\n" for line in body.splitlines())
    return f"def f(p, x):\n    with {manager} as s:\n{lines}"


def nested(header, depth):
    return "".join(f"{' ' * n}{header}\n" for n in range(depth)) + " " * depth + "s.read()"


def repeated(template, count):
    return "".join(template.format(n=n, next=n + 1) for n in range(count))


BODIES = {
    "sum": "x = " + "+".join(["s.read()"] * 700),
    "methods": "x = s" + ".read()" * 350,
    "attributes": "s" + ".buffer" * 700 + " = 1",
    "subscripts": "x" + "[s]" * 700,
    "conditionals": "x = " + "1 if s else " * 700 + "2",
    "nots": "if " + "not " * 700 + "s: pass",
    "lambdas": "x = " + "lambda: " * 400 + "s.read()",
    "brackets": "x = " + "[" * 180 + "s" + "]" * 180,
    "calls": "x(" * 150 + "s" + ")" * 150,
    "targets": "[" * 90 + "x" + "]" * 90 + " = s",
    "tests": "if " + "(x and " * 150 + "s" + ")" * 150 + ": pass",
    "unions": "if isinstance(s, " + "|".join(["int"] * 700) + "): pass",
    "elifs": "if x: pass\n" + "elif s: x = s\n" * 700,
    "fewer elifs": "if x: pass\n" + "elif s: x = s\n" * 550,
    "ifs": nested("if x:", 95),
    "functions": nested("def g():", 95),
    "loops": nested("for x in s:", 17),
}
PROGRAMS = {
    **{name: in_block(body) for name, body in BODIES.items()},
    **{f"scoped {name}": in_block(body, "scoped(open(p))") for name, body in BODIES.items()},
    **{
        f"owner {name}": in_block(body, "p").replace(":\n", ":\n    o = own(p)\n", 1)
        for name, body in BODIES.items()
    },
    **{f"noraise {name}": "@noraise\n" + in_block(body, "p") for name, body in BODIES.items()},
    "callees": repeated("def g{n}(s): return g{next}(s)\n", 600) + in_block("g0(s)"),
    "factories": repeated("def g{n}(): return g{next}()\n", 600) + in_block("pass", "g0()"),
    "managers": repeated("@affine\ndef g{n}():\n    with g{next}() as s: yield s\n", 600),
    "bases": repeated("class C{n}(C{next}): pass\n", 600) + in_block("s.read()", "C0()"),
    "cycle": "def g(s): return [g(s), g([s]), lambda: g((s,))]\n" + in_block("g(s)"),
}


def compiles(text):
    try:
        compile(text, "deep.py", "exec")
    except (RecursionError, MemoryError, SyntaxError):
        return False
    return True


@pytest.mark.slow
def test_deep_code_is_checked_to_the_end(tmp_path):
    header = "from scopeguard import affine, noraise, own, scoped\n"
    programs = {name: header + text + LAST for name, text in PROGRAMS.items()}
    programs = {name: text for name, text in programs.items() if compiles(text)}
    assert len(programs) > 50
    for name, text in programs.items():
        (tmp_path / f"{name}.py").write_text(text)
    result = scopeguard("check", cwd=tmp_path)
    assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr[-2000:]
    for name, text in programs.items():
        assert f"{name}.py:{text.count(chr(10))}:16: SG101" in result.stdout


def calls_made(text):
    count = 0

    def count_call(frame, event, argument):
        nonlocal count
        count += 1

    sys.setprofile(count_call)
    try:
        cases.diagnostics(text)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [
        "with open(p) as s{n}:\n    r{n} = map(int, s{n})\n    x += sum(r{n})\n",
        "r{n} = iter(s)\nfor line in r{n}:\n    if line == {n}: break\n    x.append(r{n})\n",
        "def g{n}(): return s.read()\ng{n}()\n",
        "t{n} = open(p)\nwith t{n}: t{n}.read()\n",
        "x.a{n} = s\nwith x.lock: yield\n",
        "try:\n    r{n} = s.read\nexcept OSError:\n    r{n} = None\n",
    ],
    ids=["blocks", "loops", "closures", "opened first", "stores", "handlers"],
)
def test_the_work_grows_linearly_with_a_function(step):
    small, large = (calls_made(in_block(repeated(step, count))) for count in (25, 250))
    assert large < 12 * small


@pytest.mark.slow
def test_recursion_that_wraps_its_argument_ends(tmp_path):
    (tmp_path / "app.py").write_text(
        "from scopeguard import scoped\n"
        "def f(box):\n"
        "    with scoped(make(), end) as box[0], scoped(make(), end) as f.kept:\n"
        "        log(box[0].name + f.kept.name)\n"
        "def g(p, x):\n"
        "    g(p, [x]), g(p, (x, 1)), g(p, {1: x}), g(p, lambda: x), g(p, iter(x))\n"
        "    with open(p) as s:\n"
        "        g(p, s)\n" + LAST
    )
    assert "app.py:11:16: SG101" in scopeguard("check", "app.py", cwd=tmp_path, timeout=60).stdout
