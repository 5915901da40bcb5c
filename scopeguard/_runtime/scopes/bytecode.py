"""A function's bytecode with its exception handlers, in terms that hold on every CPython.

The runtime reads bytecode and not source, so that a program behaves the same without its files.
"""

from __future__ import annotations

import dis
import re
from itertools import pairwise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType

# What tells the handler of an `except` clause or a `with` from that of a `finally`.
_SELECTING = ("CHECK_EXC_MATCH", "CHECK_EG_MATCH", "WITH_EXCEPT_START")
_VARIANT = re.compile(r"_(FORWARD|BACKWARD|BORROW|NO_INTERRUPT)|(?<=_FAST)_CHECK")


def operation(instruction: dis.Instruction) -> str:
    """Its name, without the suffixes that differ between versions and change no meaning."""
    return _VARIANT.sub("", instruction.opname)


class Listing:
    """A *handler* is the offset where an `except`, a `finally` or a `with` takes an exception."""

    def __init__(self, code: CodeType) -> None:
        bytecode = dis.Bytecode(code)
        self.code = code
        self.at = {each.offset: each for each in bytecode}
        self.following = dict(pairwise(self.at))
        self.on_exception: dict[int, int] = {
            offset: entry.target
            for entry in bytecode.exception_entries  # type: ignore[attr-defined]
            for offset in range(entry.start, entry.end, 2)
        }
        # The code of each handler is itself protected, by a block that only tidies up.
        self._tidied_by = {
            self.on_exception[offset]: offset
            for offset, each in self.at.items()
            if each.opname == "PUSH_EXC_INFO" and offset in self.on_exception
        }

    def handlers_protecting(self, offset: int) -> Iterator[int]:
        """Those that an exception raised there would reach, innermost first."""
        return (each for each in self._unwinding(offset) if self.at[each].opname == "PUSH_EXC_INFO")

    def handlers_running(self, offset: int) -> Iterator[int]:
        """Those whose own code holds the instruction, innermost first."""
        protecting = set(self.handlers_protecting(offset))
        for target in self._unwinding(offset):
            if target in self._tidied_by and self._tidied_by[target] not in protecting:
                yield self._tidied_by[target]

    def code_of(self, handler: int) -> Iterator[dis.Instruction]:
        """The instructions of a handler, without those of the handlers inside it."""
        for offset, instruction in self.at.items():
            if offset > handler and next(self.handlers_running(offset), None) == handler:
                yield instruction

    def is_finally(self, handler: int) -> bool:
        is_bare_except = self.at[self.following[handler]].opname == "POP_TOP"
        return not is_bare_except and all(e.opname not in _SELECTING for e in self.code_of(handler))

    def copies_of(self, offset: int) -> set[int]:
        """CPython compiles a `finally` once for each way through it, and copies short blocks."""
        original = self.at[offset]
        return {
            each.offset
            for each in self.at.values()
            if (each.opcode, each.positions) == (original.opcode, original.positions)
        }

    def _unwinding(self, offset: int) -> Iterator[int]:
        while offset in self.on_exception:
            offset = self.on_exception[offset]
            yield offset
