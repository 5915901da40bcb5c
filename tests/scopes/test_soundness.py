"""Runs what the no-raise proof accepts on awkward values: whole, and each half on its own."""

import ast
import contextlib
import math
import os
import textwrap
import warnings
from collections import Counter
from itertools import product
from random import Random

import pytest

from scopeguard._compiler.analysis.noraise import scalars
from scopeguard._compiler.analysis.noraise.local_types import LocalTypes
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import body_of
from scopeguard._compiler.syntax.source import Source
from tests.modes import load
from tests.scopes.test_noraise import PRELUDE

PROGRAMS = int(os.environ.get("SCOPEGUARD_EXAMPLES", 300))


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


@pytest.mark.slow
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
    assert PROGRAMS / 20 < counts["accepted"] < PROGRAMS * 0.9
    assert counts["bodies run"] > PROGRAMS


class Probed(Programs):
    """Reports its locals at the start and end of every block, and often raises in between."""

    def block(self, depth, scope):
        name, probe = self.pick("xy"), "probe(locals())"
        swap = f"{name} = {self.pick(CONSTANTS)}\n1 / q\n{name} = 1"
        middle = self.pick([swap, "x = y", "pass"])
        return "\n".join([probe, super().block(depth, None), middle, probe])


def type_of(expression, state):
    if isinstance(expression, ast.Constant):
        return scalars.of_constant(expression.value)
    return state.get(getattr(expression, "id", None), scalars.UNKNOWN)


@pytest.mark.slow
def test_locals_have_the_types_that_the_flow_claims():
    checked = 0
    for seed in range(PROGRAMS * 2):
        code = "x = y = 1\n" + Probed(seed).block(1 + seed % 2, None)
        parts = textwrap.indent(code, "    ").split("probe(")
        text = parts[0] + "".join(f"probe({n}, {part}" for n, part in enumerate(parts[1:]))
        module = Module(Source(f"def f(p, q):\n{text}\n"))
        local_types = LocalTypes(body_of(module, module.tree.body[0]), type_of)
        claims = {
            statement.value.args[0].value: local_types.before(statement)
            for statement in module.nodes(ast.Expr)
            if "probe(" in module.source.segment(statement)
        }
        seen = []
        names = {"suppress": contextlib.suppress, "add": lambda a, b: a + b}
        names["probe"] = lambda number, values, seen=seen: seen.append((number, dict(values)))
        exec(compile(module.tree, "probed.py", "exec"), names)
        for p, q in product((None, 0), (False, True)):
            with contextlib.suppress(Exception):
                names["f"](p, q)
        for number, values in seen:
            for name, types in claims[number].items():
                assert name in values, (seed, number, text)
                assert object in types or type(values[name]) in types, (seed, number, text)
                checked += name in "xy"
    print(checked, "claims checked")
    assert checked > PROGRAMS * 10


EXTREMES = {
    bool: [False, True],
    int: [0, -1, 10**400],
    float: [0.0, -1.5, 1e308, math.inf, math.nan],
    str: ["", "%"],
    type(None): [None],
}


def test_every_operation_called_total_is_total():
    binary = ["+", "-", "*", "/", "//", "%", "**", "@", "<<", ">>", "&", "|", "^"]
    binary += ["<", "<=", ">", ">=", "==", "!=", "is", "is not", "in", "not in"]
    accepted = 0
    for text in [*(f"a {each} b" for each in binary), "-a", "+a", "~a", "not a"]:
        node = ast.parse(text, mode="eval").body
        for left, right in product(EXTREMES, repeat=2):
            if isinstance(node, ast.UnaryOp):
                claimed = scalars.unary(node.op, frozenset({left}))
            else:
                operator = node.ops[0] if isinstance(node, ast.Compare) else node.op
                claimed = scalars.binary(operator, frozenset({left}), frozenset({right}))
            accepted += claimed is not None
            for a, b in product(EXTREMES[left], EXTREMES[right]) if claimed else ():
                with warnings.catch_warnings(action="error"):
                    assert type(eval(text, {"a": a, "b": b})) in claimed, (text, a, b)
    assert accepted > 200
