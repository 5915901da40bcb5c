"""The folder through which child processes hand their findings to the first process.

A child may be killed at any moment, as a pool's workers are, so it writes at every hit. It keeps
one file for each finding: the count in eight bytes, and then the finding, marshalled.
"""

import marshal
import os
from _thread import RLock
from collections.abc import Iterator

from scopeguard._runtime.watching.ledger import LoopFinding

_COUNT_SIZE = 8


class SpoolWriter:
    def __init__(self, folder: str) -> None:
        self._stem = os.path.join(folder, os.urandom(8).hex())
        self._entries: dict[LoopFinding, tuple[str, bytes]] = {}
        self._lock = RLock()

    def write(self, finding: LoopFinding) -> None:
        with self._lock:
            if finding not in self._entries:
                path = f"{self._stem}-{len(self._entries)}"
                self._entries[finding] = path, marshal.dumps(finding.to_json())
            path, fields = self._entries[finding]
            # Never truncated, so that a reader sees the old count or the new.
            flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
            with open(os.open(path, flags, 0o600), "wb") as file:
                file.write(finding.count.to_bytes(_COUNT_SIZE) + fields)


class SpoolReader:
    def __init__(self) -> None:
        import tempfile

        self.folder = tempfile.mkdtemp(prefix="scopeguard-")
        self._counts: dict[str, int] = {}

    def news(self) -> Iterator[LoopFinding]:
        """The hits since the last call. Raises `OSError` if the folder has gone."""
        for name in sorted(os.listdir(self.folder)):
            with open(os.path.join(self.folder, name), "rb") as file:
                data = file.read()
            count = int.from_bytes(data[:_COUNT_SIZE])
            if (hits := count - self._counts.get(name, 0)) > 0:
                try:
                    finding = LoopFinding.from_json(marshal.loads(data[_COUNT_SIZE:]))
                except EOFError:  # it is being written
                    continue
                finding.count, self._counts[name] = hits, count
                yield finding

    def remove(self) -> None:
        import shutil

        shutil.rmtree(self.folder, ignore_errors=True)
