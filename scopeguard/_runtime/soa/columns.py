"""What `rows[i].x` is rewritten to: a column, indexed directly.

Each column has a fast path for the ordinary case. For all else, errors included, it does
`rows[i].x` after all, which is why the rewrite cannot change behaviour.
"""

from typing import Any

import numpy as np

from scopeguard._runtime.soa import cells

FORMATS = frozenset("dfbBhHiIlLqQ?")
_NUMPY_INDEX = np.intp
_NUMPY_FLOAT = np.float64


class LoanState:
    """The part of a loan that a column reads on each access."""

    __slots__ = ("live",)
    live: bool


class Column:
    """One field of the items of any container."""

    def __init__(self, rows: Any, name: str, in_place: bool) -> None:
        self.rows = rows
        self.name = name
        self.in_place = in_place
        self.updating: object = None

    def __getitem__(self, index: Any) -> Any:
        return self.load_by_row(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        self.store_by_row(index, value)

    def load_by_row(self, index: Any) -> Any:
        row = self.rows[index]
        if self.in_place:
            self.updating = row  # `rows[i].x += 1` looks its row up only once
        return getattr(row, self.name)

    def store_by_row(self, index: Any, value: Any) -> None:
        row, self.updating = self.updating, None
        setattr(self.rows[index] if row is None else row, self.name, value)


class DirectColumn(Column):
    """A column of a view, whose cells it reads and writes itself."""

    def attach(self, memory: Any, loan: Any) -> None:
        self.memory = memory
        self.count = len(memory)
        self.loan = loan
        self.writable = loan.writable and not memory.readonly

    def __getitem__(self, index: Any) -> Any:
        position = self.position(index)
        if position < 0:
            return self.load_by_row(index)
        return cells.load(self.memory, position)

    def __setitem__(self, index: Any, value: Any) -> None:
        position = self.position(index)
        if position < 0:
            self.store_by_row(index, value)
        elif not (self.writable and self.store(position, value)):
            setattr(self.rows[index], self.name, value)

    def position(self, index: Any) -> int:
        """Where the cell is, or a negative number if the access is not an ordinary one."""
        if type(index) is int:
            position = cells.small_index(index)
        elif type(index) is _NUMPY_INDEX:
            position = cells.small_index(int(index))
        else:
            return -1
        if position < 0:
            position += self.count
        return position if position < self.count and self.loan.live else -1

    def store(self, position: int, value: Any) -> bool:
        if type(value) is _NUMPY_FLOAT:
            return cells.store(self.memory, position, float(value))
        return cells.store(self.memory, position, value)


def view_column(view: Any, name: str, in_place: bool, array: Any, loan: Any) -> Column:
    """The fastest column that can reach `array`, which holds the field `name` of `view`."""
    if array.dtype.char in FORMATS:
        memory = memoryview(array)
        if memory.format in FORMATS:  # it has a prefix if the cells are unaligned or swapped
            column = DirectColumn(view, name, in_place)
            column.attach(memory, loan)
            return column
    return Column(view, name, in_place)
