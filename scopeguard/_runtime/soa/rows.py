"""Views of records, and their rows. Each record type gets subclasses with a property a field."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, SupportsIndex, TypeVar, overload

from numpy.typing import ArrayLike, NDArray

from scopeguard._runtime.soa import generated
from scopeguard._runtime.soa.columns import Column, view_column
from scopeguard._runtime.soa.layout import Field, RecordLayout
from scopeguard._runtime.soa.loans import Borrower, ViewLoan
from scopeguard._runtime.soa.view import View

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class TableRow(Borrower):
    """A reference to one row of a view. `copy.copy(row)` makes a record of it."""

    __slots__ = ("_position", "_view")

    def __init__(self, view: "ReadView[Any]", position: int) -> None:
        self._view = view
        self._position = position

    @property
    def _loan(self) -> ViewLoan:  # type: ignore[override]
        return self._view._loan

    def __copy__(self) -> object:
        return self._view._layout.build(self._values())

    def __deepcopy__(self, memo: object) -> object:
        return self.__copy__()

    def __eq__(self, other: object) -> bool:
        return self.__copy__() == (other.__copy__() if isinstance(other, TableRow) else other)

    def __repr__(self) -> str:
        layout = self._view._layout
        if not self._view._loan.live:
            return f"<{layout.title} row, ended>"
        pairs = zip(layout.fields, self._values(), strict=True)
        return f"{layout.title}({', '.join(f'{field.name}={value!r}' for field, value in pairs)})"

    def _values(self) -> tuple[object, ...]:
        self._view._loan.check()
        return tuple([array.item(self._position) for array in self._view._arrays])


class ReadView(View, Generic[T_co]):
    """Shared access to a table: `view.x` is a column and `view[i].x` is one of its cells."""

    __module__ = "scopeguard.soa"
    __slots__ = ()
    _layout: ClassVar[RecordLayout]
    _numbers: ClassVar[dict[str, int]]  # each field's place in the layout
    _row_type: ClassVar[type[TableRow]]

    # A row is typed as the record, so that a type checker knows its fields.
    @overload
    def __getitem__(self, index: SupportsIndex) -> T_co: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> object:
        if type(index) is int and 0 <= index < self._count and self._loan.live:
            return self._row_type(self, index)
        if isinstance(index, slice):
            return self._slice(index)
        return self._row_type(self, self._position(index))

    def __iter__(self) -> Iterator[T_co]:
        row_type: Any = self._row_type
        return (row_type(self, position) for position in self._positions())

    if TYPE_CHECKING:

        def __getattr__(self, field: str) -> NDArray[Any]: ...

    else:

        def __setitem__(self, index: object, value: object) -> None:
            self._loan.check_store()


class WriteView(ReadView[T]):
    """Exclusive access to a table. Stores go straight to its columns."""

    __module__ = "scopeguard.soa"
    __slots__ = ()

    @overload
    def __setitem__(self, index: SupportsIndex, value: T) -> None: ...
    @overload
    def __setitem__(self, index: slice, value: ReadView[T]) -> None: ...
    def __setitem__(self, index: SupportsIndex | slice, value: object) -> None:
        if isinstance(index, slice):
            self._slice(index)._copy_from(value)
        else:
            self._scatter(self._position(index), value)

    if TYPE_CHECKING:

        def __setattr__(self, field: str, value: ArrayLike) -> None: ...

    def _scatter(self, position: int, record: object) -> None:
        layout = self._layout
        # A named tuple with the same fields in another order goes by name.
        if (
            isinstance(record, tuple)
            and len(record) == len(layout.fields)
            and self._numbers.keys() != set(getattr(record, "_fields", ()))
        ):
            values = record
        elif all(hasattr(record, field.name) for field in layout.fields):
            values = tuple([getattr(record, field.name) for field in layout.fields])
        else:
            raise TypeError(f"a row takes a {layout.title}, not {type(record).__name__}")
        # Convert them all first, so that a bad value leaves the row as it was.
        cells = [field.scalar(value) for field, value in zip(layout.fields, values, strict=True)]
        for array, cell in zip(self._arrays, cells, strict=True):
            array[position] = cell

    def _copy_from(self, source: object) -> None:
        layout = self._layout
        if not isinstance(source, ReadView) or _columns(source._layout) != _columns(layout):
            given = type(source).__name__
            raise TypeError(f"a slice takes a view of {layout.title} rows, not {given}")
        if len(source) != self._count:
            raise ValueError(f"cannot copy {len(source)} rows into a slice of {self._count}")
        for target, array in zip(self._arrays, source._arrays, strict=True):
            target[...] = array


def _columns(layout: RecordLayout) -> list[tuple[str, object]]:
    return [(field.name, field.dtype) for field in layout.fields]


def view_types(layout: RecordLayout) -> tuple[type[ReadView[Any]], type[WriteView[Any]]]:
    """The read and the write view of records with this layout."""
    for field in layout.fields:
        if field.name.startswith("_") and field.name in _RESERVED:
            raise TypeError(f"field {field.label} has a name that views need for themselves")

    def subclass(base: type, members: dict[str, object]) -> Any:
        members = {"__slots__": (), "__module__": "scopeguard.soa", **members}
        return type(f"{base.__name__}[{layout.title}]", (base,), members)

    numbered = list(enumerate(layout.fields))
    row_type = subclass(TableRow, {field.name: _cell(field, number) for number, field in numbered})
    members: dict[str, object] = {field.name: _column(field, number) for number, field in numbered}
    numbers = {field.name: number for number, field in numbered}
    members.update(_layout=layout, _numbers=numbers, _row_type=row_type)
    return subclass(ReadView, members), subclass(WriteView, members)


_RESERVED = frozenset({*dir(TableRow), *dir(WriteView), "_layout", "_numbers", "_row_type"})


def _cell(field: Field, number: int) -> property:
    def load(row: TableRow) -> object:
        view = row._view
        view._loan.check()
        return view._arrays[number].item(row._position)

    def store(row: TableRow, value: object) -> None:
        view = row._view
        view._loan.check_store()
        view._arrays[number][row._position] = field.scalar(value)

    return property(load, store)


def _column(field: Field, number: int) -> property:
    def load(view: View) -> NDArray[Any]:
        return view._array(number)

    def store(view: View, value: object) -> None:
        view._loan.check_store()
        # After `view.x += 1` both sides are the same memory, which NumPy does not copy.
        view._arrays[number][...] = field.cells(value, view._count)

    return property(load, store)


def open_column(rows: Any, name: str, in_place: bool) -> Column:
    """`rows[...].name`, for any `rows`. This never fails and takes no loan."""
    if issubclass(type(rows), ReadView):  # isinstance would believe a mock
        number = rows._numbers.get(name)
        if number is not None:
            return view_column(rows, name, in_place, rows._arrays[number], rows._loan)
    return Column(rows, name, in_place)


generated.open_column = open_column
