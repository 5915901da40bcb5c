"""Cells whose writes can be undone, for backtracking search.

`mark()` opens a level, and `undo_to` or `commit_to` closes it along with any opened since. Each
thread and task has its own levels; a task starts inside those of the code that created it.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from scopeguard._runtime.interactive import running_shell
from scopeguard._runtime.regions.generated import Region

__all__ = ["Cell", "Mark", "StaleMarkError", "commit_to", "mark", "scope", "undo_to"]

T = TypeVar("T")


class StaleMarkError(ValueError):
    """A mark was used after its level closed, or from where it cannot close that level."""


class Mark:
    """A level of the trail, made by `mark()`. It can be undone or committed once."""

    __slots__ = ("_fate", "_is_scope", "_outer", "_saved")

    def __init__(self, outer: Mark | None) -> None:
        self._outer = outer
        self._saved: dict[int, tuple[Cell[Any], object]] = {}  # by id: a subclass may not hash
        self._is_scope = False
        self._fate = ""  # "undone" or "committed", once closed

    @property
    def logged(self) -> int:
        """How many cells this level would restore."""
        return len(self._saved)

    def __repr__(self) -> str:
        return f"<trail mark: {self._fate or f'open, {self.logged} logged'}>"


_innermost: ContextVar[Mark | None] = ContextVar("scopeguard.trail", default=None)


def _current_level() -> Mark | None:
    level = _innermost.get()
    while level is not None and level._fate:  # a task can outlive the level that it began in
        level = level._outer
    return level


class Cell(Generic[T]):
    """Holds a value. Assigning `.value` can be undone; changing that object in place cannot."""

    __slots__ = ("__weakref__", "_value")

    def __init__(self, value: T) -> None:
        self._value = value

    @property
    def value(self) -> T:
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        level = _current_level()
        if level is not None and id(self) not in level._saved:
            level._saved[id(self)] = self, self._value
        self._value = value

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._value!r})"


def mark() -> Mark:
    """Open a level: from here on, each cell's first write saves the value that it replaces."""
    level = Mark(_current_level())
    _innermost.set(level)
    return level


def undo_to(mark: Mark) -> None:
    """Give every cell the value that it had at `mark`, and close that level."""
    for level in _levels_to_close(mark, "undo"):
        _undo(level)
    _innermost.set(mark._outer)


def commit_to(mark: Mark) -> None:
    """Keep the writes since `mark`, and close that level. An earlier mark can still undo them."""
    levels = _levels_to_close(mark, "commit")
    _innermost.set(mark._outer)
    heir = _current_level()
    for level in reversed(levels):  # outermost first, since the oldest value is the one to keep
        if heir is not None:
            for key, entry in level._saved.items():
                heir._saved.setdefault(key, entry)
        level._fate = "committed"
        level._saved.clear()


def scope() -> AbstractContextManager[None, None]:
    """A level and a region for a `with` block. Its writes are undone however the block ends."""
    return _LevelBlock()


class _LevelBlock:
    __slots__ = ("_level", "_region")

    def __init__(self) -> None:
        self._region = Region()

    def __enter__(self) -> None:
        self._region.__enter__()
        self._level = mark()
        self._level._is_scope = True

    def __exit__(self, *exc_info: object) -> None:
        try:
            levels = _levels_down_to(self._level)
            # There are none when generators have interleaved their scopes, or changed hands.
            for level in levels or [self._level]:
                _undo(level)
            if levels:
                _innermost.set(self._level._outer)
        finally:
            self._region.leave()  # last, so that arrays which only cells held are gone


def _undo(level: Mark) -> None:
    level._fate = "undone"
    for cell, value in level._saved.values():
        cell._value = value
    level._saved.clear()


def _levels_down_to(target: Mark) -> list[Mark]:
    """The levels from the innermost to `target`, or none if `target` is not among them."""
    levels = []
    level = _innermost.get()
    while level is not None:
        levels.append(level)
        if level is target:
            return levels
        level = level._outer
    return []


def _levels_to_close(mark: Mark, verb: str) -> list[Mark]:
    if not isinstance(mark, Mark):
        raise TypeError(f"{verb}_to() takes what mark() returned, not {type(mark).__name__}")
    if mark._fate:
        raise StaleMarkError(
            f"cannot {verb} to a stale mark: its level was already {mark._fate}, "
            "by itself or along with an earlier one; take a new mark() for each attempt"
        )
    levels = _levels_down_to(mark)
    if not levels:
        problem = f"cannot {verb} to a mark that another thread or task took"
        if running_shell():
            problem += (
                ". A cell that uses `await` runs as a task of its own, so its marks end with it: "
                "call mark() in a cell that does not await"
            )
        raise StaleMarkError(problem)
    for level in levels:
        if level._is_scope and not level._fate:
            raise StaleMarkError(
                f"cannot {verb} to a mark from before the enclosing `with trail.scope()`; "
                "leave the block first"
            )
    return levels
