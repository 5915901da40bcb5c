"""Allocation, borrowing and access, with no rewriting involved."""

import copy
import pickle
import threading
from dataclasses import dataclass, field, make_dataclass
from typing import ClassVar, NamedTuple, NewType

import numpy as np
import pytest

from scopeguard import BorrowError, scoped, soa
from tests.modes import load


@dataclass
class Body:
    x: float
    count: "int"
    alive: bool = True


def one_field(kind):
    return make_dataclass("One", [("value", kind)])


@pytest.fixture
def table():
    return soa.allocate(Body, 6)


@pytest.fixture
def rows(table):
    with scoped(table.write()) as view:
        view.count = range(6)
        yield view


def test_columns_start_zeroed_and_contiguous(table):
    with table.read() as rows:
        assert len(rows) == len(table) == 6
        columns = rows.x, rows.count, rows.alive
    assert [column.dtype for column in columns] == [np.float64, np.int64, np.bool_]
    assert all(column.flags.c_contiguous and not column.any() for column in columns)


@pytest.mark.parametrize(
    ("kind", "scalar"),
    [
        (np.float32, float),
        (np.float16, float),
        (np.uint8, int),
        (np.bool_, bool),
        (np.complex64, complex),
        (NewType("Metres", float), float),
    ],
)
def test_cells_read_as_python_scalars(kind, scalar):
    rows = soa.allocate(one_field(kind), 1).write()
    rows[0].value = 1
    assert (type(rows[0].value), rows[0].value) == (scalar, 1)


def test_any_annotated_class_is_a_record():
    class Pair(NamedTuple):
        left: int
        right: float

    class Plain:
        limit: ClassVar[int] = 3
        left: int

    @dataclass(frozen=True, slots=True)
    class Derived:
        left: int = field(init=False)

    assert copy.copy(soa.allocate(Pair, 1).read()[0]) == Pair(0, 0.0)
    assert vars(copy.copy(soa.allocate(Plain, 1).read()[0])) == {"left": 0}
    assert copy.copy(soa.allocate(Derived, 1).read()[0]).left == 0


@pytest.mark.parametrize(
    "kind", [str, list[float], float | None, Body, np.floating, np.str_, np.datetime64, np.object_]
)
def test_a_bad_field_type_names_the_field(kind):
    with pytest.raises(TypeError, match=r"field One\.value has type .*use float, int, bool"):
        soa.allocate(one_field(kind), 1)


@pytest.mark.parametrize(
    ("record", "count", "error", "message"),
    [
        (Body(0, 0), 1, TypeError, "takes a class"),
        (int, 1, TypeError, "no annotated fields"),
        (one_field("Missing"), 1, TypeError, "Missing"),
        (make_dataclass("Clash", [("_loan", int)]), 1, TypeError, "Clash._loan"),
        (Body, -1, ValueError, "count must not be negative"),
        (Body, 2**62, ValueError, "count"),
        (Body, 2.0, TypeError, "count must be an integer, not float"),
        (Body, True, TypeError, "not bool"),
    ],
)
def test_bad_arguments(record, count, error, message):
    with pytest.raises(error, match=message):
        soa.allocate(record, count)


def test_no_rows_is_legal():
    with soa.allocate(Body, np.int64(0)).write() as rows:
        rows.count = []
        assert (list(rows), len(rows.split_at(0)[1])) == ([], 0)


def test_many_readers_or_one_writer(table):
    with table.read(), table.read(), pytest.raises(BorrowError, match="while a read view"):
        table.write()
    with table.write():
        for take in (table.read, table.write):
            with pytest.raises(BorrowError, match="Body table while a write view"):
                take()
    assert len(table.write()) == 6


def test_a_view_that_is_freed_has_ended_but_its_rows_and_slices_keep_it(table):
    table.write()
    for part in (0, slice(2)):
        kept = table.write()[part]
        with pytest.raises(BorrowError):
            table.read()
        del kept
    assert len(table.write()) == 6


def test_threads_never_write_at_once(table):
    granted = []

    def work():
        for _ in range(300):
            try:
                with table.write() as rows:
                    rows[0].count += 1
                granted.append(1)
            except BorrowError:
                pass

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert table.read()[0].count == len(granted) > 0


def test_stores_go_straight_to_the_columns(table):
    with table.write() as rows:
        x, count = rows.x, rows.count
        rows[1].x = 2.5
        rows.count += 2
        rows.x *= rows.count
        assert (x[1], count[5]) == (5.0, 2)
    assert np.shares_memory(x, table.read().x)


@pytest.mark.parametrize(
    "store", ["rows[0].x = 1", "rows.x = 1", "rows[0] = rows[1]", "rows[:2][0].x += 1"]
)
def test_a_read_view_refuses_stores(table, store):
    with pytest.raises(BorrowError, match="read view"):
        exec(store, {"rows": table.read()})


def test_the_columns_of_a_read_view_are_read_only(table):
    with pytest.raises(ValueError, match="read-only"):
        table.read().x[0] = 1


@pytest.mark.parametrize(
    "use",
    [
        *("len(rows)", "rows.x", "rows.x = 1", "rows[0]", "rows[:1]", "rows.split_at(1)"),
        *("list(rows)", "next(iterator)", "with rows: pass", "rows[0] = 1"),
        *("row.x", "row.x = 1", "copy(row)", "part[0]", "half.x"),
    ],
)
def test_nothing_is_usable_after_the_view_ends(table, use):
    with table.write() as rows:
        names = {"rows": rows, "row": rows[0], "part": rows[1:][1:], "iterator": iter(rows)}
        names.update(half=rows.split_at(3)[1], copy=copy.copy)
        next(names["iterator"])
    with pytest.raises(BorrowError, match="has ended"):
        exec(use, names)
    assert (repr(rows), repr(names["row"])) == ("<WriteView[Body], ended>", "<Body row, ended>")


def test_slices_have_their_own_offsets(rows):
    assert [row.count for row in rows[1:][::2]] == [1, 3, 5]
    assert (rows[-1].count, len(rows[4:99]), len(rows[3:3])) == (5, 2, 0)
    rows[2:4].x += 1
    assert rows.x.tolist() == [0, 0, 1, 1, 0, 0]


def test_the_parent_is_usable_after_a_slice_ends(rows):
    with scoped(rows[2:]) as part:
        part[0].x = 7
    assert rows[2].x == 7
    with pytest.raises(BorrowError):
        len(part)


def test_a_long_chain_of_slices_ends_and_is_freed():
    with soa.allocate(Body, 20_000).read() as rest:
        while len(rest):
            rest = rest[1:]
    with pytest.raises(BorrowError):
        len(rest)


def test_split_at_gives_disjoint_writers(rows):
    left, right = rows.split_at(2)
    left.x, right.x = 1, 2
    assert rows.x.tolist() == [1, 1, 2, 2, 2, 2]
    with pytest.raises(IndexError, match="row 2 is out of range: the view has 2 rows"):
        left[2]


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("rows[-7]", IndexError, "row -7 is out of range"),
        ("rows[1.0]", TypeError, "integers or slices, not float"),
        ("rows['x']", TypeError, "not str"),
        ("rows.split_at(7)", IndexError, "cannot split at 7"),
        ("rows.split_at(-1)", IndexError, "cannot split at -1"),
        ("rows.y", AttributeError, "'y'"),
        ("rows.y = 1", AttributeError, "'y'"),
        ("rows[0].y = 1", AttributeError, "'y'"),
        ("rows[0].count = 1.5", TypeError, "Body.count holds int64, so it cannot store float"),
        ("rows[0].count = 2**63", OverflowError, "does not fit Body.count"),
        ("rows[0].x = '1'", TypeError, "cannot store str"),
        ("rows[0].x = None", TypeError, "cannot store NoneType"),
        ("rows.count = rows.x", TypeError, "an array of float64"),
        ("rows.x = [1, 2]", ValueError, "6 rows"),
        ("rows[0] = (9, 0.5, True)", TypeError, "Body.count"),
        ("rows[0] = 3", TypeError, "takes a Body"),
        ("rows[:2] = rows[3:]", ValueError, "3 rows into a slice of 2"),
        ("rows[:2] = [1, 2]", TypeError, "view of Body rows"),
    ],
)
def test_bad_access_is_refused_and_changes_nothing(rows, code, error, message):
    with pytest.raises(error, match=message):
        exec(code, {"rows": rows})
    assert list(rows) == [Body(0.0, count, False) for count in range(6)]


def test_a_column_of_integers_never_wraps():
    rows = soa.allocate(one_field(np.uint8), 2).write()
    rows.value = np.array([0, 255])
    with pytest.raises(OverflowError, match="256 does not fit"):
        rows.value = np.array([0, 256])


def test_whole_rows_scatter_and_copy_out(rows):
    rows[0] = Body(1.5, 9)
    saved = copy.copy(rows[0])
    rows[0] = rows[5]
    assert (type(saved), saved) == (Body, Body(1.5, 9))
    assert repr(rows[0]) == "Body(x=0.0, count=5, alive=False)"


def test_overlapping_slices_copy_as_if_through_a_buffer(rows):
    rows[1:] = rows[:-1]
    assert rows.count.tolist() == [0, 0, 1, 2, 3, 4]


def test_a_field_may_be_named_like_a_method():
    prices = soa.allocate(make_dataclass("Price", [("open", float), ("close", float)]), 2)
    with scoped(prices.write()) as rows:
        rows.close += 3
    assert prices.read().close.tolist() == [3, 3]


def test_a_table_pickles_by_public_names_and_a_view_does_not(table):
    table.write()[2].x = 4
    data = pickle.dumps(table)
    assert b"_runtime" not in data
    with table.read() as rows, pickle.loads(data).write() as restored:
        assert restored[2].x == 4
        with pytest.raises(TypeError, match="borrow"):
            copy.copy(rows)


@pytest.mark.slow
def test_a_real_program(program):
    finished = program("""
        from dataclasses import dataclass
        from scopeguard import scoped, soa

        @dataclass
        class Particle:
            x: float
            speed: float

        particles = soa.allocate(Particle, 3)
        with scoped(particles.write()) as rows:
            rows.speed += [1, 2, 3]
            for i in range(len(rows)):
                rows[i].x += rows[i].speed / 2
        print(particles.read().x.tolist())
    """)
    assert finished.stdout == "[0.5, 1.0, 1.5]\n", finished.stderr


def test_a_conflict_says_where_the_other_view_was_taken():
    program = """
        def clash(storage):
            with storage.read():
                storage.write()
    """
    module = load(program, "plain")
    for storage in (soa.allocate(Body, 1), soa.span(np.zeros(1))):
        with pytest.raises(BorrowError, match=f"was taken at {module.__file__}:2,"):
            module.clash(storage)


def test_a_kept_error_does_not_keep_the_other_view(table):
    view = table.read()
    with pytest.raises(BorrowError) as kept:
        table.write()
    del view
    assert len(table.write()) == 6 and kept.traceback
