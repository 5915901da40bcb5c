"""What is known of other people's code. Whatever is missing is taken to be harmless.

`packages/` has one TOML file for each top-level package, which is read when a name in that
package is first asked about. `python.toml` has the kinds and methods that belong to none.
"""

import os
from dataclasses import replace
from functools import cache, cached_property

from scopeguard._compiler.library.reader import Fields, LibraryError, read
from scopeguard._compiler.library.rows import Kind, Role, Row, covers

__all__ = ["Kind", "Library", "LibraryError", "Role", "Row", "covers", "load", "packages"]

_FOLDER = os.path.join(os.path.dirname(__file__), "packages")
_NO_PACKAGE = "python"


class Library:
    def __init__(self, declared: object = None) -> None:
        """`declared` is a project's own table. Its rows come before ours, and its kinds win."""
        self._unread = set(packages())
        self._fields: dict[str, Fields] = {}
        self._kinds: dict[str, Kind] = {}
        self._rows: dict[str, tuple[Row, ...]] = {}
        kinds, rows = self._add({} if declared is None else declared)
        self._check(kinds, rows)
        self._declared = list(kinds)

    @cached_property
    def ending_methods(self) -> frozenset[str]:
        """Every name under which something is ended, so that most calls need no closer look."""
        return frozenset().union(*(self.kind(name).ends for name in ("anything", *self._declared)))

    def rows(self, name: str) -> tuple[Row, ...]:
        """The rows that list exactly this name, in the order of their file."""
        self._read_package_of(name)
        return self._rows.get(name, ())

    def has(self, name: str | None, role: Role) -> bool:
        """Whether a dotted name has a role, whatever its arguments."""
        return name is not None and any(role in row.roles for row in self.rows(name))

    def kind(self, name: str, *heirs: str) -> Kind:
        """`heirs` are the kinds that are being made `like` this one."""
        if name not in self._kinds:
            self._read_package_of(name)
            if name in heirs:
                raise LibraryError(f"kind {name!r} is `like` itself")
            if name not in self._fields:
                raise LibraryError(f"there is no kind {name!r}")
            given = self._fields[name]
            base = self.kind(given["like"], name, *heirs) if given.get("like") else Kind(name)
            self._kinds[name] = replace(base, name=name, **given)
        return self._kinds[name]

    def lineage(self, kind: Kind) -> list[str]:
        """The names under which the methods of a kind may be listed, its own first."""
        return [kind.name, *(self.lineage(self.kind(kind.like)) if kind.like else ())]

    def everything_in(self, package: str) -> tuple[list[Kind], list[Row]]:
        """One of our files, with every kind that it names looked up."""
        kinds, rows = read(_table(package))
        self._check(kinds, rows)
        return list(map(self.kind, kinds)), rows

    def _read_package_of(self, name: str) -> None:
        package, dot, _ = name.partition(".")
        package = package if package and dot else _NO_PACKAGE
        if package in self._unread:
            self._add(_table(package))
            self._unread.discard(package)

    def _add(self, table: object) -> tuple[dict[str, Fields], list[Row]]:
        kinds, rows = read(table)
        self._fields = kinds | self._fields
        for row in rows:
            for name in row.names:
                self._rows[name] = (*self._rows.get(name, ()), row)
        return kinds, rows

    def _check(self, kinds: dict[str, Fields], rows: list[Row]) -> None:
        single = [name for row in rows for name in (row.opens, *row.opens_each)]
        given = [row.gives for row in rows]
        for kind in map(self.kind, kinds):
            single.append(kind.enters)
            given += (*kind.gives.values(), *kind.attributes.values())
        for name in filter(None, (*single, *(each.strip("[]") for each in given))):
            self.kind(name)


@cache
def load() -> Library:
    """Our own rows, which every project that declares none shares."""
    return Library()


@cache
def packages() -> frozenset[str]:
    return frozenset(name.removesuffix(".toml") for name in os.listdir(_FOLDER))


def _table(package: str) -> object:
    import tomllib  # a module that asks about no library is spared this import

    with open(os.path.join(_FOLDER, f"{package}.toml"), "rb") as file:
        return tomllib.load(file)
