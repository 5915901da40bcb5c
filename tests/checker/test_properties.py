"""Seeded properties of the checker, and of the whole compiler."""

import ast
import contextlib
import io
import random
import re
import sys
import tokenize
from pathlib import Path

import pytest

from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings
from tests import test_golden
from tests.checker import cases
from tests.semantic.programs import NAMES, Oops, random_function


def random_program(rng):
    def simple(rng):
        first, second = rng.choice(NAMES), rng.choice(NAMES)
        forms = ["{0} = open(toss())", "{0} = {1}", "{0}.close()", "{0}.read(toss())"]
        return rng.choice([*forms, forms[-1], "{0} = {1} if toss() else {0}"]).format(first, second)

    head, body = random_function(rng, simple).split("\n", 1)
    body = body.replace("Manager() as a, Manager()", "open(toss()) as a")
    body = re.sub(r"Manager\(\)", lambda _: rng.choice(["open(toss()) as b", "open(toss())"]), body)
    # The checker takes any handler to fit, and any pattern.
    body = re.sub(r"except (KeyError|Oops)", "except Exception", body)
    body = body.replace("case True if", "case _ if").replace("case b:", "case _:")
    return f"{head}\n" + "".join(f"    {name} = open(None)\n" for name in NAMES) + body


class Paths:
    """Runs a program down random paths, and notes each line that reads when closed.

    Any call may raise, as the checker assumes, and a failed read changes nothing.
    """

    def __init__(self, text):
        self.code, self.closed_reads = compile(text, "f.py", "exec"), set()

    def explore(self, rng, wanted, runs):
        for _ in range(runs):
            if wanted <= self.closed_reads:
                return
            self.run(rng, rng.choice([0.02, 0.1, 0.25]))

    def run(self, rng, raising):
        budget, closed_reads = iter(range(80)), self.closed_reads

        def may_raise():
            if rng.random() < raising:
                raise Oops

        def toss():
            may_raise()
            return next(budget, None) is not None and rng.random() < 0.5

        def items():
            while toss():
                yield File(None)

        class File:
            closed = False

            def __init__(self, path):
                pass

            def __enter__(self):
                return self

            def __exit__(self, *failure):
                self.closed = True

            def close(self):
                may_raise()
                self.closed = True

            @property
            def read(self):
                if self.closed:
                    closed_reads.add(sys._getframe(1).f_lineno)
                return bool

        names = {"toss": toss, "items": items, "open": File, "Oops": Oops}
        exec(self.code, names)
        with contextlib.suppress(Exception):
            names["f"]()


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_an_error_is_on_a_use_that_some_path_reaches_closed(seed):
    rng, errors = random.Random(seed), 0
    for _ in range(60):
        text = random_program(rng)
        if text.count("\n") > 30 or not compiles(text):
            continue
        found = cases.diagnostics(text)
        lines = {each.location.line for each in found if each.code == "SG106"}
        paths = Paths(text)
        paths.explore(rng, lines, runs=20_000)
        assert lines <= paths.closed_reads, text
        errors += len(lines)
    assert errors


def compiles(text):
    try:
        compile(text, "f.py", "exec")
    except SyntaxError:
        return False
    return True


# Words that a test on the text might look for.
BAIT = (
    "# lifespan span soa scopeguard scoped Counter deque yield := with region own(x) .close() jit"
)
EXAMPLES = Path(__file__).parents[2] / "examples"


def programs():
    for case in cases.read("returns", "uses", "stores", "closes", "libraries", "scoped"):
        yield case.text
    for path in test_golden.FILES:
        for case in test_golden.cases(path):
            yield re.split(r"(?m)^--- ", case.partition("\n")[2])[0]
    yield "def grow(rows, more):\n    for row in rows:\n        rows += more\n        rows *= 2\n"
    for path in sorted(EXAMPLES.glob("*.py")):
        yield path.read_text(encoding="utf-8")


def with_comments(text, rng):
    """Comments and blank lines between statements, and comments at their ends."""
    lines = text.splitlines()
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    for number in {token.end[0] for token in tokens if token.type == tokenize.NEWLINE}:
        lines[number - 1] += rng.choice(["", f"  {BAIT}", "\n", f"\n{BAIT}"])
    return "\n".join(lines) + "\n"


def with_other_names(text):
    """The locals of each function that has no inner scope, which no caller can see."""
    module, edits = Module(Source(text)), []
    for node, scope in module.scopes.items():
        inner = (each for each in ast.walk(node) if each is not node)
        if not isinstance(node, ast.FunctionDef) or any(isinstance(each, OPAQUE) for each in inner):
            continue
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        for name in names:
            bindings = scope.bindings.get(name.id, ())
            if bindings and all(isinstance(each.node, BINDERS) for each in bindings):
                edits.append(module.source.span(name).end)
    for end in sorted(edits, reverse=True):
        text = f"{text[:end]}{SUFFIX}{text[end:]}"
    return text


SUFFIX = "_span_lifespan_Counter"
OPAQUE = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.JoinedStr)
BINDERS = (ast.Assign, ast.With, ast.For)


def outcome(text):
    session, source = Session(Settings()), Source(text, "/nowhere/case.py")
    translation = session.translate(source, watch=True)
    return (
        [(each.code, each.severity) for each in session.check(source)],
        [(each.code, each.severity) for each in translation.diagnostics],
        [
            (each.kind, each.lowered, each.outcome.replace(SUFFIX, ""))
            for each in translation.decisions
        ],
        shape(translation.text),
    )


def shape(text):
    """The generated code, apart from names and from the text and lines that it quotes."""
    nodes = ast.walk(ast.parse(text))
    return [(type(each), getattr(each, "attr", None)) for each in nodes]


PARTS = 30


@pytest.mark.parametrize(
    "part", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, PARTS))]
)
def test_comments_blank_lines_and_the_names_of_locals_change_nothing(part):
    rng = random.Random(part)
    for text in list(programs())[::-1][part::PARTS]:
        expected = outcome(text)
        assert outcome(with_comments(text, rng)) == expected, text
        assert outcome(with_other_names(text)) == expected, text
