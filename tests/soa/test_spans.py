import array

import numpy as np
import pytest

from scopeguard import BorrowError, scoped, soa


def test_a_write_view_changes_the_array_itself():
    numbers = np.zeros(4)
    with scoped(soa.span(numbers).write()) as view:
        view[0] = 1
        view[2:] += 2
        left, right = view.split_at(1)
        np.multiply(right, 3, out=right)
        view.array[1] = 5
        assert (type(left[0]), list(view), np.sum(view)) == (float, [1, 5, 6, 6], 18)
    assert numbers.tolist() == [1, 5, 6, 6]


@pytest.mark.parametrize("store", ["view[0] = 1", "view += 1", "np.add.at(view, 0, 1)"])
def test_a_read_view_refuses_stores(store):
    numbers = np.zeros(2)
    with soa.span(numbers).read() as view:
        with pytest.raises(BorrowError, match="read view"):
            exec(store, {"view": view, "np": np})
        assert not np.asarray(view).flags.writeable
    assert numbers.flags.writeable


@pytest.mark.parametrize("use", ["view[0]", "view[0] = 1", "view + 1", "view.array", "list(view)"])
def test_a_view_refuses_use_after_it_ends(use):
    with soa.span(np.zeros(2)).write() as view:
        pass
    with pytest.raises(BorrowError, match="has ended"):
        exec(use, {"view": view})


def test_spans_conflict_where_their_memory_overlaps():
    numbers = np.zeros(6)
    even, odd = soa.span(numbers[::2]), soa.span(numbers[1::2])
    with even.write(), odd.write(), pytest.raises(BorrowError, match="while a write view"):
        soa.span(numbers).read()
    assert len(soa.span(numbers).write()) == 6


def test_one_span_conflicts_with_itself_even_when_empty():
    span = soa.span(np.zeros(0))
    with span.read(), pytest.raises(BorrowError):
        span.write()


def test_more_dimensions_index_as_numpy_does():
    grid = np.arange(6).reshape(2, 3)
    with soa.span(grid).write() as view:
        view[1, 2] = 9
        assert (len(view), view[1].tolist(), view[0, 1]) == (2, [3, 4, 9], 1)


def test_any_buffer_will_do():
    numbers = array.array("i", [1, 2])
    with soa.span(numbers).write() as view:
        view[1] = 7
        with pytest.raises(BorrowError):
            soa.span(numbers).read()
    assert numbers[1] == 7
    with pytest.raises(BorrowError, match="read-only"):
        soa.span(b"text").write()


def test_a_structured_array_has_rows_and_columns():
    records = np.zeros(3, [("x", "f8"), ("tag", "u1")])
    with soa.span(records).write() as rows:
        rows[1].x = 2
        rows.tag += 1
    assert records[1].tolist() == (2.0, 1)


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ([1.0], TypeError, "not list"),
        (np.array(1.0), ValueError, "at least one dimension"),
        (np.zeros(1, [("name", "U3")]), TypeError, "name has dtype"),
        (np.zeros((1, 1), [("x", "f8")]), ValueError, "one dimension"),
    ],
)
def test_bad_arguments(value, error, message):
    with pytest.raises(error, match=message):
        soa.span(value)
