"""Which exception propagates when a terminal fails while another is already on its way out.

A suppressed failure is kept in a note of the primary exception. It must not refer back to that
exception, or the pair and all their frames would wait for the cycle collector.
"""

from __future__ import annotations

from gc import is_tracked
from types import TracebackType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # An exception's __context__ and __traceback__ before a terminal ran.
    Snapshot = tuple[BaseException | None, TracebackType | None]

_RUNTIME = "scopeguard._runtime."


class _FailureNote(str):
    """The text that a traceback shows for a suppressed failure, and the failure itself."""

    failure: BaseException

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        # A failure that cannot be pickled must not stop the primary from leaving a worker process.
        return str, (str(self),)


def suppressed(error: BaseException) -> tuple[BaseException, ...]:
    """The other failures of the scopes that `error` left, in the order they happened."""
    if not isinstance(error, BaseException):
        raise TypeError(f"suppressed() takes an exception, not {type(error).__name__!r}")
    return tuple(note.failure for note in _notes(error) if isinstance(note, _FailureNote))


def snapshot(error: BaseException) -> Snapshot:
    """What a failing terminal may disturb. Take it before the terminal runs."""
    return error.__context__, error.__traceback__


def restore(error: BaseException, before: Snapshot) -> None:
    # object.__setattr__ gets past frozen exception classes.
    object.__setattr__(error, "__context__", before[0])
    object.__setattr__(error, "__traceback__", before[1])


def stays_primary(
    error: BaseException, before: Snapshot, failure: BaseException, by_manager: bool
) -> bool:
    """Decide between `error` and the `failure` of a terminal, and record the loser on the winner.

    `by_manager` says that the terminal was shown `error`, and so may have translated it.
    """
    if failure is error:
        return False
    if _is_orderly_exit(error) or (by_manager and _translates(failure, error)):
        _record(failure, error, suppressed(error))
        return False
    if not isinstance(failure, Exception | GeneratorExit):  # an interrupt, exit or cancellation
        _record(failure, error, (error, *suppressed(error)))
        return False
    restore(error, before)
    _detach(failure, error, by_manager)
    _locate(failure, before[1])
    _record(error, failure, (failure, *suppressed(failure)))
    return True


def _is_orderly_exit(error: BaseException) -> bool:
    """Whether nobody would ever look at `error`, so that a failure attached to it would be lost."""
    if isinstance(error, SystemExit):
        return error.code is None or (isinstance(error.code, int) and error.code == 0)
    return isinstance(error, GeneratorExit)


def _translates(failure: BaseException, error: BaseException) -> bool:
    """Whether a context manager raised `failure` on purpose, in place of `error`."""
    if isinstance(failure, AssertionError):
        return True
    if failure.__suppress_context__ and failure.__cause__ is None:
        # `from None` counts only when it hides `error`: os.environ["absent"] uses it too.
        hidden = failure.__context__
        if hidden is None or hidden is error:
            return True
    # Members are compared because `except*` and suppress() pass on part of a group.
    members = {id(member) for member in _reachable(error)}
    if any(id(other) in members for other in _reachable(failure, "__cause__")):
        return True
    return _was_decided(failure, members)


def _was_decided(failure: BaseException, members: set[int]) -> bool:
    """Whether `raise` statements of managers lead from one of `members` to `failure`."""
    try:
        from scopeguard._runtime.scopes.decisions import decided_to_raise

        for raised in _reachable(failure, "__context__"):
            handled = list(_reachable(raised.__context__)) if raised.__context__ is not None else []
            if not handled or not decided_to_raise(raised, handled):
                return False
            if any(id(part) in members for part in handled):
                return True
    except Exception:  # out of stack, or the interpreter is shutting down
        pass
    return False


def _reachable(
    start: BaseException, *links: str, avoiding: BaseException | None = None
) -> Iterator[BaseException]:
    """`start`, and what it leads to through group members and the attributes named in `links`."""
    seen = {id(avoiding), id(None)}
    pending = [start]
    while pending:
        current = pending.pop()
        if id(current) not in seen:
            seen.add(id(current))
            yield current
            pending += [getattr(current, link) for link in links]
            if isinstance(current, BaseExceptionGroup):
                pending += current.exceptions


def _detach(failure: BaseException, error: BaseException, by_manager: bool) -> None:
    """Remove every path from `failure` back to `error`."""
    for part in _reachable(failure, "__cause__", "__context__", avoiding=error):
        for link in ("__cause__", "__context__"):
            if getattr(part, link) is error:
                object.__setattr__(part, link, None)
        if by_manager:
            _clear_finished_frames(part.__traceback__)


def _clear_finished_frames(traceback: TracebackType | None) -> None:
    """Drop the locals of `__exit__` and its callees, which hold the exception they were given."""
    while traceback is not None:
        # A frame is tracked once it has finished. Clearing a suspended one closes its generator.
        if is_tracked(traceback.tb_frame):
            traceback.tb_frame.clear()
        traceback = traceback.tb_next


def _locate(failure: BaseException, body: TracebackType | None) -> None:
    """Start the failure's traceback at the scope, which is all the location a built-in has."""
    traceback = failure.__traceback__
    while traceback and str(traceback.tb_frame.f_globals.get("__name__")).startswith(_RUNTIME):
        traceback = traceback.tb_next
    if body is not None and (traceback is None or traceback.tb_frame is not body.tb_frame):
        frame = body.tb_frame
        traceback = TracebackType(traceback, frame, frame.f_lasti, frame.f_lineno or body.tb_lineno)
    object.__setattr__(failure, "__traceback__", traceback)


def _record(
    primary: BaseException, loser: BaseException, failures: tuple[BaseException, ...]
) -> None:
    """Add `failures`, which are `loser` or were suppressed by it, to the notes of `primary`."""
    known = {id(primary), *map(id, suppressed(primary))}
    shown = primary.__cause__ if primary.__suppress_context__ else primary.__context__
    notes = []
    for failure in failures:
        if id(failure) not in known:
            # The loser's own traceback has the notes for the rest; they need not appear twice.
            in_full = shown is not loser and (failure is loser or failures[0] is not loser)
            note = _FailureNote(_describe(failure, in_full))
            note.failure = failure
            notes.append(note)
    if notes:
        # Not add_note(), which a frozen class refuses and which would change a shared list.
        vars(primary)["__notes__"] = [*_notes(primary), *notes]


def _notes(error: BaseException) -> list[object]:
    notes = getattr(error, "__notes__", None)
    if notes is None:
        return []
    return list(notes) if isinstance(notes, list | tuple) else [notes]


def _describe(failure: BaseException, in_full: bool) -> str:
    brief = f"Suppressed while the scope ended: {type(failure).__name__}"
    if not in_full:
        return f"{brief}, shown above"
    try:
        from textwrap import indent
        from traceback import format_exception

        text = "".join(format_exception(failure)).rstrip("\n")
    except Exception:  # out of stack, or the interpreter is shutting down
        return brief
    return f"\nSuppressed while the scope ended:\n{indent(text, '  | ', lambda _: True)}"
