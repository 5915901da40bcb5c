"""Watched code does what it did before: same values, order of evaluation, errors and lifetimes."""

import gc
import sys
import threading
import weakref
from collections import OrderedDict, deque

import pytest

from scopeguard import LockError
from tests.modes import load, python

PROGRAMS = {
    "order of evaluation": """
        def note(name, value):
            result.append(name)
            return value
        cells, table = [1, 2], {"a": {1}}
        for _ in note("zip", zip(cells, table)):
            note("list", cells)[note("index", 0)] = note("value", 5)
            note("owner", table)[note("key", "a")] -= note("operand", {2})
            note("receiver", cells).insert(note("place", 9), note("item", 3))
            del note("list", cells)[note("last", -1)]
    """,
    "iter is called once, and never on the iterator": """
        class Steps:
            left = 2
            def __next__(self):
                self.left -= 1
                if self.left < 0:
                    raise StopIteration
                return self.left
        class Rewinding(Steps):
            def __iter__(self):
                result.append("rewound")
                return self
        class Source:
            def __init__(self, steps):
                self.steps = steps
            def __iter__(self):
                result.append("iter")
                return self.steps
        class Indexed:
            def __getitem__(self, index):
                return "ab"[index]
        def delegate(source):
            yield from source
        for source in (Source(Steps()), Source(Rewinding()), Rewinding(), Indexed()):
            result += [item for item in source]
        result += delegate(Source(Steps()))
    """,
    "a generator expression takes its iterator when it always did": """
        class Source:
            def __iter__(self):
                result.append("iter")
                return iter([1])
        source = Source()
        lazy = (item for item in source)
        result.append("made")
        result += lazy
    """,
    "errors keep their type and text": """
        def loop(source):
            for item in source:
                pass
        class Wrong:
            __module__ = "shop"
            def __iter__(self):
                return 1
        def complain():
            raise RuntimeError("deque mutated during iteration")
            yield
        cells, table = [1], {1: 1}
        attempts = [
            lambda: loop(5),
            lambda: loop(Wrong()),
            lambda: loop(zip(table, complain())),
            lambda: loop(zip(cells, [], strict=True)),
            lambda: cells.remove(),
            lambda: cells.pop(10**30),
            lambda: cells.insert(-(10**30), 0),
            lambda: cells.add(1),
            lambda: cells.sort(1),
            lambda: cells.__delitem__(slice(None, None, 0)),
            lambda: cells.__setitem__(slice(None, None, 2), []),
            lambda: cells.__setitem__("a", 1),
            lambda: table.pop([]),
            lambda: list.remove(),
            lambda: list.remove(table, 1),
        ]
        for _ in zip(cells, table):
            for attempt in attempts:
                try:
                    attempt()
                except Exception as error:
                    result.append((type(error), str(error), error.__context__))
        assert len(result) == len(attempts)
    """,
    "yield from passes on send, throw, close and the result": """
        import types
        def inner():
            result.append((yield 1))
            return "done"
        async def coroutine():
            return "awaited"
        @types.coroutine
        def outer(cells):
            result.append((yield from inner()))
            result.append((yield from coroutine()))
            yield from cells
        for finish in (lambda g: g.send(1), lambda g: g.throw(KeyError(1)), lambda g: g.close()):
            generator = outer([7, 8])
            result += [next(generator), generator.send("sent")]
            try:
                finish(generator)
            except Exception as error:
                result.append(type(error))
    """,
    "items are compared and hashed no more often": """
        class Loud:
            def __eq__(self, other):
                result.append("eq")
                return self is other
            def __hash__(self):
                result.append("hash")
                return 1
        a, b = Loud(), Loud()
        cells, table, members = [a, b], {a: 1}, {a}
        for _ in zip(cells, table, members):
            cells.remove(b)
            table[a] = 2
            members.add(a)
    """,
    "a subclass sees no extra calls": """
        class Loud(list):
            def __len__(self):
                result.append("len")
                return 0
            def __getitem__(self, index):
                result.append("getitem")
            def __getattribute__(self, name):
                result.append(name)
                return super().__getattribute__(name)
        cells = Loud([1, 2, 3])
        for cell in cells:
            cells.append(0)
            cells.pop()
            del cells[2:]
    """,
    "properties and private names under an operator": """
        class Account:
            def __init__(self):
                self.__tags = {1, 2}
            @property
            def tags(self):
                result.append("get")
                return self.__tags
            @tags.setter
            def tags(self, tags):
                result.append(("set", set(tags)))
            def drop(self, tags):
                self.__tags -= tags
                self.tags |= tags
        table = {1: 1}
        for key in table:
            Account().drop({key})
    """,
    "scopes gain no name": """
        import enum
        cells = [1, 2]
        class Colour(enum.Enum):
            RED = sum(cell for cell in cells)
        def function(cells):
            for cell in cells:
                cells.pop()
            return sorted(locals())
        result += [list(Colour.__members__), function(cells), f"{[cell for cell in cells]=}"]
    """,
    "a container is freed as its loop ends": """
        class Cells(list):
            def __del__(self):
                result.append("freed")
        for cell in Cells([1]):
            result.append(cell)
        result.append("after")
    """,
    "NumPy arrays": """
        import numpy as np
        grid, rows = np.zeros((2, 2)), {0: np.ones(2)}
        for key in rows:
            for row in grid:
                row += rows[key]
                grid[key] -= row
                grid[:, key] = 3
        result += grid.tolist()
    """,
}


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
def test_a_program_behaves_as_it_does_unwatched(source, lowered_mode, build):
    watched = load(source, lowered_mode, watch=True, namespace={"result": []})
    assert "_sg.watched(" in watched.__translation__.text
    assert watched.result == load(source, "plain", namespace={"result": []}).result != []


@pytest.mark.parametrize("kind", [dict.fromkeys, OrderedDict.fromkeys, set, deque])
def test_the_error_keeps_the_words_of_the_one_that_python_raises(kind, build):
    errors = []
    for mode in ("plain", "hooked"):
        with pytest.raises(RuntimeError) as caught:
            load("for _ in items: items.clear()", mode, watch=True, namespace={"items": kind("ab")})
        errors.append(str(caught.value))
    assert errors[1].startswith(f"{errors[0]}: the loop at ")


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="they iterate over a copy")
@pytest.mark.parametrize(
    ("made", "change"),
    [
        ("WeakSet([int, str])", "live.add(float)"),
        ("WeakKeyDictionary({int: 1, str: 2})", "live[float] = 3"),
        ("WeakValueDictionary({1: int, 2: str})", "del live[each]"),
    ],
)
def test_a_change_to_a_weak_collection_gets_its_line(made, change, lowered_mode, build):
    source = f"import weakref\nlive = weakref.{made}\nfor each in live:\n    {change}"
    with pytest.raises(LockError, match="after the change at"):
        load(source, lowered_mode, watch=True)


LOOPS = """
    def each(items):
        for item in items:
            yield item
    def prune(items):
        for item in items:
            items.pop()
            items.clear() if isinstance(items, set) else items.reverse()
    def churn(items, times):
        for _ in range(times):
            items.append(0)
            for item in items:
                break
            items.pop()
"""


def watches(build):
    """How many containers have a watch. Only the uncompiled registry can be read."""
    return sum(slot is not None for slot in build.watches.registry.slots)


@pytest.mark.parametrize("build", ["uncompiled"], indirect=True)
def test_no_watch_outlives_its_loops(build):
    code = load(LOOPS, "hooked", watch=True)
    gc.collect()
    before = watches(build)
    cells = [1, 2, 3, 4]
    loops = [code.each(items) for items in [cells] * 50 + [{1}, {1: 1}]]
    assert list(map(next, loops)) == [1] * 52
    assert watches(build) > before
    for items in (cells, {1, 2}):
        with pytest.raises(LockError):
            code.prune(items)
    del loops
    assert watches(build) == before


def test_a_list_that_holds_its_own_loop_is_collected(build):
    class Cells(list):
        pass

    cells = Cells([1, 2])
    cells.append(load(LOOPS, "hooked", watch=True).each(cells))
    next(cells[-1])
    alive = weakref.ref(cells)
    del cells
    gc.collect()
    assert alive() is None


def test_a_suspended_loop_in_a_garbage_cycle_is_collected(tmp_path):
    """The loop is older than the cycle, so the collector comes to it first."""
    program = """if True:
        import gc, scopeguard.rt
        for items in [1, 2], {1: 1, 2: 2}:
            loop = scopeguard.rt.watched(items)
            next(loop)
            cycle = [loop]
            cycle.append(cycle)
            del loop, cycle
            assert gc.collect()
    """
    result = python("-c", program, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")


RECURSIONS = {
    "a subclass's method": ("update", "table.update(0)"),
    "a subclass's item": ("__setitem__", "table['b'] = 0"),
    "a missing key": ("__missing__", "table['b'] += 1"),
}


@pytest.mark.parametrize(("method", "change"), RECURSIONS.values(), ids=RECURSIONS)
def test_recursion_through_a_watched_change_goes_nearly_as_deep(method, change, build):
    source = f"""
        class Table(dict):
            def {method}(self, *arguments):
                descend(self)
        def descend(table):
            result.append(None)
            {change}
        def main(table):
            for key in table:
                try:
                    descend(table)
                except RecursionError:
                    return len(result)
    """
    modes = ("plain", "hooked")
    modules = (load(source, mode, watch=True, namespace={"result": []}) for mode in modes)
    plain, watched = (module.main(module.Table(a=1)) for module in modules)
    assert watched > plain - 20


@pytest.mark.parametrize("build", ["uncompiled"], indirect=True)
@pytest.mark.parametrize(
    "change",
    [
        "cells[numpy.int64(cell)] = cell",
        "cells[numpy.int64(cell) : cell + 1] = [cell]",
        "bisect.insort(cells, 999); cells.pop()",
        "heapq.heappush(cells, 999); del cells[numpy.int64(-1)]",
    ],
)
def test_a_cheap_change_does_not_look_at_the_whole_list(change, build, monkeypatch):
    looked_at = []

    def count(items, start, stop):
        looked_at.append(stop - start)
        return build.native.item_ids(items, start, stop)

    for module in (build.list_watches, build.places, build.crossings):
        monkeypatch.setattr(module, "item_ids", count)
    source = f"import bisect, heapq, numpy\nfor cell in cells: {change}"
    module = load(source, "hooked", watch=True, namespace={"cells": list(range(600))})
    assert "(cells)" in module.__translation__.text and sum(looked_at) < 600 * 150


def test_watching_leaks_no_reference(build):
    code = load(LOOPS, "hooked", watch=True)
    cells = [object(), object(), object(), object()]
    table = dict.fromkeys(cells)
    counted = (cells, table, cells[0])
    before = list(map(sys.getrefcount, counted))
    for _ in range(20):
        list(code.each(enumerate(zip(reversed(cells), table.items(), strict=True))))
        for _ in code.each(cells):
            code.churn(cells, 2)
    assert list(map(sys.getrefcount, counted)) == before


def test_threads_that_work_at_the_far_end_raise_no_alarm(build):
    code = load(LOOPS, "hooked", watch=True)
    cells, failures = list(range(50)), []

    def work():
        try:
            for _ in range(30):
                for _ in zip(range(40), code.each(cells), strict=False):
                    code.churn(cells, 2)
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=work) for _ in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert (failures, cells) == ([], list(range(50)))
