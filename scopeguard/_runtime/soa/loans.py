"""Many readers or one writer: who has borrowed what, and until when."""

import _thread
from sys import _getframe
from types import CodeType
from typing import Any
from weakref import WeakValueDictionary, ref

import numpy as np
from numpy.typing import NDArray

from scopeguard._errors import BorrowError
from scopeguard._runtime.interactive import forget_displayed, name_of_line
from scopeguard._runtime.soa.columns import LoanState

_lending = _thread.RLock()  # re-entrant, since a finaliser may take a view


class ViewLoan(LoanState):
    """One view's right of access. It ends with `end()`, with its parent, or when it is freed."""

    __slots__ = ("__weakref__", "_children", "_ledger", "_parent", "memory", "taken", "writable")
    taken: tuple[CodeType, int] | None  # the caller's code and instruction; a slice has none

    def __init__(
        self,
        writable: bool,
        *,
        parent: "ViewLoan | None" = None,
        ledger: "LoanBook | None" = None,
        memory: NDArray[Any] | None = None,
    ) -> None:
        self.live = True
        self.writable = writable
        self.memory = memory
        self._parent = parent  # a slice keeps the borrow that it was cut from
        self._ledger = ledger
        self._children: _Loans | None = None

    def sublet(self) -> "ViewLoan":
        child = ViewLoan(self.writable, parent=self)
        with _lending:
            if self._children is None:
                self._children = _Loans()
            self._children.add(child)
            child.live = self.live
        return child

    def end(self) -> None:
        with _lending:
            ending = [self]
            for loan in ending:
                loan.live = False
                if loan._children is not None:
                    ending += loan._children.live()
            self.memory = self._ledger = None

    def check(self) -> None:
        if not self.live:
            raise BorrowError("this view has ended; take another with read() or write()")

    def check_store(self) -> None:
        self.check()
        if not self.writable:
            raise BorrowError("cannot store through a read view; take a view with write()")

    def overlaps(self, memory: NDArray[Any] | None) -> bool:
        if memory is None or self.memory is None or memory is self.memory:
            return True
        return np.shares_memory(memory, self.memory)


class Borrower:
    """A view or a row: what keeps a loan from being freed."""

    __slots__ = ()
    _loan: ViewLoan


class _Loans:
    """A weak set that can be read while other threads, or the collector, free its members."""

    __slots__ = ("_references",)

    def __init__(self) -> None:
        self._references: set[ref[ViewLoan]] = set()

    def add(self, loan: ViewLoan) -> None:
        self._references.add(ref(loan, self._references.discard))

    def live(self) -> list[ViewLoan]:
        loans = (reference() for reference in self._references.copy())
        return [loan for loan in loans if loan is not None and loan.live]

    def overlapping(self, memory: NDArray[Any] | None) -> list[ViewLoan]:
        return [loan for loan in self.live() if loan.overlaps(memory)] if self._references else []


class LoanBook:
    """The loans of one block of storage."""

    __slots__ = ("__weakref__", "_readers", "_writers")

    def __init__(self) -> None:
        self._readers = _Loans()
        self._writers = _Loans()

    def lend(self, writable: bool, title: str, memory: NDArray[Any] | None = None) -> ViewLoan:
        """A loan of `memory`, or of the whole block."""
        with _lending:
            if self._rivals(writable, memory):
                self._refuse_unless_only_displayed(writable, title, memory)
            loan = ViewLoan(writable, ledger=self, memory=memory)
            loan.taken = _caller()
            (self._writers if writable else self._readers).add(loan)
        return loan

    def _rivals(self, writable: bool, memory: NDArray[Any] | None) -> list[ViewLoan]:
        rivals = self._writers.overlapping(memory)
        return rivals + self._readers.overlapping(memory) if writable else rivals

    def _refuse_unless_only_displayed(
        self, writable: bool, title: str, memory: NDArray[Any] | None
    ) -> None:
        """A notebook keeps all that it has displayed, which would lock the storage for good."""
        rivals = self._rivals(writable, memory)
        forget_displayed(lambda value: _holds(value, rivals))
        rivals.clear()
        # Only words outlive this line: the error's traceback must not keep a loan alive.
        if rival := min(map(_described, self._rivals(writable, memory)), default=None):
            raise BorrowError(f"cannot {'write' if writable else 'read'} {title} while {rival}")


def _caller() -> tuple[CodeType, int] | None:
    """The nearest code outside this package. Its line number is costly, so that comes later."""
    frame = _getframe(2).f_back  # beyond `lend`, and the method that called it
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return (frame.f_code, frame.f_lasti) if frame else None


def _described(loan: ViewLoan) -> str:
    words = f"a {'write' if loan.writable else 'read'} view of it is live"
    if not loan.taken:
        return words
    code, instruction = loan.taken
    lines = (line for start, end, line in code.co_lines() if start <= instruction < end)
    place = name_of_line(code.co_filename, next(lines, None) or code.co_firstlineno)
    return f"{words}: that view was taken at {place}, and ends with its `with` block or close()"


def _holds(value: object, loans: list[ViewLoan], depth: int = 3) -> bool:
    """Whether `value` borrows under one of `loans`, itself or through built-in containers."""
    if issubclass(type(value), Borrower):
        loan: ViewLoan = value._loan  # type: ignore[attr-defined]
        while loan._parent is not None:
            loan = loan._parent
        return loan in loans
    if depth and isinstance(value, tuple | list | dict):
        items = value.values() if isinstance(value, dict) else value
        return any(_holds(item, loans, depth - 1) for item in items)
    return False


_ledgers: WeakValueDictionary[int, LoanBook] = WeakValueDictionary()


def lend_array(array: NDArray[Any], writable: bool) -> ViewLoan:
    """A loan of an existing array, which conflicts with those of every span that overlaps it."""
    if writable and not array.flags.writeable:
        raise BorrowError("cannot write this array: it is read-only")
    with _lending:
        ledger = _ledgers.setdefault(id(_memory_owner(array)), LoanBook())
    return ledger.lend(writable, "this array", array)


def _memory_owner(array: NDArray[Any]) -> object:
    owner: object = array
    while True:
        if isinstance(owner, np.ndarray) and owner.base is not None:
            owner = owner.base
        elif isinstance(owner, memoryview):
            owner = owner.obj
        else:
            return owner
