"""What the rewrite of `rows[i].x` calls."""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol, TypeVar

    Cell = TypeVar("Cell")
    Row = TypeVar("Row")
    Row_co = TypeVar("Row_co", covariant=True)

    class Indexable(Protocol[Row_co]):
        def __getitem__(self, index: Any, /) -> Row_co: ...

    class Cells(Protocol[Cell]):
        def __getitem__(self, index: Any, /) -> Cell: ...
        def __setitem__(self, index: Any, value: Cell, /) -> None: ...


__all__ = ["column"]


class _FieldNames:
    def __getattribute__(self, name: str) -> str:
        return name


_FIELD_NAMES: "Any" = _FieldNames()


def column(
    rows: "Indexable[Row]", field: "Callable[[Row], Cell]", *, in_place: bool = False
) -> "Cells[Cell]":
    """An object on which `[i]` means what `rows[i].x` does, given `lambda row: row.x`.

    The field is a lambda, not a string, so that type checkers and renaming tools follow it.
    An `in_place` column serves only as the target of augmented assignments.
    """
    opened: Cells[Cell] = open_column(rows, field(_FIELD_NAMES), in_place)
    return opened


class _ColumnOfAnything:
    """Serves until `rows.py` is loaded, before which no view can exist.

    Nothing may be imported here: `scopeguard.rt` must not load NumPy, and Python may be exiting.
    """

    def __init__(self, rows: "Any", name: str, in_place: bool) -> None:
        self.rows, self.name, self.in_place = rows, name, in_place
        self.updating: object = None

    def __getitem__(self, index: "Any") -> "Any":
        row = self.rows[index]
        self.updating = row if self.in_place else None  # `rows[i].x += 1` looks its row up once
        return getattr(row, self.name)

    def __setitem__(self, index: "Any", value: "Any") -> None:
        row, self.updating = self.updating, None
        setattr(self.rows[index] if row is None else row, self.name, value)


open_column: "Callable[..., Any]" = _ColumnOfAnything  # `rows.py` replaces it
