"""Threads, tasks, contexts, forks and shutdown."""

import asyncio
import contextvars
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from scopeguard import region
from tests.regions.support import N, holds, in_new_process, in_region, inlined


def on_a_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_a_thread_has_its_own_regions(mode, counters):
    work = inlined("@region\ndef work(): return np.full(N, 7.0)", mode).work
    with region():
        assert not on_a_thread(in_region)
        theirs = on_a_thread(work)
        assert counters.endings == (0, 1)
    assert counters.endings == (1, 1)
    assert holds(theirs, 7)


def test_an_array_freed_on_another_thread_counts_for_its_own_generation(counters):
    with region():
        kept = [np.ones(N)]
        on_a_thread(region(kept.clear))
    assert (counters.endings, counters.live_bytes) == ((2, 0), 0)


def test_threads_that_hand_arrays_to_each_other(mode, counters):
    text = """
        @region
        def work(value, shelf):
            a = np.full(N * (1 + value % 9), value) + np.zeros(1)
            grown = np.fromstring("1 " * 600, sep=" ")  # NumPy reallocates this without the GIL
            shelf.append((value, a * grown.mean() + np.zeros(len(a))))
            expected, taken = shelf.pop(0)
            return bool((taken == expected).all())
    """
    work, shelf = inlined(text, mode).work, [(0, np.zeros(1))]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(400), [shelf] * 400))
    shelf.clear()
    assert (sum(counters.endings), counters.live_bytes) == (400, 0)


def test_a_region_left_on_another_thread_stops_taking_arrays(counters):
    def enter_here_and_leave_there():
        block = region()
        block.__enter__()
        on_a_thread(lambda: block.__exit__(None, None, None))
        return np.ones(N)

    assert holds(on_a_thread(enter_here_and_leave_there), 1)
    assert (counters.endings, counters.allocations) == ((1, 0), 0)


def test_tasks_interleave_their_blocks(mode, counters):
    text = """
        import asyncio

        async def work(keep, turns):
            with region():
                a = np.full(N, turns)
                for _ in range(turns):
                    await asyncio.sleep(0)
                a = a if keep else a.max()
            return a, in_region()

        async def main():
            return await asyncio.gather(work(True, 1), work(False, 3), work(False, 2))
    """
    results = asyncio.run(inlined(text, mode).main())
    assert [(int(np.max(a)), inside) for a, inside in results] == [(n, False) for n in (1, 3, 2)]
    assert counters.endings == (2, 1)


@pytest.mark.parametrize("variables", [0, 3, 200])
def test_a_task_that_outlives_its_region_joins_no_other(counters, variables):
    others = [contextvars.ContextVar(f"other{n}") for n in range(variables)]

    async def late(go):
        for variable in others[:1]:
            variable.set("changed")
        await go.wait()
        outside = np.full(N, 7.0)
        assert counters.allocations == 0
        with region():
            return outside, np.full(N, 7.0)

    async def main():
        for variable in others:
            variable.set("set")
        go = asyncio.Event()
        with region():
            task = asyncio.create_task(late(go))
            await asyncio.sleep(0)
        with region():
            go.set()
            return await task

    assert holds(asyncio.run(main()), 7)
    assert (counters.endings, counters.allocations) == ((2, 1), 1)


def test_to_thread_carries_the_region_along(counters):
    async def main():
        with region():
            return await asyncio.to_thread(lambda: float(np.ones(N).sum()))

    assert asyncio.run(main()) == N
    assert (counters.endings, counters.allocations) == ((1, 0), 1)


def test_context_variables_pass_in_and_out_of_repeated_regions():
    variable = contextvars.ContextVar("variable", default="unset")
    read, write = region(variable.get), region(variable.set)
    assert [read(), read()] == ["unset"] * 2
    for value in range(3):
        variable.set(value)
        assert [read(), read(), variable.get()] == [value] * 3
        token = write("inside")
        assert [variable.get(), read(), read()] == ["inside"] * 3
        region(variable.reset)(token)
        assert [variable.get(), read(), read()] == [value] * 3


def test_error_state_passes_in_and_out():
    def check():
        read = region(lambda: np.geterr()["divide"])
        assert [read(), read()] == ["warn"] * 2
        with np.errstate(divide="raise"):
            assert [read(), read()] == ["raise"] * 2
        assert read() == "warn"
        region(np.seterr)(divide="ignore")
        assert [np.geterr()["divide"], read()] == ["ignore"] * 2

    on_a_thread(check)


def test_a_past_region_keeps_no_variable_s_old_value_alive():
    variable = contextvars.ContextVar("variable")
    variable.set(threading.Event())
    old = weakref.ref(variable.get())
    for _ in range(3):
        with region():
            pass
    variable.set(None)
    assert old() is None


def test_finalizers_that_open_regions_while_one_is_opening(counters):
    variable = contextvars.ContextVar("variable")

    class Garbage:
        def __init__(self):
            self.cycle = self

        @region
        def __del__(self):
            np.ones(N)

    gc.collect()
    counters.reset()
    thresholds = gc.get_threshold()
    gc.enable()
    try:
        for step in range(600):
            gc.set_threshold(0)
            variable.set(step)
            Garbage()
            gc.set_threshold(1 + step % 7, 1000, 1000)
            with region():
                assert variable.get() == step
            assert not in_region()
    finally:
        gc.set_threshold(*thresholds)
    gc.collect()
    assert counters.endings == (1200, 0)


def test_fork_inside_a_region_while_another_thread_allocates(tmp_path):
    text = """
        import os, signal, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        done = threading.Event()

        @region
        def busy():
            while not done.is_set():
                np.fromstring("1 " * 9000, sep=" ")

        thread = threading.Thread(target=busy)
        thread.start()
        statuses = []
        with region():
            shared = np.full(9000, 7.0)
            for _ in range(10):
                if not (child := os.fork()):
                    signal.alarm(60)
                    total = region(lambda: (shared + np.ones(9000)).mean())()
                    shared[:] = 0
                    os._exit(int(total))
                statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        done.set()
        print(json.dumps([statuses, shared.mean()]))
    """
    assert in_new_process(text, tmp_path) == [[8] * 10, 7]


def test_survivors_and_open_regions_at_shutdown(program):
    text = """
        import atexit, threading, time
        import numpy as np
        from scopeguard import region

        @region
        def make():
            return np.full(9000, 7.0)

        @region
        def suspended():
            kept = make()
            yield kept

        @region
        def forever(started):
            started.set()
            while True:
                np.zeros(99000)
                time.sleep(0)

        class Last:
            def __init__(self):
                self.array, self.cycle = make(), self

            @region
            def __del__(self, print=print):
                print("finalizer", (self.array * 2)[0])

        survivor, steps, started = make(), suspended(), threading.Event()
        next(steps)
        Last()
        atexit.register(lambda: print("atexit", (survivor + make())[0]))
        threading.Thread(target=forever, args=[started], daemon=True).start()
        started.wait()
        never_left = region()
        never_left.__enter__()
    """
    result = program(text, env={"SCOPEGUARD_REGIONS": "poison"})
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(result.stdout.splitlines()) == ["atexit 14.0", "finalizer 14.0"]
