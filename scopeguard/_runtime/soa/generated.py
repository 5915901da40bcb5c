"""What the rewrite of `rows[i].x` calls."""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol, TypeVar

    Cell = TypeVar("Cell")
    Row = TypeVar("Row")
    Row_co = TypeVar("Row_co", covariant=True)

    class Rows(Protocol[Row_co]):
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
    rows: "Rows[Row]", field: "Callable[[Row], Cell]", *, in_place: bool = False
) -> "Cells[Cell]":
    """An object on which `[i]` means what `rows[i].x` does, given `lambda row: row.x`.

    The field is a lambda, not a string, so that type checkers and renaming tools follow it.
    An `in_place` column serves only as the target of augmented assignments.
    """
    opened: Cells[Cell] = _open_column(rows, field(_FIELD_NAMES), in_place)
    return opened


def _load_and_open_column(*arguments: "Any") -> "Any":
    """Stands in until the first call, since importing `scopeguard.rt` must not load NumPy."""
    global _open_column
    from scopeguard._runtime.soa.rows import open_column

    _open_column = open_column
    return open_column(*arguments)


_open_column: "Callable[..., Any]" = _load_and_open_column
