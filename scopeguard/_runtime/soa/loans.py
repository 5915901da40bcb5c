"""Many readers or one writer: who has borrowed what, and until when."""

import _thread
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scopeguard._errors import BorrowError
from scopeguard._runtime.soa.columns import Liveness

_lending = _thread.RLock()  # re-entrant, since a finaliser may take a view


class Loan(Liveness):
    """One view's right of access. It ends with `end()`, with its parent, or when it is freed."""

    __slots__ = ("__weakref__", "_children", "_ledger", "_parent", "memory", "writable")

    def __init__(
        self,
        writable: bool,
        *,
        parent: "Loan | None" = None,
        ledger: "Ledger | None" = None,
        memory: NDArray[Any] | None = None,
    ) -> None:
        self.live = True
        self.writable = writable
        self.memory = memory
        self._parent = parent  # a slice keeps the borrow that it was cut from
        self._ledger = ledger
        self._children: _Loans | None = None

    def sublet(self) -> "Loan":
        child = Loan(self.writable, parent=self)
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


class _Loans:
    """A weak set that can be read while other threads, or the collector, free its members."""

    __slots__ = ("_references",)

    def __init__(self) -> None:
        self._references: set[weakref.ref[Loan]] = set()

    def add(self, loan: Loan) -> None:
        self._references.add(weakref.ref(loan, self._references.discard))

    def live(self) -> list[Loan]:
        loans = (reference() for reference in self._references.copy())
        return [loan for loan in loans if loan is not None and loan.live]

    def overlap(self, memory: NDArray[Any] | None) -> bool:
        return bool(self._references) and any(loan.overlaps(memory) for loan in self.live())


class Ledger:
    """The loans of one block of storage."""

    __slots__ = ("__weakref__", "_readers", "_writers")

    def __init__(self) -> None:
        self._readers = _Loans()
        self._writers = _Loans()

    def lend(self, writable: bool, title: str, memory: NDArray[Any] | None = None) -> Loan:
        """A loan of `memory`, or of the whole block."""
        with _lending:
            if rival := self._rival(writable, memory):
                wanted = "write" if writable else "read"
                raise BorrowError(f"cannot {wanted} {title} while a {rival} view of it is live")
            loan = Loan(writable, ledger=self, memory=memory)
            (self._writers if writable else self._readers).add(loan)
        return loan

    def _rival(self, writable: bool, memory: NDArray[Any] | None) -> str | None:
        if self._writers.overlap(memory):
            return "write"
        if writable and self._readers.overlap(memory):
            return "read"
        return None


_ledgers: weakref.WeakValueDictionary[int, Ledger] = weakref.WeakValueDictionary()


def lend_array(array: NDArray[Any], writable: bool) -> Loan:
    """A loan of an existing array, which conflicts with those of every span that overlaps it."""
    if writable and not array.flags.writeable:
        raise BorrowError("cannot write this array: it is read-only")
    with _lending:
        ledger = _ledgers.setdefault(id(_memory_owner(array)), Ledger())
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
