"""What watched loops have found in this process: each distinct pair of loop and change, counted.

Front ends choose the mode here and read the findings from here. The ledger keeps no container,
frame or exception, so its size depends only on the number of distinct pairs.
"""

from scopeguard._errors import LockError
from scopeguard._runtime.interactive import name_of_line
from scopeguard._runtime.mutex import after_fork, new_mutex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Line = tuple[str, int]  # a path and a line number

_PAIR = "_scopeguard_pair"  # the attribute of a LockError that leads back to its finding


class LoopFinding:
    """A loop, and a change that harmed it."""

    advice = "Loop over a copy, or make the change after the loop"

    def __init__(
        self, loop: "Line", change: "Line | None", is_indirect: bool, container: str, harm: str
    ) -> None:
        self.loop = loop
        self.change = change
        self.is_indirect = is_indirect  # `change` is a call, and other code made the change
        self.container = container  # the name of its type
        self.harm = harm
        self.count = 1
        self.test: str | None = None  # the first that hit it

    @property
    def message(self) -> str:
        return self.describe("")

    def describe(self, complaint: str) -> str:
        """The message. It opens with any `complaint` of CPython's, since programs match on that."""
        headline = complaint or f"{self.container} changed during iteration"
        change = "a change made indirectly or elsewhere"
        if self.change is not None:
            line = name_of_line(*self.change)
            change = (
                f"{change}, during the call at {line}"
                if self.is_indirect
                else f"the change at {line}"
            )
        return (
            f"{headline}: the loop at {name_of_line(*self.loop)} would {self.harm} after {change}"
        )

    def to_json(self) -> "dict[str, Any]":
        return {
            "loop": _line_to_json(self.loop),
            "change": self.change and _line_to_json(self.change),
            "indirect": self.is_indirect,
            "container": self.container,
            "harm": self.harm,
            "count": self.count,
            "test": self.test,
            "message": self.message,
        }

    @classmethod
    def from_json(cls, fields: "dict[str, Any]") -> "LoopFinding":
        loop = _line_from_json(fields["loop"])
        change = fields["change"] and _line_from_json(fields["change"])
        finding = cls(loop, change, fields["indirect"], fields["container"], fields["harm"])
        finding.count, finding.test = fields["count"], fields["test"]
        return finding


def _line_to_json(line: "Line") -> "dict[str, Any]":
    return {"path": line[0], "line": line[1]}


def _line_from_json(fields: "dict[str, Any]") -> "Line":
    return fields["path"], fields["line"]


class Ledger:
    def __init__(self) -> None:
        self.raises = True  # False in report mode, where a harmed loop goes on as if unwatched
        self.listeners: list[Callable[[LoopFinding], object]] = []  # each hears of a pair once
        self.repeat_listeners: list[Callable[[LoopFinding], object]] = []  # of each later hit
        self._findings: dict[tuple[Line, Line | None], LoopFinding] = {}
        self._mutex = new_mutex()

    def findings(self) -> list[LoopFinding]:
        """In order of first hit. In the raising mode, those whose errors nobody has excused."""
        return [finding for finding in self._findings.copy().values() if finding.count]

    def clear(self) -> None:
        self._findings = {}

    def merge(self, finding: LoopFinding) -> bool:
        """Add a finding's hits to those of its pair, and say whether the pair is new."""
        known = self._findings.setdefault((finding.loop, finding.change), finding)
        if known is finding:
            return True
        with self._mutex:
            known.count += finding.count
            known.test = known.test or finding.test
        return False

    def record(self, finding: LoopFinding, complaint: str) -> LockError | None:
        """Count one hit. In the raising mode, return the error that the loop must raise."""
        listeners = self.listeners if self.merge(finding) else self.repeat_listeners
        known = self._findings.get((finding.loop, finding.change), finding)
        for listener in listeners.copy():
            try:  # noqa: SIM105
                listener(known)
            except Exception:  # a broken log handler must not change what the program does
                pass
        if not self.raises:
            return None
        error = LockError(f"{finding.describe(complaint)}. {finding.advice}")
        setattr(error, _PAIR, (finding.loop, finding.change))
        return error

    def excuse(self, error: BaseException) -> None:
        """This exception was not swallowed, so neither was any LockError that led to it."""
        chain, seen = [error], {id(error)}
        for each in chain:
            finding = self._findings.get(vars(each).pop(_PAIR, None))
            if finding is not None:
                with self._mutex:
                    finding.count = max(finding.count - 1, 0)
            members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
            for earlier in (each.__cause__, each.__context__, *members):
                if earlier is not None and id(earlier) not in seen:
                    seen.add(id(earlier))
                    chain.append(earlier)


ledger = Ledger()
after_fork(ledger.clear)  # the parent reports its own
