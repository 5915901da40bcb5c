"""The variables of one function, with an undo log: a branch costs what it changes, and no more."""

from collections import Counter

from scopeguard._compiler.checks.borrows.loans import Resource, Value, join

Changes = dict[str, Value]


class Variables:
    def __init__(self) -> None:
        self.values: dict[str, Value] = {}  # only those that hold a loan
        self.writes = 0
        # For a resource that awaits its block: each variable that has ever needed it.
        self.holders: dict[Resource, dict[str, None]] = {}
        self._log: list[tuple[str, Value]] = []

    def get(self, name: str) -> Value:
        return self.values.get(name, ())

    def set(self, name: str, value: Value) -> None:
        old = self.values.get(name, ())
        if value != old:
            self.writes += 1
            self._log.append((name, old))
            self._put(name, value)
            for loan in value:
                if loan.resource.awaits_block:
                    self.holders.setdefault(loan.resource, {})[name] = None

    def mark(self) -> int:
        return len(self._log)

    def changes_since(self, mark: int) -> Changes:
        return {name: self.get(name) for name, _ in self._log[mark:]}

    def rewind(self, mark: int) -> Changes:
        """Undo everything since the mark, and return it."""
        changes = self.changes_since(mark)
        while len(self._log) > mark:
            self._put(*self._log.pop())
        return changes

    def merge(self, paths: list[Changes]) -> None:
        """Become the state after any one of these paths, which all start from the present one."""
        merged: Changes = {}
        for changes in paths:
            for name, value in changes.items():
                merged[name] = join(merged.get(name, ()), value)
        if merged:
            changed_in = Counter(name for changes in paths for name in changes)
            for name, value in merged.items():
                everywhere = changed_in[name] == len(paths)
                self.set(name, value if everywhere else join(self.get(name), value))

    def _put(self, name: str, value: Value) -> None:
        if value:
            self.values[name] = value
        else:
            del self.values[name]
