"""Turns a TOML table into checked rows. The annotations in `rows` are the schema."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Literal, get_args, get_origin

from scopeguard._compiler.library.rows import Kind, Row

Fields = dict[str, Any]
_SCHEMAS: dict[type, dict[str, Any]] = {
    cls: {each.name: each.type for each in fields(cls) if each.name != "name"}
    for cls in (Kind, Row)
}


class LibraryError(ValueError):
    """A row is wrong. The text names the row and the key."""


def read(table: object) -> tuple[dict[str, Fields], list[Row]]:
    """The fields of each kind, which `like` has yet to complete, and the rows about calls."""
    if not isinstance(table, dict) or table.keys() - {"kinds", "calls"}:
        raise LibraryError("a library is a table that holds only `kinds` and `calls`")
    kinds, calls = table.get("kinds", {}), table.get("calls", [])
    if not isinstance(kinds, dict):
        raise LibraryError('`kinds` must be tables, each headed like [kinds."shop.Till"]')
    if not isinstance(calls, list):
        raise LibraryError("`calls` must be a list of tables, each headed [[calls]]")
    return (
        {name: _fields(Kind, each, f"kind {name!r}") for name, each in kinds.items()},
        [_row(each, f"row {number} of `calls`") for number, each in enumerate(calls, 1)],
    )


def _row(table: object, where: str) -> Row:
    given = _fields(Row, table, where)
    if not given.get("names"):
        raise LibraryError(f'{where} needs `names`, such as ["shop.connect"]')
    for name in given["names"]:
        if "." not in name:
            raise LibraryError(f"{where}: write {name!r} in full, with its module")
    if given.get("wraps") and not (given.get("gives") or given.get("opens")):
        raise LibraryError(f"{where}: `wraps` needs `gives` or `opens`, the kind of the result")
    return Row(**given)


def _fields(cls: type, table: object, where: str) -> Fields:
    if not isinstance(table, dict):
        raise LibraryError(f"{where} must be a table, not {table!r}")
    schema, found = _SCHEMAS[cls], {}
    for key, value in table.items():
        if key not in schema:
            hint = "; put a dotted name in quotes" if isinstance(value, dict) else ""
            raise LibraryError(
                f"{where}: unknown key {key!r}{hint}; the keys are {', '.join(schema)}"
            )
        try:
            found[key] = _converted(value, schema[key])
        except TypeError as expected:
            raise LibraryError(f"{where}: `{key}` takes {expected}, not {value!r}") from None
    return found


def _converted(value: object, annotation: Any) -> object:
    """Raises a TypeError that says what was expected."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin in (frozenset, tuple):
        items = value.split() if isinstance(value, str) else value
        if not isinstance(items, list):
            raise TypeError("a list of names")
        names = (str(each) if type(each) is int else each for each in items)
        return origin(_converted(each, inner[0]) for each in names)
    if origin is Mapping:
        if not isinstance(value, dict):
            raise TypeError("a table")
        # One key may list several methods.
        pairs = ((keys.split(), _converted(each, inner[1])) for keys, each in value.items())
        return {key: each for keys, each in pairs for key in keys}
    if origin is Literal:
        if value not in inner:
            raise TypeError(f"one of {', '.join(map(repr, inner))}")
    elif inner:  # optional
        return _converted(value, inner[0])
    elif not isinstance(value, annotation):
        raise TypeError("true or false" if annotation is bool else "text")
    return value
