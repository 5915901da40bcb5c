"""`for` statements: the same lock, for the same time, plain, hooked and rewritten."""

import asyncio
import itertools
import linecache
import re
import sys
import textwrap
import traceback

import pytest

import scopeguard as sg
from tests.modes import dedent, load

PRELUDE = """
import asyncio, heapq
from scopeguard import LockedDict, LockedList, LockedSet, LockError, lock_count, locked
"""
HEADERS = {
    "a": "LockedList([1, 2, 3])",
    "reversed(a)": "LockedList([1, 2, 3])",
    "enumerate(a, 1)": "LockedList([1, 2, 3])",
    "enumerate(iterable=reversed(a))": "LockedList([1, 2, 3])",
    "zip(a, range(2))": "LockedList([1, 2, 3])",
    "zip('xyz', a, strict=True)": "LockedList([1, 2, 3])",
    "(a)": "LockedSet([1, 2, 3])",
    "a.keys()": "LockedDict(x=1, y=2)",
    "reversed(a.values())": "LockedDict(x=1, y=2)",
    "enumerate(a.items())": "LockedDict(x=1, y=2)",
}


def guarded(text, mode):
    """Load text, and make sure that each of its loops really has a guard."""
    module = load(PRELUDE + dedent(text), mode)
    if mode != "plain":
        decisions = module.__translation__.decisions
        assert decisions
        assert all(decision.outcome.startswith("guarded") for decision in decisions)
    return module


def lines_named(error):
    places = re.findall(r"at (\S+\.py):(\d+)", str(error))
    return [linecache.getline(path, int(line)).strip() for path, line in places]


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("count", ["lock_count(a)", "(lambda: lock_count(a))()"])
def test_the_count_is_zero_again_however_the_statement_ends(mode, header, count):
    module = guarded(
        f"""
        def run(ending, seen):
            a = {HEADERS[header]}
            try:
                for item in {header}:
                    inside = {count}
                    if ending == "break":
                        break
                    if ending == "return":
                        return lock_count(a)
                    if ending == "raise":
                        1 / 0
                else:
                    seen.append(("else", lock_count(a)))
            except ZeroDivisionError:
                seen.append(("except", lock_count(a)))
            finally:
                seen.append((inside, lock_count(a)))
        """,
        mode,
    )
    expected = {"end": [("else", 0)], "break": [], "return": [], "raise": [("except", 0)]}
    for ending, before_finally in expected.items():
        seen = []
        assert module.run(ending, seen) == (1 if ending == "return" else None)
        assert seen == [*before_finally, (1, 0)]


@pytest.mark.parametrize("header", HEADERS)
def test_a_refusal_names_the_loop_and_its_traceback_holds_no_lock(mode, header):
    module = guarded(
        f"""
        a = {HEADERS[header]}
        def items():
            found = []
            for item in {header}:
                found.append(item)
            return found
        def change():
            for item in {header}:  # this one
                a.clear()
        """,
        mode,
    )
    before = module.a.copy()
    with pytest.raises(sg.LockError) as caught:
        module.change()
    (line,) = lines_named(caught.value)
    assert line.endswith("# this one")
    assert sg.lock_count(module.a) == 0
    assert module.a == before
    assert module.items() == list(eval(header, {"a": type(before).__base__(before)}))


def test_nested_loops_count_and_are_named_innermost_first(mode):
    module = guarded(
        """
        def counts():
            a = LockedList([1])
            seen = [lock_count(a)]
            for x in a:
                seen.append(lock_count(a))
                for y, z in zip(a, a):
                    seen.append(lock_count(a))
                seen.append(lock_count(a))
            return [*seen, lock_count(a)]
        def change(a: LockedList):
            for outer in a:
                for inner in a:
                    a.pop()
        """,
        mode,
    )
    assert module.counts() == [0, 1, 3, 1, 0]
    with pytest.raises(sg.LockError) as caught:
        module.change(sg.LockedList([1]))
    assert [line.split()[1] for line in lines_named(caught.value)] == ["inner", "outer"]


def test_remove_then_break_is_refused_and_replacing_is_seen(mode):
    module = guarded(
        """
        def remove_first(a: LockedList):
            for x in a:
                a.remove(x)
                break
        def running_total(a: LockedList):
            for i, x in enumerate(a):
                if i + 1 < len(a):
                    a[i + 1] += x
            return a
        """,
        mode,
    )
    with pytest.raises(sg.LockError):
        module.remove_first(sg.LockedList([1]))
    assert module.running_total(sg.LockedList([1, 2, 3])) == [1, 3, 6]


def test_the_lock_is_taken_after_the_whole_header_is_evaluated(mode):
    module = guarded(
        """
        def run(a: LockedList, b: LockedList):
            for pair in enumerate(a, a.pop()):
                first = pair
            for pair in zip(b, [b.pop(), lock_count(b)]):
                second = pair
            return first, second
        """,
        mode,
    )
    assert module.run(sg.LockedList([1, 7]), sg.LockedList([1, 2, 3])) == ((7, 1), (2, 0))


def test_a_header_that_fails_leaves_no_lock(mode):
    module = guarded(
        """
        def run(a: LockedList, other):
            for pair in zip(a, other):
                pass
        def backwards(s: LockedSet):
            for x in reversed(s):
                pass
        """,
        mode,
    )
    a = sg.LockedList([1])
    with pytest.raises(TypeError, match="not iterable") as caught:
        module.run(a, None)
    assert (sg.lock_count(a), caught.type) == (0, TypeError)
    with pytest.raises(TypeError, match=r"LockedSet' object is not reversible"):
        module.backwards(sg.LockedSet())


def test_else_may_change_the_container_and_steer_an_outer_loop(mode):
    module = guarded(
        """
        def run(a: LockedList):
            while True:
                for x in a:
                    if x == 3:
                        break
                else:
                    a.append(len(a) + 1)
                    continue
                return a
        """,
        mode,
    )
    assert module.run(sg.LockedList()) == [1, 2, 3]


def test_a_generator_holds_the_lock_until_it_ends(mode):
    module = guarded(
        """
        def each(a: LockedList):
            for x in a:
                yield x
        """,
        mode,
    )
    a = sg.LockedList([1, 2])
    closed, thrown, dropped, finished = (module.each(a) for _ in range(4))
    assert sg.lock_count(a) == 0
    assert [next(each) for each in (closed, thrown, dropped, finished)] == [1] * 4
    with pytest.raises(sg.LockError, match="and 1 more") as caught:
        a.append(3)
    assert lines_named(caught.value)[0].startswith("for x in")
    closed.close()
    with pytest.raises(KeyError) as still_alive:
        thrown.throw(KeyError())
    assert sg.lock_count(a) == 2
    del dropped
    assert list(finished) == [2]
    assert (sg.lock_count(a), still_alive.type) == (0, KeyError)


def test_a_coroutine_holds_the_lock_across_awaits_and_drops_it_when_cancelled(mode):
    module = guarded(
        """
        async def wait(a: LockedDict):
            for key in a:
                await asyncio.Event().wait()
        async def each(a: LockedDict):
            for key in a:
                yield key
        """,
        mode,
    )

    async def main():
        a = sg.LockedDict(x=1)
        task = asyncio.create_task(module.wait(a))
        keys = module.each(a)
        await anext(keys)
        await asyncio.sleep(0)
        with pytest.raises(sg.LockError):
            a["y"] = 2
        counts = [sg.lock_count(a)]
        task.cancel()
        await asyncio.wait([task])
        counts.append(sg.lock_count(a))
        await keys.aclose()
        return [*counts, sg.lock_count(a)]

    assert asyncio.run(main()) == [2, 1, 0]


def test_a_wrong_annotation_changes_nothing(mode):
    module = guarded(
        """
        def grow(a: LockedList):
            for x in a:
                if x < 3:
                    a.append(x + 1)
            return a
        def first(a: LockedList):
            for x in a:
                return x
        def backwards(a: LockedList):
            for x in reversed(a):
                return x
        """,
        mode,
    )

    class Odd(sg.LockedList):
        def __iter__(self):
            return iter("forwards")

        def __reversed__(self):
            return iter("backwards")

    assert module.grow([1]) == [1, 2, 3]
    assert (module.first(Odd([1])), module.backwards(Odd([1]))) == ("f", "b")
    a = sg.LockedList([1, 2])
    iterator = iter(a)
    assert (module.first(iterator), sg.lock_count(a), next(iterator)) == (1, 1, 2)
    with pytest.raises(TypeError, match="'NoneType' object is not iterable"):
        module.first(None)


@pytest.mark.parametrize(
    ("container", "change"),
    [
        ("LockedList([1, 2, 3])", "heapq.heappush(a, 0)"),
        ("LockedList([1, 2, 3])", "heapq.heappop(a)"),
        ("LockedList([1])", "list.append(a, x)"),
        ("LockedDict(x=1)", "dict.update(a, y=2)"),
        ("LockedSet([1])", "set.add(a, 2)"),
    ],
)
def test_a_resize_around_the_methods_is_caught_at_the_next_step(mode, container, change):
    module = guarded(
        f"""
        a = {container}
        steps = []
        def run():
            for x in a:
                steps.append(x)
                {change}
            else:
                steps.append("else")
        """,
        mode,
    )
    with pytest.raises(sg.LockError, match="goes around its methods") as caught:
        module.run()
    assert lines_named(caught.value)[0].startswith("for x in")
    assert (len(module.steps), sg.lock_count(module.a)) == (1, 0)
    assert caught.value.__context__ is None


@pytest.mark.parametrize("kind", ["LockedList", "LockedSet"])
def test_a_resize_hidden_in_an_operator_is_caught_on_the_native_iterator(mode, kind):
    module = guarded(
        f"""
        a = {kind}([1, 2, 3])
        class Sly:
            def __neg__(self):
                {kind}.__base__.pop(a)
        def run(sly):
            for x in a:
                -sly
        """,
        mode,
    )
    with pytest.raises(sg.LockError, match="goes around its methods"):
        module.run(module.Sly())
    assert sg.lock_count(module.a) == 0


def test_a_watched_loop_also_stops_at_a_resize_around_the_methods(lowered_mode):
    text = """
        a = LockedList([1, 2, 3])
        for x in a:
            assert len(a) == 3
            heapq.heappush(a, 0)
    """
    with pytest.raises(sg.LockError, match="goes around its methods"):
        load(PRELUDE + dedent(text), lowered_mode, watch=True)


def test_a_step_that_met_a_resize_is_reported_even_if_the_size_comes_back():
    a, guard = sg.LockedList([1, 2, 3]), sg.rt.LoopGuard()
    with pytest.raises(sg.LockError, match="goes around its methods"):
        for _ in guard.each(a, stepwise=True):
            list.pop(a)
        list.append(a, 3)
        guard.release()


def test_what_a_guard_gives_a_loop_can_be_iterated_by_other_means():
    a, guard = sg.LockedList([1, 2, 3]), sg.rt.LoopGuard()
    assert (list(guard.each(a)), sg.lock_count(a)) == ([1, 2, 3], 1)
    guard.release()
    assert sg.lock_count(a) == 0


RESIZE_THEN_LEAVE = """
    def run(a: LockedList, b: LockedList, error):
        for x, y in zip(a, b):
            list.append(b, x)
            if error:
                raise error
            break
"""


def test_a_guard_catches_a_resize_before_break(lowered_mode):
    module = guarded(RESIZE_THEN_LEAVE, lowered_mode)
    a, b = sg.LockedList([1]), sg.LockedList([1])
    try:
        raise KeyError("an exception that the caller is handling is not the loop's")
    except KeyError:
        with pytest.raises(sg.LockError, match="goes around its methods") as caught:
            module.run(a, b, None)
    assert (sg.lock_count(a), sg.lock_count(b)) == (0, 0)
    frames = traceback.extract_tb(caught.tb)
    assert all(frame.lineno for frame in frames)


def test_a_resize_never_hides_the_exception_of_the_body(mode):
    module = guarded(RESIZE_THEN_LEAVE, mode)
    with pytest.raises(KeyError):
        module.run(sg.LockedList([1]), sg.LockedList([1]), KeyError())


def test_a_guard_does_not_keep_its_container_alive(mode):
    module = guarded(
        """
        class Noisy(LockedList):
            def __del__(self):
                events.append("freed")
        events = []
        for x in Noisy([1]):
            pass
        events.append("after")
        """,
        mode,
    )
    assert module.events == ["freed", "after"]


def line_events(function, *arguments):
    """The lines that a tracer, and so coverage, sees a function step through."""
    lines = []

    def tracer(frame, event, argument):
        if frame.f_code is function.__code__:
            lines.append(frame.f_lineno)
            return tracer

    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        function(*arguments)
    finally:
        sys.settrace(previous)
    return [line for line, _ in itertools.groupby(lines)]


@pytest.mark.parametrize("leave", ["break", "return x", "continue", "y = 0"])
@pytest.mark.parametrize("after", ["", "else:\n    x = 0", "x = 0"])
def test_a_tracer_sees_at_most_one_more_step_and_that_on_the_for_line(leave, after):
    body = f"for x in a:\n    if x == 2:\n        {leave}\n    y = x\n{after}"
    text = f"def run(a: LockedList):\n{textwrap.indent(body, '    ')}"
    plain, hooked = guarded(text, "plain").run, guarded(text, "hooked").run
    header = plain.__code__.co_firstlineno + 1
    for items in ([], [1], [1, 2, 3]):
        expected, seen = (line_events(run, sg.LockedList(items)) for run in (plain, hooked))
        if leave in ("break", "return x") or after.startswith("else"):
            assert len(seen) - len(expected) in (0, 1)
            expected, seen = ([n for n in lines if n != header] for lines in (expected, seen))
        assert seen == expected
