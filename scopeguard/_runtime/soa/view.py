"""What every view does: it holds a loan, ends, slices and splits."""

import operator
from collections.abc import Iterator
from typing import Any, NoReturn, Self, SupportsIndex

from numpy.typing import NDArray

from scopeguard._runtime.soa.loans import Borrower, ViewLoan


class View(Borrower):
    """Arrays of one length, on loan.

    A field may hide any public method here (think of a price's `close`), so nothing in
    scopeguard calls one.
    """

    __slots__ = ("_arrays", "_count", "_loan")

    def __init__(self, arrays: tuple[NDArray[Any], ...], loan: ViewLoan) -> None:
        self._arrays = arrays
        self._count = len(arrays[0])
        self._loan = loan

    def __enter__(self) -> Self:
        self._loan.check()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._loan.end()

    def close(self) -> None:
        """End this view, and the rows and views taken from it."""
        self._loan.end()

    def split_at(self, count: SupportsIndex) -> tuple[Self, Self]:
        """Two disjoint views: the first `count` rows, and the rest."""
        self._loan.check()
        middle = integer(count, "split_at() takes an integer")
        if not 0 <= middle <= self._count:
            raise IndexError(f"cannot split at {middle}: the view has {self._count} rows")
        return self._slice(slice(middle)), self._slice(slice(middle, None))

    def __len__(self) -> int:
        self._loan.check()
        return self._count

    def __repr__(self) -> str:
        state = f"{self._count} rows" if self._loan.live else "ended"
        return f"<{type(self).__name__}, {state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a view is a borrow, so it cannot be copied or pickled")

    def _slice(self, rows: slice) -> Self:
        self._loan.check()
        return type(self)(tuple([array[rows] for array in self._arrays]), self._loan.sublet())

    def _position(self, index: SupportsIndex) -> int:
        self._loan.check()
        position = integer(index, "view indices must be integers or slices")
        if not -self._count <= position < self._count:
            raise IndexError(f"row {position} is out of range: the view has {self._count} rows")
        return position % self._count

    def _positions(self) -> Iterator[int]:
        for position in range(len(self)):
            yield position
            self._loan.check()

    def _array(self, number: int) -> NDArray[Any]:
        """An array for the caller to keep, so that a change to its shape or flags stays there."""
        self._loan.check()
        array = self._arrays[number].view()
        if not self._loan.writable:
            array.flags.writeable = False
        return array


def integer(value: SupportsIndex, rule: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{rule}, not {type(value).__name__}") from None
