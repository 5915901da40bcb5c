# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""What `rows[i].x` is rewritten to: a column, indexed directly.

Each column has a fast path for the ordinary case. For all else, errors included, it does
`rows[i].x` after all, which is why the rewrite cannot change behaviour.
"""

from typing import Any

import numpy as np

_NUMPY_INDEX = np.intp
_NUMPY_FLOAT = np.float64


class Liveness:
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
    """A column of a view, whose cells a subclass reads and writes."""

    def __init__(self, rows: Any, name: str, in_place: bool, array: Any, loan: Any) -> None:
        Column.__init__(self, rows, name, in_place)
        self.count = len(array)
        self.loan = loan
        self.writable = loan.writable
        self.attach(memoryview(array))

    def __getitem__(self, index: Any) -> Any:
        position = self.position(index)
        if position < 0:
            return self.load_by_row(index)
        return self.load(position)

    def __setitem__(self, index: Any, value: Any) -> None:
        position = self.position(index)
        if position < 0:
            self.store_by_row(index, value)
        elif not (self.writable and self.store(position, value)):
            setattr(self.rows[index], self.name, value)

    def position(self, index: Any) -> Any:
        """Where the cell is, or -1 if the access is not an ordinary one."""
        if not self.loan.live or (type(index) is not int and type(index) is not _NUMPY_INDEX):
            return -1
        try:
            position: Any = index
        except OverflowError:  # when compiled
            return -1
        if position < 0:
            position += self.count
        return position if position < self.count else -1

    def attach(self, memory: Any) -> None:
        raise NotImplementedError

    def load(self, position: int) -> Any:
        raise NotImplementedError

    def store(self, position: int, value: Any) -> bool:
        """Store `value` if it is plainly fit for the cell, and say whether it was."""
        raise NotImplementedError


# The subclasses differ mainly in the C type that columns.pxd gives to `cells`.


class Float64Column(DirectColumn):
    def attach(self, memory: Any) -> None:
        self.cells = memory

    def load(self, position: int) -> Any:
        return self.cells[position]

    def store(self, position: int, value: Any) -> bool:
        if not _is_real(value):
            return False
        self.cells[position] = float(value)
        return True


class Float32Column(DirectColumn):
    def attach(self, memory: Any) -> None:
        self.cells = memory

    def load(self, position: int) -> Any:
        return self.cells[position]

    def store(self, position: int, value: Any) -> bool:
        if not _is_real(value):
            return False
        number = float(value)
        if not -3.4e38 < number < 3.4e38:  # NumPy warns of an overflow
            return False
        self.cells[position] = number
        return True


class Int64Column(DirectColumn):
    def attach(self, memory: Any) -> None:
        self.cells = memory

    def load(self, position: int) -> Any:
        return self.cells[position]

    def store(self, position: int, value: Any) -> bool:
        if type(value) is not int:
            return False
        try:
            self.cells[position] = value
        except (OverflowError, ValueError):
            return False
        return True


class Int32Column(DirectColumn):
    def attach(self, memory: Any) -> None:
        self.cells = memory

    def load(self, position: int) -> Any:
        return self.cells[position]

    def store(self, position: int, value: Any) -> bool:
        if type(value) is not int:
            return False
        try:
            self.cells[position] = value
        except (OverflowError, ValueError):
            return False
        return True


class BoolColumn(DirectColumn):
    def attach(self, memory: Any) -> None:
        self.cells = memoryview(memory.obj.view(np.uint8))

    def load(self, position: int) -> Any:
        return self.cells[position] != 0

    def store(self, position: int, value: Any) -> bool:
        if type(value) is not bool:
            return False
        self.cells[position] = value is True
        return True


class MemoryColumn(DirectColumn):
    """The other integers, and read-only memory, through the memoryview itself."""

    def attach(self, memory: Any) -> None:
        self.cells = memory

    def load(self, position: int) -> Any:
        return self.cells[position]

    def store(self, position: int, value: Any) -> bool:
        if type(value) is not int:
            return False
        try:
            self.cells[position] = value
        except ValueError:
            return False
        return True


def _is_real(value: Any) -> bool:
    return type(value) is float or type(value) is int or type(value) is _NUMPY_FLOAT


_TYPED = {
    np.dtype(np.float64): Float64Column,
    np.dtype(np.float32): Float32Column,
    np.dtype(np.int64): Int64Column,
    np.dtype(np.int32): Int32Column,
    np.dtype(np.bool_): BoolColumn,
}


def view_column(view: Any, name: str, in_place: bool, array: Any, loan: Any) -> Column:
    """The fastest column that can reach `array`, which holds the field `name` of `view`."""
    dtype, flags = array.dtype, array.flags
    if not (flags.aligned and dtype.isnative and (dtype in _TYPED or dtype.kind in "iu")):
        return Column(view, name, in_place)
    column_type = _TYPED.get(dtype, MemoryColumn) if flags.writeable else MemoryColumn
    return column_type(view, name, in_place, array, loan)
