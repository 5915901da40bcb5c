"""Generated nests of scopes behave in all three modes as a small model of the rules says."""

import os
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scopeguard import suppressed
from tests.modes import MODES, load
from tests.scopes import resources

EXAMPLES = int(os.environ.get("SCOPEGUARD_EXAMPLES", 120))

PRELUDE = """
from scopeguard import affine, scoped
from tests.scopes import resources as r

def end(resource):
    resource.end()

@affine("end")
class Lease(r.Plain): ...

@affine("end_later")
class AsyncLease(r.Plain): ...

@affine("end")
class Patched(r.Plain): ...

globals()["Patched"] = r.Manager

@affine
def local(*plan):
    yield from r.steps(*plan)

@affine
async def async_local(*plan):
    resource = r.Plain(*plan)
    try:
        yield resource
    except BaseException as error:
        if not await resource.end_later(error):
            raise
    else:
        await resource.end_later()
"""

# The arguments of scoped(), and whether the terminal is shown the body's exception.
SYNC = {
    "r.Plain(%s), end": False,
    "r.Manager(%s), lambda it: it.end()": False,
    "r.Plain(%s), r.Plain.end": False,
    "r.Manager(%s), r.nothing": True,
    "r.Closer(%s)": False,
    "r.closer(%s)": False,
    "Lease(%s)": False,
    "Patched(%s)": True,
    "r.Manager(%s)": True,
    "r.manager(%s)": True,
    "local(%s)": True,
    "r.generator(%s)": True,
}
ASYNC = SYNC | {
    "r.Plain(%s), r.Plain.end_later": False,
    "r.AsyncManager(%s), r.nothing": True,
    "r.AsyncCloser(%s)": False,
    "AsyncLease(%s)": False,
    "r.AsyncManager(%s)": True,
    "async_local(%s)": True,
}
ENDINGS = ["ok", "error", "error", "swallow", "from", "from None", "group", *resources.RAISES]
ENDINGS.remove("generator exit")
WAYS_OUT = ["pass", "return", "break", "continue", "error", *resources.RAISES]


class Item(NamedTuple):
    kind: str
    acquires: bool
    ends: str
    target: str


class Block(NamedTuple):
    is_async: bool
    items: list[Item]
    inner: list["Block"]
    way_out: str


@st.composite
def blocks(draw, may_await, room=4):
    is_async = may_await and draw(st.booleans())
    item = st.builds(
        Item,
        st.sampled_from(list(ASYNC if is_async else SYNC)),
        st.sampled_from([True] * 7 + [False]),
        st.sampled_from(ENDINGS),
        st.sampled_from(["", " as NAME", " as box[0]", " as NAME", " as (cannot, unpack)"]),
    )
    items = draw(st.lists(item, min_size=1, max_size=min(room, 3)))
    room -= len(items)
    inner = draw(st.lists(blocks(may_await, room), max_size=2)) if room else []
    return Block(is_async, items, inner, draw(st.sampled_from(WAYS_OUT)))


def write(block, path):
    items = (
        f"scoped({item.kind % repr((f'{path}_{n}', item.acquires, item.ends))[1:-1]})"
        + item.target.replace("NAME", f"{path}_{n}")
        for n, item in enumerate(block.items)
    )
    yield f"{'async ' * block.is_async}with {', '.join(items)}:"
    yield f"    r.log.append('body {path}')"
    for letter, inner in zip("ab", block.inner, strict=False):
        yield from (f"    {line}" for line in write(inner, path + letter))
    raises = block.way_out in resources.RAISES
    yield f"    r.fail({block.way_out!r}, 'body {path}')" if raises else f"    {block.way_out}"


class Failure(NamedTuple):
    name: str
    kind: str
    others: tuple[str, ...] = ()


class Model:
    """A way out is None, a keyword or a `Failure`."""

    def __init__(self):
        self.log = []

    def function(self, block):
        for _ in range(2):
            way = self.items(block, "s", 0)
            if way is None:
                self.log.append("after")
            elif way != "continue":
                return {"break": "finished", "return": None}.get(way, way)
        return "finished"

    def items(self, block, path, index):
        if index == len(block.items):
            return self.body(block, path)
        item, name = block.items[index], f"{path}_{index}"
        self.log.append(f"acquire {name}")
        if not item.acquires:
            return Failure(f"acquire {name}", "error")
        if "unpack" in item.target:
            return self.end(item, name, Failure("unpack", "error"))
        return self.end(item, name, self.items(block, path, index + 1))

    def body(self, block, path):
        self.log.append(f"body {path}")
        for letter, inner in zip("ab", block.inner, strict=False):
            if way := self.items(inner, path + letter, 0):
                return way
        if block.way_out in resources.RAISES:
            return Failure(f"body {path}", block.way_out)
        return None if block.way_out == "pass" else block.way_out

    def end(self, item, name, way):
        name = f"end {name}"
        failing = isinstance(way, Failure)
        sees = failing and ASYNC[item.kind]
        self.log.append(f"{name} seeing {way.name}" if sees else name)
        if sees and item.ends == "swallow":
            return None
        if sees and item.ends in ("from", "from None", "group", "assertion"):
            return Failure(name, "error", way.others)
        if item.ends not in resources.RAISES:
            return way
        if not failing:
            return Failure(name, item.ends)
        if way.kind in ("exit 0", "generator exit"):
            return Failure(name, item.ends, way.others)
        if item.ends not in ("error", "assertion"):
            return Failure(name, item.ends, (way.name, *way.others))
        return way._replace(others=(*way.others, name))


def observe(function, is_async):
    try:
        if not is_async:
            return function()
        coroutine = function()
        while True:
            coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    except BaseException as error:
        return resources.name_of(error), tuple(map(resources.name_of, suppressed(error)))


def check(block, is_async):
    lines = [*write(block, "s"), "r.log.append('after')"]
    text = f"{PRELUDE}\n{'async ' * is_async}def run():\n    box = [0]\n    for _ in range(2):\n"
    text += "".join(f"        {line}\n" for line in lines) + "    return 'finished'\n"
    model = Model()
    expected = model.function(block)
    if isinstance(expected, Failure):
        expected = expected.name, expected.others
    for mode in MODES:
        module = load(text, mode, allow_errors=True)
        if mode != "plain":
            assert all(each.lowered or each.is_settled for each in module.__translation__.decisions)
        resources.log.clear()
        assert (observe(module.run, is_async), resources.log) == (expected, model.log), mode


examples = settings(
    max_examples=EXAMPLES // 2,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@pytest.mark.slow
@examples
@given(blocks(may_await=False))
def test_functions_follow_the_model(block):
    check(block, is_async=False)


@pytest.mark.slow
@examples
@given(blocks(may_await=True))
def test_coroutines_follow_the_model(block):
    check(block, is_async=True)
