"""Tables: the storage behind views of records."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import NDArray

from scopeguard._runtime.soa.layout import RecordLayout, layout_of_dtype, layout_of_record
from scopeguard._runtime.soa.loans import LoanBook, ViewLoan, lend_array
from scopeguard._runtime.soa.rows import ReadView, WriteView, view_types
from scopeguard._runtime.soa.view import integer

if TYPE_CHECKING:
    DataFrame = Any  # pandas is optional, and ships no types

T = TypeVar("T")


class _Schema(NamedTuple):
    layout: RecordLayout
    read_view: type[ReadView[Any]]
    write_view: type[WriteView[Any]]


@functools.lru_cache(maxsize=256)
def _schema(source: type | np.dtype[Any]) -> _Schema:
    layout = layout_of_record(source) if isinstance(source, type) else layout_of_dtype(source)
    return _Schema(layout, *view_types(layout))


class Table(Generic[T]):
    """Records stored as a column a field. `allocate` makes one; its views reach the data."""

    __module__ = "scopeguard.soa"
    __slots__ = ("__weakref__", "_arrays", "_lend", "_schema")

    def __init__(
        self, schema: _Schema, arrays: tuple[NDArray[Any], ...], lend: Callable[[bool], ViewLoan]
    ) -> None:
        self._schema = schema
        self._arrays = arrays
        self._lend = lend

    def read(self) -> ReadView[T]:
        """A shared view. Raises `BorrowError` while a write view is live."""
        return self._schema.read_view(self._arrays, self._lend(False))

    def write(self) -> WriteView[T]:
        """An exclusive view. Raises `BorrowError` while any other view is live."""
        return self._schema.write_view(self._arrays, self._lend(True))

    def to_pandas(self) -> "DataFrame":
        """A copy, with a column for each field. It reads the table, as `read()` does."""
        import pandas  # type: ignore[import-untyped, import-not-found, unused-ignore]

        names = [field.name for field in self._schema.layout.fields]
        with self.read():
            return pandas.DataFrame(dict(zip(names, self._arrays, strict=True)), copy=True)

    def __len__(self) -> int:
        return len(self._arrays[0])

    def __repr__(self) -> str:
        return f"<Table[{self._schema.layout.title}], {len(self)} rows>"

    def __reduce__(self) -> tuple[object, ...]:
        record = self._schema.layout.record
        if record is None:
            raise TypeError("a span cannot be copied or pickled; copy its array")
        with self.read():
            return allocate, (record, len(self)), [array.copy() for array in self._arrays]

    def __setstate__(self, columns: list[NDArray[Any]]) -> None:
        for array, column in zip(self._arrays, columns, strict=True):
            array[...] = column


def allocate(record: type[T], count: SupportsIndex) -> Table[T]:
    """`count` zeroed rows, with a NumPy column for each annotated field of `record`."""
    if not isinstance(record, type):
        raise TypeError(f"allocate() takes a class, not an instance of {type(record).__name__}")
    record_type: type = record
    schema = _schema(record_type)
    if isinstance(count, bool):
        raise TypeError("the row count must be an integer, not bool")
    rows = integer(count, "the row count must be an integer")
    widest = max(field.dtype.itemsize for field in schema.layout.fields)
    if rows < 0:
        raise ValueError(f"the row count must not be negative, but is {rows}")
    if rows * widest > np.iinfo(np.intp).max:
        raise ValueError(f"the row count {rows} is more than memory can address")
    arrays = tuple(np.zeros(rows, field.dtype) for field in schema.layout.fields)
    title = f"this {schema.layout.title} table"
    return Table(schema, arrays, functools.partial(LoanBook().lend, title=title))


allocate.__module__ = "scopeguard.soa"  # pickles name it


def from_pandas(record: type[T], frame: "DataFrame") -> Table[T]:
    """A table with a copy of each column of `frame` that `record` has a field for."""
    if not hasattr(frame, "columns"):
        raise TypeError(f"from_pandas() takes a DataFrame, not {type(frame).__name__}")
    table = allocate(record, len(frame))
    names = list(frame.columns)
    for field, array in zip(table._schema.layout.fields, table._arrays, strict=True):
        if (count := names.count(field.name)) != 1:
            raise ValueError(
                f"{field.label} needs one column named {field.name!r}, but the frame has {count}; "
                f"its columns are {names}"
            )
        column = frame[field.name]
        if field.dtype.kind not in "fc" and column.isna().any():
            raise ValueError(
                f"{field.label} holds {field.dtype}, so it cannot store the column's missing "
                "values; use fillna() or dropna() first"
            )
        array[...] = field.cells(column, len(array))
    return table


def table_over(array: NDArray[Any]) -> Table[Any]:
    """The fields of a structured array, as columns."""
    if array.ndim != 1:
        raise ValueError(f"a structured array must have one dimension, not {array.ndim}")
    schema = _schema(array.dtype)
    arrays = tuple(array[field.name] for field in schema.layout.fields)
    return Table(schema, arrays, functools.partial(lend_array, array))
