"""On a generator or a coroutine, the region covers each resumption and never the caller."""

import asyncio
import contextlib
import inspect
import threading
import types

import numpy as np
import pytest

from scopeguard import region
from tests.regions.support import BYTES, N, holds, in_region, sample


def test_a_generator(mode, counters):
    text = """
        @region
        def totals():
            kept = np.full(N, 7.0)
            sent = yield in_region()
            try:
                yield float((kept * sent).mean())
            except KeyError:
                yield in_region()
            return "done"
    """
    totals = sample(text, mode).totals
    assert inspect.isgeneratorfunction(totals)
    steps = totals()
    assert counters.endings == (0, 0)
    assert (next(steps), in_region(), counters.endings) == (True, False, (0, 1))
    assert (steps.send(2), in_region(), counters.endings) == (14, False, (1, 1))
    assert (steps.throw(KeyError()), in_region()) == (True, False)
    with pytest.raises(StopIteration, match="done"):
        next(steps)
    assert (counters.endings, counters.live_bytes) == ((3, 1), 0)


@pytest.mark.parametrize("end", [lambda steps: steps.close(), lambda steps: None])
def test_an_unfinished_generator_cleans_up_in_its_region(mode, counters, end):
    text = """
        @region
        def steps(seen):
            kept = np.ones(N)
            try:
                yield
            finally:
                seen.append(in_region())
    """
    seen = []
    steps = sample(text, mode).steps(seen)
    next(steps)
    end(steps)
    del steps
    assert (seen, counters.live_bytes) == ([True], 0)


def test_each_resumption_returns_to_whoever_resumed_it(counters):
    @region
    def arrays():
        while True:
            yield np.ones(N)

    steps = arrays()
    with region():
        first = next(steps)
        assert in_region()
    assert counters.endings == (1, 1)
    second = next(steps)
    assert not in_region()
    seen = []
    thread = threading.Thread(target=lambda: seen.extend([next(steps), in_region()]))
    thread.start()
    thread.join()
    assert holds(first + second + seen[0], 3)
    assert (seen[1], counters.allocations) == (False, 3)


def test_under_contextmanager_the_block_is_outside():
    @contextlib.contextmanager
    @region
    def workspace():
        yield in_region()

    with workspace() as was_inside:
        assert (was_inside, in_region()) == (True, False)


def test_a_coroutine(mode, counters):
    text = """
        import asyncio

        @region
        async def work(value, seen):
            a = np.full(N, value)
            for _ in range(2):
                seen.append(("work", in_region()))
                await asyncio.sleep(0)
            return float((a + 0).mean())

        async def bystander(seen):
            for _ in range(2):
                seen.append(("bystander", in_region()))
                await asyncio.sleep(0)

        async def main(seen):
            results = await asyncio.gather(work(1, seen), bystander(seen), work(2, seen))
            return results, await work(3, []), in_region()
    """
    module, seen = sample(text, mode), []
    assert inspect.iscoroutinefunction(module.work)
    assert asyncio.run(module.main(seen)) == ([1, None, 2], 3, False)
    assert seen == [("work", True), ("bystander", False), ("work", True)] * 2
    assert (counters.endings, counters.live_bytes) == ((6, 3), 0)


def test_a_block_inside_a_region_coroutine_is_suspended_with_it(counters):
    @types.coroutine
    @region
    def pause():
        yield

    @region
    async def work():
        with region():
            await pause()
            return float(np.ones(N).sum())

    steps = work()
    steps.send(None)
    assert not in_region()
    with pytest.raises(StopIteration, match=str(N)):
        steps.send(None)
    assert (counters.allocations, counters.retires) == (1, 0)


def test_an_async_generator(mode, counters):
    text = """
        import asyncio

        @region
        async def stream(seen):
            try:
                sent = yield np.full(N, 7.0)
                await asyncio.sleep(0)
                try:
                    yield sent, in_region()
                except KeyError:
                    yield "caught"
            finally:
                await asyncio.sleep(0)
                seen.append(in_region())
    """
    stream, seen = sample(text, mode).stream, []
    assert inspect.isasyncgenfunction(stream)

    async def main():
        items = stream(seen)
        assert holds(await anext(items), 7)
        assert (in_region(), counters.allocations, counters.live_bytes) == (False, 1, 0)
        assert await items.asend("hello") == ("hello", True)
        assert await items.athrow(KeyError()) == "caught"
        await items.aclose()
        assert len([item async for item in stream(seen)]) == 2
        asyncio.get_running_loop().set_exception_handler(lambda _, context: seen.append(context))
        unfinished = stream(seen)
        await anext(unfinished)
        return unfinished  # the loop closes it as it shuts down

    asyncio.run(main())
    assert seen == [True] * 3


@region
def generator():
    kept = np.ones(N)
    yield len(kept)


@region
async def coroutine():
    kept = np.ones(N)
    await asyncio.sleep(0)
    return len(kept)


@region
async def async_generator():
    kept = np.ones(N)
    yield len(kept)


@pytest.mark.parametrize("function", [generator, coroutine, async_generator])
def test_a_thrown_exception_leaves_no_cycle_that_keeps_arrays(counters, function):
    steps = function()
    with contextlib.suppress(StopIteration):
        (steps.asend(None) if function is async_generator else steps).send(None)
    assert counters.live_bytes == BYTES
    with contextlib.suppress(KeyError):
        if function is async_generator:
            steps.athrow(KeyError()).send(None)
        else:
            steps.throw(KeyError())
    assert counters.live_bytes == 0


def test_cancellation_and_timeouts(counters):
    @region
    async def slow():
        kept = np.ones(N)
        await asyncio.sleep(60)
        return kept

    async def main():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await slow()
        return in_region()

    assert asyncio.run(main()) is False
    assert sum(counters.endings) == 2
