"""Each verdict, held against what the arena then counts."""

import random
import re
import textwrap
import types
from collections import Counter

import numpy as np
import pytest

from scopeguard._compiler.library import load
from tests.regions.support import N, sample

PROVEN, MAY, UNKNOWN = "proven to rewind", "may retire", "decided at run time"


def judge(body, mode):
    """The body starts on line 5. Returns its function and, if it was rewritten, the decision."""
    text = f"@region\ndef work(x, box):\n{textwrap.indent(body, '    ')}\nimport math\n"
    module = sample(text, mode, helper=lambda array: array * 2)
    decisions = module.__translation__.decisions if module.__translation__ else [None]
    return module.work, decisions[0]


def call(work):
    box = types.SimpleNamespace(items=[], table={}, array=np.zeros(N))
    return work(np.linspace(1, 2, N), box), box


@pytest.mark.parametrize(
    "body",
    [
        "return float((np.log(x) * 0.5).sum())",
        "a = x * 2\nb = a[a > 3]\nreturn b.mean(), len(b), b.shape",
        "parts = [x * k for k in range(3)]\nreturn sum(p.max() for p in parts)",
        "table = {}\ntable['a'] = x + 1\nreturn len(table)",
        "x[:] = x * 2 + 1",
        "x += x * 2",
        "np.multiply(x + 1, 2, out=x)",
        "return x[1:]",
        "return (x * 2).tolist()",
        "for _ in range(3):\n    x = np.sqrt(x)\nreturn np.linalg.norm(x)",
        "with np.errstate(all='ignore'):\n    a = x / 0\nreturn bool(a.any())",
        "box.total = (x * x).sum()",
        "a = x * 2\na = float(a.sum())\nreturn a",
        "return np.arcsinh((x * 2).sum()), np.arcsin((x * 0).sum())",
        "a = x * 2\nreturn math.fsum(a.max() * k for k in range(3))",
        "a = x * 2\nreturn sum(a.max() * k for k in range(3))",
        "self = x * 2\na__b = self + 1\nreturn self.sum() + a__b.sum()",
    ],
)
def test_what_is_proven_rewinds(lowered_mode, counters, body):
    work, decision = judge(body, lowered_mode)
    assert decision.outcome == f"inline region, {PROVEN}"
    _kept = call(work)
    assert counters.allocations > 0 or body == "return x[1:]"
    assert counters.endings == (1, 0)


@pytest.mark.parametrize(
    ("body", "verdict", "reason"),
    [
        ("a = x * 2\nreturn a", MAY, "line 6 returns"),
        ("a = x * 2\nreturn 1, [{'k': a[1:]}]", MAY, "line 6 returns"),
        ("return x[x > 0]", MAY, "line 5 returns"),
        ("return np.stack([x, x]).sum(axis=0)", MAY, "line 5 returns"),
        (
            "a = b = 0\nfor _ in range(2):\n    a = b\n    b = x + 1\nreturn a",
            MAY,
            "line 9 returns",
        ),
        ("total = 0\ntotal += x\nreturn total", MAY, "line 7 returns"),
        ("a = []\nb = a\nb.append(-x)\nreturn a", MAY, "line 8 returns"),
        ("a = []\nbox.items = a\na.append(x * 2)", MAY, "line 6 stores"),
        (
            "a = x * 2\ntry: a = 1 / 0\nexcept ArithmeticError: pass\nreturn a",
            MAY,
            "line 8 returns",
        ),
        ("return math.prod([x, x])", MAY, "line 5 returns"),
        ("box.field = x * 2", MAY, "line 5 stores"),
        ("box.table[0] = x * 2", MAY, "line 5 stores"),
        ("box.items.append(x * 2)", MAY, "line 5 stores"),
        ("global kept\nkept = x * 2", MAY, "line 6 stores"),
        ("a = x * 2\nreturn lambda: a", MAY, "line 6 prevents the release of `a`"),
        ("return np.sqrt(x.tolist())", MAY, "line 5 returns"),
        ("a = x.tolist()\na[0] = x * 2\nreturn a", MAY, "line 7 returns"),
        ("return helper(x)", UNKNOWN, "line 5 returns a value of unknown origin"),
        ("box.items[:] = [x * 2]", MAY, "line 5 stores"),
        ("items = box.items\nitems += [x * 2]", MAY, "line 6 stores"),
    ],
)
def test_what_retires_is_blamed_on_its_line(lowered_mode, counters, body, verdict, reason):
    work, decision = judge(body, lowered_mode)
    assert decision.outcome == f"inline region, {verdict}"
    assert decision.reason.startswith(reason)
    assert decision.reason.startswith(f"line {decision.cause.line} ")
    _kept = call(work)
    assert counters.endings == (0, 1)


def test_an_unknown_callee_leaves_it_to_run_time(lowered_mode, counters):
    work, decision = judge("a = helper(x)\nreturn float(a.sum())", lowered_mode)
    assert decision.outcome == f"inline region, {UNKNOWN}"
    call(work)
    assert counters.endings == (1, 0)


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [("del a", PROVEN), ("a = None", PROVEN), ("if box is None: del a", MAY), ("pass", MAY)],
)
def test_a_block_is_judged_by_what_its_names_hold_at_its_end(
    lowered_mode, counters, ending, verdict
):
    text = f"def work(x, box):\n    with region():\n        a = x * 2\n        {ending}\n"
    module = sample(text, lowered_mode)
    assert module.__translation__.decisions[0].outcome == f"inline region, {verdict}"
    call(module.work)
    assert counters.endings == ((1, 0) if verdict == PROVEN else (0, 1))


def test_the_library_lists_the_elementwise_ufuncs():
    ufuncs = {name for name, each in vars(np).items() if isinstance(each, np.ufunc)}
    elementwise = {name for name in ufuncs if name[0] != "_" and not getattr(np, name).signature}
    listed = {
        name for name in ufuncs if "ufunc" in (r.result for r in load().rows(f"numpy.{name}"))
    }
    assert listed <= elementwise
    assert len(elementwise - listed) < 4, "a newer NumPy may add a few"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_comments_and_the_names_of_locals_change_no_verdict():
    names = ["self", "cls", "a__b", "__a", "region_", "Locked", "span", "_"]
    for seed in range(60):
        chance = random.Random(seed)
        body = generate(chance)
        renamed = dict(zip("ab", chance.sample(names, 2), strict=True))
        other = re.sub(r"\b[ab]\b", lambda found, to=renamed: to[found[0]], body)
        other = other.replace("\n", "  # own scoped Locked soa\n")
        before, after = (judge(each, "rewritten")[1] for each in (body, other))
        assert before.outcome == after.outcome, other


EXPRESSIONS = """
    x | a | b | 2 | $ * 2 | -$ | $ + $ | $ > 1 | $[1:] | $[0] | $[[0] * N] | $.T | $.sum() | [$]
    | ($, $) | {0: $} | np.sqrt($) | np.array($) | abs($) | len($) | float($) | $.copy() | list($)
    | $ if len(x) else $ | [e for e in [$]] | max([$]) | sum([$, $]) | np.max($) | $.tolist()
    | np.sum([$, $], 0) | $.reshape(1, -1) | (b := $) | helper($) | np.where(x > 1, $, 0)
    | box.array | box.items | zip([$]) | dict(k=$) | $.real | np.float64($) | $.view()
"""
STATEMENTS = """
    a = $ | a = $ | b = $ | a, b = $, $ | a += $ | b *= $ | a[0] = $ | a[:] = $ | a.append($)
    | b.extend([$]) | box.field = $ | box.array[:] = $ | box.items[:] = [$] | box.items += $
    | box.table.update(k=$) | for a in [$]: b = $ | a, *b = $, $ | $ | a = [] | x = $
"""


def generate(chance):
    def expand(choices, depth):
        options = [each.strip() for each in choices.split("|")]
        first, *rest = chance.choice(options if depth else options[:4]).split("$")
        return first + "".join(f"({expand(EXPRESSIONS, chance.randrange(depth))}){r}" for r in rest)

    lines = [expand(STATEMENTS, 3) for _ in range(chance.randint(1, 3))]
    return "\n".join(["a = b = 1", *lines, expand("return $ | return $ | pass", 3)])


def check_generated(seeds, counters):
    """Counts each verdict with its ending, and lists the functions that were wrongly proven."""
    verdicts, wrong = Counter(), []
    for seed in seeds:
        body = generate(random.Random(seed))
        try:
            expected = call(judge(body, "plain")[0])
        except Exception:
            continue  # not a meaningful program
        work, decision = judge(body, "rewritten")
        counters.reset()
        result = call(work)
        verdict = decision.outcome.removeprefix("inline region, ")
        verdicts[verdict, counters.endings] += 1
        if verdict == PROVEN and counters.retires:
            wrong.append(body)
        assert shown(result) == shown(expected), body
    return verdicts, wrong


def shown(value):
    return re.sub(r"0x\w+", "", repr(value))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_generated_functions_keep_their_results_and_rewind_when_that_is_proven(counters):
    verdicts, wrong = check_generated(range(500), counters)
    assert wrong == []
    assert verdicts[PROVEN, (1, 0)] > 50
    assert verdicts[MAY, (0, 1)] > 5
