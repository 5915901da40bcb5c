"""Tells the files that `rewrite --output` wrote in a folder from those that would be lost."""

import hashlib
import json
import os
from pathlib import Path

from scopeguard._cli.first_release import is_rewrite_of
from scopeguard._cli.writing import write_atomically

RECORD_NAME = ".scopeguard-output"


class OutputRecord:
    """A hidden JSON file that gives, for each path, the SHA-256 digests that it may have.

    It is saved before the files, with the old digest and the new, so a run may stop anywhere.
    """

    def __init__(self, output: Path) -> None:
        """Raises `OSError`, or `ValueError` for a file that is no record."""
        self._output = output
        self.file = output / RECORD_NAME
        if self.file.is_symlink():
            raise ValueError("it is a link to another file")
        self._digests = json.loads(self.file.read_bytes()) if os.path.exists(self.file) else {}
        is_table = isinstance(self._digests, dict)
        if not (is_table and all(isinstance(each, list) for each in self._digests.values())):
            raise ValueError("expected a list of digests for each path")

    def claim(self, target: Path, origin: Path, rewritten: bytes | None) -> str | None:
        """Enter a file that is about to be written, or say why it must not be."""
        name = target.relative_to(self._output).as_posix()
        copied = _digest(origin)
        new = copied if rewritten is None else hashlib.sha256(rewritten).hexdigest()
        old = _digest(target) if os.path.isfile(target) else None
        if os.path.lexists(target) and old != new:
            if old is None or target.is_symlink():
                return "a folder, link or other file that scopeguard did not write"
            if name not in self._digests:
                if old != copied and not is_rewrite_of(target, origin):
                    return "a file that scopeguard has no record of writing"
            # Building a wheel from the copy writes its egg-info anew.
            elif old not in (copied, *self._digests[name]) and target.parent.suffix != ".egg-info":
                return "a file that was changed after scopeguard wrote it"
        self._digests[name] = sorted({new, old or new})
        return None

    def save(self) -> None:
        text = json.dumps(self._digests, indent=1, sort_keys=True)
        write_atomically(self.file, f"{text}\n".encode(), like=None)


def _digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
