"""A store is refused where bare numbers would lose what a value means."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from scopeguard import soa
from tests.modes import load

GAPPY = np.ma.array([1, -999, 3], mask=[False, True, False])


@dataclass
class Sample:
    level: float
    count: int


class Metres(np.ndarray):
    unit = "m"  # as astropy's quantities have


class Wrapped:
    units = "m"  # as pint's have, which are no arrays

    def __array__(self, dtype=None, copy=None):
        return np.ones(3)


@pytest.fixture
def rows():
    with soa.allocate(Sample, 3).write() as view:
        yield view
        assert not view.level.any() and not view.count.any()


@pytest.mark.parametrize("field", ["level", "count"])
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (GAPPY, "masked"),
        (list(GAPPY), "masked"),
        (np.ma.masked, "masked"),
        (np.arange(3).view(Metres), "unit"),
        (Wrapped(), "unit"),
        (np.timedelta64(5, "ns"), "timedelta64"),
    ],
)
def test_a_column_refuses(rows, field, values, cause):
    with pytest.raises(TypeError, match=f"Sample.{field} holds .* cannot store .*{cause}"):
        setattr(rows, field, values)


@pytest.mark.parametrize(
    "value",
    [np.ma.masked, np.ma.array(7, mask=True), np.datetime64(5, "ns"), np.array("1.5")],
    ids=repr,
)
def test_a_cell_refuses(rows, mode, value):
    program = """
        from scopeguard import soa
        def fill(rows: soa.WriteView, value):
            for i in range(len(rows)):
                rows[i].level = value
    """
    module = load(program, mode)
    assert mode == "plain" or any(each.lowered for each in module.__translation__.decisions)
    with pytest.raises(TypeError, match="cannot store"):
        module.fill(rows, value)
    with pytest.raises(TypeError, match="cannot store"):
        rows[0] = (value, 1)


def test_a_masked_array_with_nothing_masked_is_its_numbers():
    with soa.allocate(Sample, 3).write() as rows:
        rows.count = np.ma.array([1, 2, 3], mask=False)
        rows.level = GAPPY.filled(0)
        assert (rows.count.tolist(), rows.level.tolist()) == ([1, 2, 3], [1, 0, 3])


def test_a_span_refuses():
    records = np.ma.array([(1, 2.0)], mask=[(False, True)], dtype="i8, f8")
    for masked in (GAPPY, records):
        with pytest.raises(TypeError, match="masked"):
            soa.span(masked)
    with soa.span(np.zeros(3)).write() as view:
        with pytest.raises(TypeError, match="masked"):
            view[:] = GAPPY
        with pytest.raises(TypeError, match="masked"):
            view += GAPPY
        assert not view.array.any()


def test_a_named_tuple_is_stored_by_name():
    class Reversed(NamedTuple):
        count: int
        level: float

    with soa.allocate(Sample, 1).write() as rows:
        rows[0] = Reversed(count=1, level=2)
        assert rows[0] == Sample(level=2, count=1)
