"""In an `async def`, a terminal is awaited on every way out. Elsewhere it is refused at once."""

import asyncio
import gc
import weakref

import pytest

from scopeguard import drop, suppressed
from tests.modes import dedent
from tests.owners.resources import Failure, build

RESOURCES = """
import asyncio, contextlib, functools

async def end(resource):
    await asyncio.sleep(0)
    Res.close(resource)

class Stream(Res):
    close, aclose = None, end

class Connection(Res):
    close = end

@affine("release")
class Lease(Res):
    release = end

class Session(Res):
    close = None
    async def __aenter__(self):
        await asyncio.sleep(0)
        return self
    async def __aexit__(self, kind, error, traceback):
        await end(self)

class Client(Session):
    close = end
    def __enter__(self):
        raise TypeError("use `async with`")
    __exit__ = __enter__

class Ender:
    async def __call__(self, resource):
        await end(resource)

@contextlib.asynccontextmanager
async def managed(name, fails=False):
    resource = Res(name, fails)
    try:
        yield resource
    finally:
        await end(resource)
"""
KNOWN_TO_WAIT = [
    "Stream(%s)",
    "Connection(%s)",
    "Lease(%s)",
    "Session(%s)",
    "managed(%s)",
    "Res(%s), end",
    "Res(%s), functools.partial(end)",
    "Res(%s), Ender()",
]
KINDS = [*KNOWN_TO_WAIT, "Client(%s)", "Res(%s), lambda it: end(it)", "Res(%s)"]


def program(text, mode, kind=KINDS[0]):
    """`OWN(name, fails)` owns a resource of that kind."""
    first, *rest = dedent(text).split("OWN(")
    parts = (part.split(")", 1) for part in rest)
    text = first + "".join(f"own({kind % arguments}){tail}" for arguments, tail in parts)
    return build(RESOURCES + text, mode)


def finish(coroutine):
    async def outcome():
        try:
            return await coroutine
        except (Failure, asyncio.CancelledError) as error:
            return [str(each) for each in (error, *suppressed(error))]

    return asyncio.run(outcome())


@pytest.mark.parametrize("kind", KINDS)
def test_every_way_out_awaits_the_terminals(lowered_mode, kind):
    text = """
        async def main(way, fails):
            a = OWN("a", fails)
            b = own(Res("b"))
            for _ in "1":
                c = OWN("c", fails)
                if way == "break":
                    break
            d = OWN("d")
            if way == "drop":
                assert await drop(a) is None
            if way == "raise":
                fail("body")
            if way == "cancel":
                asyncio.current_task().cancel("cancelled")
                await asyncio.sleep(60)
            return way

        async def failing():
            a = OWN("a", True)
            b = OWN("b", True)
            fail("body")
    """
    module = program(text, lowered_mode, kind)
    for way, result, log in [
        ("return", "return", "cdba"),
        ("break", "break", "cdba"),
        ("drop", "drop", "cadb"),
        ("raise", ["body"], "cdba"),
        ("cancel", ["cancelled"], "cdba"),
    ]:
        assert (finish(module.main(way, False)), "".join(module.log)) == (result, log)
        module.log.clear()
    assert finish(module.main("return", True)) == ["c", "a"]
    assert finish(module.failing()) == ["body", "b", "a"]


def test_transfers_and_a_terminal_called_by_hand(lowered_mode):
    text = """
        async def make(fails):
            other = OWN("other", fails)
            made = OWN("made")
            return made

        async def consume(stream):
            await drop(stream)

        async def main():
            by_hand = OWN("by hand")
            await by_hand.aclose()
            made = own(await make(False))
            await consume(move(made))
            await consume(Res("plain"))
    """
    module = program(text, lowered_mode)
    finish(module.main())
    assert module.log == ["by hand", "other", "made", "plain"]
    module.log.clear()
    assert (finish(module.make(True)), module.log) == (["other"], ["other", "made"])


def test_closing_an_asynchronous_generator_awaits_them(lowered_mode):
    text = """
        async def items():
            a = OWN("a")
            yield 1
            yield 2

        async def main():
            async with contextlib.aclosing(items()) as each:
                await anext(each)
            return list(log)
    """
    assert finish(program(text, lowered_mode).main()) == ["a"]


def test_managers_swallow_and_translate(lowered_mode):
    text = """
        async def swallowing():
            a = OWN("a")
            b = own(Manager("b", swallows=True))
            fail("body")

        async def timing_out():
            deadline = own(asyncio.timeout(0))
            a = OWN("late")
            await asyncio.sleep(60)
    """
    module = program(text, lowered_mode)
    assert finish(module.swallowing()) is None
    with pytest.raises(TimeoutError):
        finish(module.timing_out())
    assert module.log == ["b saw body", "a", "late"]


def test_a_value_that_can_end_without_waiting_does_so(lowered_mode):
    text = """
        class Either(Manager):
            __aenter__, __aexit__ = Session.__aenter__, Session.__aexit__

        async def main():
            a = own(Either("a"))
            drop(a)
    """
    module = program(text, lowered_mode)
    finish(module.main())
    assert module.log == ["a saw None"]


@pytest.mark.parametrize("kind", KNOWN_TO_WAIT)
def test_what_cannot_be_awaited_is_a_type_error(lowered_mode, kind):
    text = """
        def plain():
            a = OWN("a")
            log.append("used")

        async def forgetful():
            a = OWN("a")
            drop(a)
    """
    module = program(text, lowered_mode, kind)
    with pytest.raises(TypeError, match="own it in an `async def`"):
        module.plain()
    assert module.log == []
    with pytest.raises(TypeError, match="await drop"):
        finish(module.forgetful())
    assert module.log == ["a"]


def test_a_coroutine_that_shows_only_at_the_end_is_a_type_error_too(lowered_mode):
    module = program("def main():\n    a = own(Res('a'), lambda it: end(it))", lowered_mode)
    with pytest.raises(TypeError, match="cannot be awaited"):
        module.main()
    with pytest.raises(TypeError, match="await drop"):
        drop(module.Stream("not an owner"))


def test_a_handled_failure_leaves_no_cycle(lowered_mode):
    text = """
        async def main():
            a = OWN("a", True)
            b = own(Manager("b", fails=True))
            c = own(Res("c", True))
            fail("body")
    """
    coroutine = program(text, lowered_mode, "Session(%s)").main()
    gc.disable()
    try:
        try:
            while True:
                coroutine.send(None)
        except Failure as error:
            alive = weakref.ref(error)
        assert alive() is None
    finally:
        gc.enable()
