import ast
import random
from contextlib import suppress

import pytest

from scopeguard._compiler.semantic.graph import Action, EdgeKind
from scopeguard._compiler.semantic.graph_builder import build_graph
from scopeguard._compiler.semantic.graph_steps import suspensions
from scopeguard._compiler.semantic.liveness import DefiniteBinding, Liveness
from scopeguard._compiler.semantic.solver import solve_forwards
from tests.modes import dedent
from tests.semantic.programs import NAMES, Oops, helpers, random_function

JUMPS = (ast.Return, ast.Break, ast.Continue)


class Foresight:
    def __init__(self, all_swallow=False):
        self.all_swallow = all_swallow

    def never_returns(self, call):
        return ast.unparse(call.func) == "stop"

    def swallows(self, item):
        return self.all_swallow or ast.unparse(item.context_expr) == "swallow"


def graph_of(text, **options):
    return build_graph(ast.parse(dedent(text)).body[0], Foresight(**options))


class Bound(DefiniteBinding):
    def __init__(self, is_proof=False):
        self.is_proof = is_proof
        self.visits = 0

    def transfer(self, step, state):
        self.visits += 1
        return super().transfer(step, state)


def bound_at_probe(text, is_proof=False):
    """The names bound at `probe()`, or None where nothing reaches it."""
    graph = graph_of(text)
    states = solve_forwards(graph, Bound(is_proof), frozenset())
    runs = (step for step in states if step.action is Action.RUN)
    found = [states[step] for step in runs if ast.unparse(step.node) == "probe()"]
    return set(frozenset.intersection(*found)) if found else None


def simple_statement(rng):
    name = rng.choice(NAMES)
    return rng.choice([f"{name} = toss()", f"{name} = toss()", "toss()", f"toss() or {name}"])


def with_probes(text):
    """The code, with `arrive(line, locals())` before each simple statement."""

    class Probing(ast.NodeTransformer):
        def visit(self, node):
            if isinstance(node, (ast.Expr, ast.Assign, ast.Raise, *JUMPS)):
                return [*ast.parse(f"arrive({node.lineno}, locals())").body, node]
            return self.generic_visit(node)

    return compile(ast.unparse(Probing().visit(ast.parse(text))), "random", "exec")


def run(code, rng):
    """Each simple statement that ran, with the locals bound there, and whether `f` raised."""
    arrivals = []
    namespace = helpers(rng) | {"arrive": lambda line, names: arrivals.append((line, set(names)))}
    exec(code, namespace)
    try:
        namespace["f"]()
    except (Oops, AssertionError, NameError):
        return arrivals, True
    return arrivals, False


def coming_after(steps):
    """The simple statements and the exits that can come next."""
    found, pending, visited = set(), list(steps), set()
    for step in pending:
        for edge in step.edges:
            if edge.remote or edge.target in visited:
                continue
            visited.add(edge.target)
            if edge.target.action is Action.RUN or not edge.target.edges:
                found.add(edge.target)
            else:
                pending.append(edge.target)
    return found


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_every_run_of_a_random_function_is_a_path_of_its_graph():
    rng, followed = random.Random(12), 0
    for _ in range(300):
        text = random_function(rng, simple_statement)
        graph = graph_of(text, all_swallow=True)
        bound = solve_forwards(graph, Bound(is_proof=True), frozenset())
        code = with_probes(text)
        for _ in range(8):
            arrivals, raised = run(code, rng)
            steps = {graph.start}
            for line, names in arrivals:
                steps = {s for s in coming_after(steps) if s.edges and s.node.lineno == line}
                assert any(bound[step] <= names for step in steps), (text, line)
                followed += 1
            assert (graph.raised if raised else graph.returned) in coming_after(steps), text
    assert followed > 4000


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_only_a_repeat_leads_back():
    rng = random.Random(3)
    for _ in range(100):
        for step in graph_of(random_function(rng, simple_statement)).steps:
            backwards = [edge for edge in step.edges if edge.target.index <= step.index]
            assert len(backwards) == (step.action is Action.REPEAT)


@pytest.mark.parametrize(
    ("body", "finding", "proof"),
    [
        ("try:\n a = g()\nexcept E:\n probe()", set(), set()),
        ("try:\n a = 1\n g()\nexcept E:\n probe()", {"a"}, set()),
        ("try:\n if p: return\n a = g()\nfinally:\n b = 1\nprobe()", {"a", "b"}, {"a", "b"}),
        ("with manager:\n a = g()\nprobe()", {"a"}, set()),
        ("with swallow:\n a = g()\nprobe()", set(), set()),
        ("with manager:\n return g()\nprobe()", None, set()),
        ("if p:\n a = 1\nelse:\n stop()\nprobe()", {"a"}, set()),
        ("while True:\n a = g()\n if a: break\nprobe()", {"a"}, {"a"}),
        ("while True:\n g()\nprobe()", None, None),
        ("try:\n g()\n return\nexcept E as e:\n a = 1\nprobe()", {"a"}, {"a"}),
        ("a = 1\ntry:\n del a, p.q\nexcept E:\n probe()", set(), set()),
        ("match p:\n case 1: a = 1\n case _: a = 2\nprobe()", {"a"}, {"a"}),
        ("assert False\nprobe()", None, set()),
        ("a = 1\ntry:\n g()\nexcept* E:\n del a\nexcept* F:\n probe()", set(), set()),
    ],
)
def test_what_is_bound(body, finding, proof):
    text = "def f():\n" + "".join(f"    {line}\n" for line in body.splitlines())
    assert (bound_at_probe(text), bound_at_probe(text, is_proof=True)) == (finding, proof)


def test_a_suspended_generator_can_be_left_by_an_exception():
    graph = graph_of("""
        async def f(lock):
            async with lock:
                yield 1
            later = lambda: (yield)
    """)
    pauses = [step for step in graph.steps if list(suspensions(step))]
    assert {step.action for step in pauses} == {Action.ENTER, Action.RUN, Action.EXIT}
    assert {step.statement.lineno for step in pauses} == {2, 3}
    for step in pauses:
        assert any(edge.kind is EdgeKind.RAISE and not edge.remote for edge in step.edges)


def test_the_work_grows_with_the_code():
    loop = "    for x in xs:\n" + "        if x: continue\n        del xs\n" * 20
    chain = "    if p: pass\n" + "    elif p: a = 1\n" * 300
    graph, bound = graph_of("def f(xs):\n" + loop * 30 + chain), Bound()
    solve_forwards(graph, bound, frozenset())
    assert bound.visits <= 2 * len(graph.steps)


def test_liveness():
    graph = graph_of("""
        def f(p):
            dead = rebound = handled = looped = closed = added = deleted = 0
            rebound = 1
            try:
                handled = g()
            except E:
                return handled
            for _ in p:
                looped = g(looped, rebound)
            added += 1
            del deleted
            return lambda: closed
    """)
    first, liveness = graph.start.node.body[0], Liveness(graph)
    live = {target.id for target in first.targets if liveness.is_live_after(target.id, first)}
    assert live == {"handled", "looped", "closed", "added", "deleted"}


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_a_value_that_is_not_live_is_never_read():
    rng, dead_stores = random.Random(5), 0
    for _ in range(300):
        text = random_function(rng, simple_statement)
        tree = ast.parse(text)
        liveness = Liveness(build_graph(tree.body[0], Foresight()))
        for node in ast.walk(tree):
            if isinstance(node, ast.Assign) and not liveness.is_live_after(
                node.targets[0].id, node
            ):
                node.value = ast.Constant("dead")
                dead_stores += 1
            elif isinstance(node, ast.BoolOp) and isinstance(node.values[-1], ast.Name):
                node.values[-1] = ast.Call(ast.Name("read", ast.Load()), [node.values[-1]], [])
        seen = []
        namespace = helpers(rng) | {"read": seen.append}
        exec(compile(ast.fix_missing_locations(tree), "random", "exec"), namespace)
        for _ in range(8):
            with suppress(Oops, AssertionError, NameError):
                namespace["f"]()
        assert "dead" not in seen, text
    assert dead_stores > 500
