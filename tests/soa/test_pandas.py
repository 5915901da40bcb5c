"""Tables to and from DataFrames."""

from dataclasses import dataclass

import numpy as np
import pytest

from scopeguard import BorrowError, soa

pd = pytest.importorskip("pandas")


@dataclass
class Trade:
    price: np.float32
    size: int
    close: bool


@pytest.fixture
def frame():
    prices = np.array([1.5, np.nan], np.float32)
    return pd.DataFrame({"price": prices, "size": [2**60 + 1, -4], "close": [True, False]})


def test_a_round_trip_copies_both_ways(frame):
    table = soa.from_pandas(Trade, frame)
    back = table.to_pandas()
    with table.write() as rows:
        assert rows[0] == Trade(1.5, 2**60 + 1, True)
        rows.size = 0
        with pytest.raises(BorrowError):
            table.to_pandas()
    pd.testing.assert_frame_equal(back, frame)
    assert frame["size"][1] == -4


def test_columns_go_by_name_and_rows_by_position(frame):
    other = frame.convert_dtypes().assign(note="text").iloc[::-1, ::-1]
    expected = frame[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(soa.from_pandas(Trade, other).to_pandas(), expected)
    assert len(soa.from_pandas(Trade, frame[:0])) == 0


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (lambda f: f.drop(columns="size"), ValueError, "one column named 'size'.* has 0"),
        (lambda f: pd.concat([f, f["size"]], axis=1), ValueError, "has 2"),
        (lambda f: f.assign(size=pd.array([1, None])), ValueError, "Trade.size .* missing"),
        (lambda f: f.assign(size=[1.5, 2]), TypeError, "cannot store an array of float64"),
        (lambda f: f.assign(price=["1", "2"]), TypeError, "Trade.price"),
        (lambda f: f.assign(size=pd.to_datetime([1, 2])), TypeError, "datetime64"),
        (lambda f: f.to_dict(), TypeError, "takes a DataFrame, not dict"),
    ],
)
def test_a_frame_that_does_not_fit(frame, spoil, error, words):
    with pytest.raises(error, match=words):
        soa.from_pandas(Trade, spoil(frame))
