"""The rewrite of `rows[i].x` changes nothing but speed."""

import functools
import itertools
import traceback
import warnings
from dataclasses import make_dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from scopeguard import BorrowError, soa
from scopeguard._runtime.soa import columns
from tests.modes import MODES, load, python

ACCESSORS = """
    from scopeguard import soa

    def read(rows: soa.ReadView, index, value):
        for _ in range(1):
            return rows[index].x

    def store(rows: soa.WriteView, index, value):
        for _ in range(1):
            rows[index].x = value

    def update(rows: soa.WriteView, index, value):
        for _ in range(1):
            rows[index].x += value
"""
KINDS = [np.dtype(code).type for code in "dfebBhHiIlLqQ?D"]
INDICES = [0, 2, 3, -1, -3, -4, 2**70, -(2**63), True, np.int64(1), np.int8(1), 1.0, None, slice(2)]
VALUES = [1, -1, 0.1, True, 256, 2**31, 2**63, 2**1024, 1e300, float("nan"), "1", None, 1j]
VALUES += [np.float64(2), np.float32(2), np.int64(2), np.True_, Fraction(1, 2)]
VALUES += [np.float64(1e300), -1e39, float("inf"), 2**53 + 1, 2**60 + 2**36 + 1]


def build(text, mode):
    module = load(text, mode)
    if mode != "plain":
        decisions = [each for each in module.__translation__.decisions if each.kind == "view"]
        assert decisions
        assert all(each.lowered for each in decisions), decisions
    return module


def views(kind):
    """A maker for each sort of view, which also gives the memory behind it."""
    record = make_dataclass("One", [("x", kind)])

    def of_table(take):
        table = soa.allocate(record, 3)
        memory = table.write().x
        return take(table), memory

    def ended(table):
        with table.write() as rows:
            return rows

    def over(dtype, *, writable=True):
        array = np.zeros(3, dtype)
        array.flags.writeable = writable
        return soa.span(array).write() if writable else soa.span(array).read(), array

    takes = (soa.Table.write, soa.Table.read, ended, lambda table: table.write()[::-1])
    yield from (lambda take=take: of_table(take) for take in takes)
    yield lambda: over([("unaligned", "u1"), ("x", kind)])
    yield lambda: over([("x", np.dtype(kind).newbyteorder())])
    yield lambda: over([("x", np.dtype(kind).newbyteorder().newbyteorder())])
    yield lambda: over([("x", kind), ("other", kind)])
    yield lambda: over([("x", kind)], writable=False)


def observe(function, make, index, value):
    rows, memory = make()
    with warnings.catch_warnings(action="error"):
        try:
            outcome = function(rows, index, value)
        except Exception as error:
            outcome = error
    return repr(outcome), memory.tobytes()


@functools.cache
def uncompiled():
    path = Path(columns.__file__).with_name("columns.py")
    namespace = {}
    exec(compile(path.read_text(encoding="utf-8"), path, "exec"), namespace)
    return namespace["view_column"]


@pytest.fixture(autouse=True, params=["compiled", "uncompiled"])
def both_builds(request, monkeypatch):
    assert not columns.__file__.endswith(".py"), "run `make native`"
    if request.param == "uncompiled":
        monkeypatch.setattr("scopeguard._runtime.soa.rows.view_column", uncompiled())


@pytest.fixture(scope="module")
def accessors():
    return [build(ACCESSORS, mode) for mode in MODES]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_results_errors_and_memory_agree_in_every_mode(accessors, kind):
    arguments = [*((index, 1) for index in INDICES), *((1, value) for value in VALUES)]
    for name, make, pair in itertools.product(("read", "store", "update"), views(kind), arguments):
        plain, *lowered = (observe(getattr(each, name), make, *pair) for each in accessors)
        assert lowered == [plain, plain], (name, pair)


@pytest.mark.parametrize("code", "bBhHiIlLqQ")
def test_integers_are_stored_up_to_their_limits_and_never_past_them(accessors, code):
    limits = np.iinfo(code)
    for module in accessors:
        rows = soa.allocate(make_dataclass("One", [("x", limits.dtype.type)]), 3).write()
        for limit, beyond in ((limits.min, limits.min - 1), (limits.max, limits.max + 1)):
            module.store(rows, 1, limit)
            with pytest.raises(OverflowError):
                module.store(rows, 1, beyond)
            assert [module.read(rows, index, None) for index in range(3)] == [0, limit, 0]


@pytest.mark.parametrize("code", "dfbBhHiIlLqQ")
def test_a_rewritten_loop_makes_no_rows(lowered_mode, monkeypatch, code):
    rows = soa.allocate(make_dataclass("One", [("x", np.dtype(code).type)]), 3).write()
    monkeypatch.delattr(soa.ReadView, "__getitem__")
    build(ACCESSORS, lowered_mode).update(rows, np.intp(-1), 2)
    assert rows.x.tolist() == [0, 0, 2]


def test_a_view_that_ends_in_the_loop_refuses_the_next_access(mode):
    text = """
        from scopeguard import soa

        def main(rows: soa.WriteView):
            for i in range(3):
                rows[i].x += (i == 1 and rows.close()) or 1
    """
    table = soa.allocate(make_dataclass("One", [("x", int)]), 3)
    with pytest.raises(BorrowError, match="has ended"):
        build(text, mode).main(table.write())
    assert table.read().x.tolist() == [1, 0, 0]


def test_a_look_alike_sees_the_same_operations_in_the_same_order(mode):
    text = """
        from scopeguard import scoped

        log = []

        class Item:
            def __getattr__(self, name):
                log.append(f"get {name}")
                return 1

            def __setattr__(self, name, value):
                log.append(f"set {name} {value}")

        class Shared:
            def write(self):
                return self

            def close(self): ...

            def __getitem__(self, key):
                log.append(f"item {key}")
                return Item()

            def main(self):
                with scoped(self.write()) as rows:
                    for key in "k":
                        rows[noted(key)].x += noted(rows[0].x)
                        rows[key].__private = noted(5)

        def noted(value):
            log.append(value)
            return value

        Shared().main()
    """
    assert build(text, mode).log == [
        *("k", "item k", "get x", "item 0", "get x", 1, "set x 2"),
        *(5, "item k", "set _Shared__private 5"),
    ]


def test_a_loop_that_never_runs_never_fails(mode):
    text = """
        from scopeguard import soa

        def main(rows: soa.ReadView | None, other: "soa.ReadView"):
            return [rows[i].x + other[i].missing for i in ()]
    """
    assert build(text, mode).main(None, None) == []


@pytest.mark.parametrize("name", ["read", "store", "update"])
def test_a_bad_index_has_the_same_carets_under_the_hook(accessors, name):
    places = []
    for module in accessors[:2]:
        with pytest.raises(IndexError) as caught:
            getattr(module, name)(next(views(float))()[0], 3, 1)
        frame = traceback.extract_tb(caught.tb)[1]
        places.append((frame.lineno, frame.colno, frame.end_colno))
    assert places[0] == places[1]


def test_views_from_own_slices_and_closures(lowered_mode):
    text = """
        from dataclasses import dataclass
        from scopeguard import own, soa

        @dataclass
        class Cell:
            x: int

        def main():
            rows = own(soa.allocate(Cell, 4).write())
            left, right = rows.split_at(2)
            tail = right[1:]

            def fill():
                for i in range(2):
                    left[i].x, right[i].x = i + 1, i + 3

            fill()
            for tail[0].x in (8, 9):
                pass
            return [rows[i].x for i in range(4)]
    """
    assert build(text, lowered_mode).main() == [1, 2, 3, 9]


def test_a_column_of_other_rows_imports_nothing(tmp_path):
    """So it works while Python exits, when imports fail."""
    program = """if True:
        import sys, types
        from scopeguard.rt import column
        sys.meta_path = None
        rows = [types.SimpleNamespace(x=1)]
        column(rows, lambda row: row.x, in_place=True)[0] += 1
        column(rows, lambda row: row.x)[0] = rows[0].x * 10
        print(rows[0].x, "numpy" in sys.modules)
    """
    assert python("-c", program, cwd=tmp_path).stdout == "20 False\n"
