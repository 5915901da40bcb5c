"""Scopes against the code that they replace."""

import sys
import types
from collections.abc import Callable, Iterator

from benchmarks.harness import Ratio, best_times
from scopeguard._compiler.pipeline import translate
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

ROUNDS = 300
COUNT = 1000

LIBRARY = """
from scopeguard import affine

@affine
def imported(number):
    yield number

def imported_release(handle):
    handle.number = None
"""

PROGRAM = """
import asyncio
import contextlib
import threading
from scopeguard import affine, noraise, own, scoped
from bench_scopes_library import imported, imported_release

class Handle:
    def __init__(self, number):
        self.number = number

    def close(self):
        self.number = None

@affine("close")
class Lease(Handle):
    pass

def release(handle):
    handle.number = None

@noraise
def surely_release(handle):
    handle.number = None

def steps(number):
    yield number

managed = contextlib.contextmanager(steps)

@affine
def local(number):
    yield number

class Database:
    @affine
    def transaction(self, number):
        yield number

    @contextlib.contextmanager
    def managed(self, number):
        yield number

database = Database()
unknown = globals()["database"]
lock = threading.Lock()
async_lock = asyncio.Lock()
pool = [Handle(number) for number in range(3)]

class Stream(Handle):
    async def aclose(self):
        self.number = None
"""

BY_HAND = "h = {}\ntry:\n    total += 1\nfinally:\n    {}"


def block(header: str) -> str:
    keyword = "async with" if header.startswith("async ") else "with"
    return f"{keyword} {header.removeprefix('async ')}:\n    total += 1"


def loop(statement: str, *, lowered: bool, is_async: bool = False) -> Callable[[], object]:
    """A function that runs `statement` COUNT times."""
    body = statement.replace("\n", "\n        ")
    is_async |= "async " in statement or "await " in statement
    header = "async def run():" if is_async else "def run():"
    text = f"{PROGRAM}\n{header}\n    total = 0\n    for i in range({COUNT}):\n        {body}\n"
    if lowered:
        translation = translate(Source(text), Settings())
        decisions = translation.decisions
        assert decisions and all(each.lowered or each.is_settled for each in decisions)
        text = translation.text
    namespace: dict[str, types.FunctionType] = {}
    exec(text, namespace)
    run = namespace["run"]
    return (lambda: list(run().__await__())) if is_async else run


def compare(
    case: str,
    header: str,
    peer: str,
    target: float | None = None,
    *,
    faster: bool = False,
    lowered: bool = True,
) -> Ratio:
    runs = loop(block(header), lowered=lowered), loop(peer, lowered=False)
    ours, theirs = best_times(*runs, rounds=ROUNDS, per=COUNT)
    return Ratio(case, ours, theirs, target, faster)


def measure() -> Iterator[Ratio]:
    library = sys.modules["bench_scopes_library"] = types.ModuleType("bench_scopes_library")
    exec(LIBRARY, vars(library))
    yield from against_try_finally()
    yield from against_contextlib()
    yield from against_exit_stack()
    yield from against_async_with()
    yield compare("scope on a lock / plain `with`", "scoped(lock)", block("lock"))
    yield from owners()


def against_try_finally() -> Iterator[Ratio]:
    for kind, header, value, end in (
        ("explicit terminal", "Handle(i), release", "Handle(i)", "release(h)"),
        ("straight-line", "Handle(i), surely_release", "Handle(i)", "surely_release(h)"),
        ("`@affine` class", "Lease(i)", "Lease(i)", "h.close()"),
        ("imported terminal", "Handle(i), imported_release", "Handle(i)", "imported_release(h)"),
    ):
        case = f"lowered scope, {kind} / hand-written `try`/`finally`"
        yield compare(case, f"scoped({header}) as h", BY_HAND.format(value, end), 1.05)
    case = "scope with `close()` found at run time / hand-written `try`/`finally`"
    yield compare(case, "scoped(Handle(i)) as h", BY_HAND.format("Handle(i)", "h.close()"))


def against_contextlib() -> Iterator[Ratio]:
    managed = block("managed(i) as h")
    for kind, name in (("", "local"), ("imported ", "imported")):
        case = f"{kind}`@affine` generator against `@contextmanager`"
        yield compare(case, f"scoped({name}(i)) as h", managed, 5, faster=True)
    peer = block("database.managed(i) as h")
    for kind, name in (("a known", "database"), ("an unknown", "unknown")):
        case = f"`@affine` method of {kind} object against `@contextmanager`"
        yield compare(case, f"scoped({name}.transaction(i)) as h", peer, faster=True)
    case = "`@affine` generator under plain `with` against `@contextmanager`"
    yield compare(case, "local(i) as h", managed, faster=True, lowered=False)
    case = "un-rewritten `scoped` / `contextlib.closing`"
    peer = block("contextlib.closing(Handle(i)) as h")
    yield compare(case, "scoped(Handle(i)) as h", peer, 1, lowered=False)


def against_exit_stack() -> Iterator[Ratio]:
    """Making a resource costs both sides the same, and so bounds the ratio."""
    for kind, values in (("pooled", ["pool[0]", "pool[1]", "pool[2]"]), ("new", ["Handle(i)"] * 3)):
        named = list(zip("abc", values, strict=True))
        three = ", ".join(f"scoped({value}, release) as {name}" for name, value in named)
        pushes = [f"{name} = {value}; stack.callback(release, {name})" for name, value in named]
        peer = "\n    ".join([block("contextlib.ExitStack() as stack"), *pushes])
        yield compare(f"three {kind} resources against `ExitStack`", three, peer, 8, faster=True)
    three = ", ".join(f"scoped(Lease(i)) as {name}" for name in "abc")
    pushes = [f"{name} = stack.enter_context(contextlib.closing(Lease(i)))" for name in "abc"]
    peer = "\n    ".join([block("contextlib.ExitStack() as stack"), *pushes])
    case = "three new `@affine` objects against `ExitStack.enter_context`"
    yield compare(case, three, peer, 8, faster=True)


def against_async_with() -> Iterator[Ratio]:
    case = "scope on an asyncio lock / plain `async with`"
    yield compare(case, "async scoped(async_lock)", block("async async_lock"))
    case = "un-rewritten async `scoped` / `contextlib.aclosing`"
    peer = block("async contextlib.aclosing(Stream(i)) as h")
    yield compare(case, "async scoped(Stream(i)) as h", peer, lowered=False)


def owners() -> Iterator[Ratio]:
    for kind, value, end in (
        ("owner", "Handle(i)", "h.close()"),
        ("awaited owner", "Stream(i), Stream.aclose", "await h.aclose()"),
    ):
        is_async = end.startswith("await")
        ours = loop(f"h = own({value})\ntotal += 1", lowered=True, is_async=is_async)
        peer = loop(BY_HAND.format(value.partition(",")[0], end), lowered=False)
        times = best_times(ours, peer, rounds=ROUNDS, per=COUNT)
        yield Ratio(f"{kind} / hand-written `try`/`finally`", *times)
