"""A baseline: the findings that a project already had, so that only new ones are reported."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from scopeguard._cli.checking.findings import FileFinding
from scopeguard._cli.checking.identity import Identity, identities, relative_path
from scopeguard._cli.writing import write_atomically
from scopeguard._settings import Settings

_MARK, _VERSION = "scopeguard-baseline", 1


class BaselineError(Exception):
    """Its text is one line that names the file."""


class Sifted(NamedTuple):
    new: list[FileFinding]
    known: int
    gone: int  # entries of the checked files that no finding matches any more


class Baseline:
    def __init__(self, file: Path, settings: Settings) -> None:
        self.file = file
        folder = file.absolute().parent
        # Paths are stored from a folder that is the same wherever in the project `check` runs.
        self.root = settings.root or str(folder if Path.cwd().is_relative_to(folder) else ".")
        self.entries: list[Identity] = []

    def read(self) -> None:
        try:
            document = json.loads(self.file.read_bytes())
            if document[_MARK] != _VERSION:
                problem = f"its format is {document[_MARK]!r}, and this scopeguard reads {_VERSION}"
                raise BaselineError(f"{self.file}: {problem}")
            rows = document["findings"]
            self.entries = [Identity(*(str(row[key]) for key in Identity._fields)) for row in rows]
        except OSError as error:
            problem = f"cannot read: {error.strerror}; --write-baseline makes a baseline"
            raise BaselineError(f"{self.file}: {problem}") from None
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise BaselineError(f"{self.file}: not a scopeguard baseline: {cause}") from None

    def check_replaceable(self) -> None:
        """`--write-baseline app.py` is an easy slip. A baseline in a merge conflict is no loss."""
        try:
            held = self.file.read_bytes() if self.file.exists() else b""
        except OSError as error:
            raise BaselineError(f"{self.file}: cannot write: {error.strerror}") from None
        if held and (self.file.suffix == ".py" or f'"{_MARK}":'.encode() not in held):
            raise BaselineError(f"{self.file}: not written, because it exists and is no baseline")

    def write(self, findings: Sequence[FileFinding]) -> None:
        """Sorted, with a line an entry and no line numbers, so that it merges well."""
        entries = sorted(identities(findings, self.root))
        rows = ",".join(f"\n    {json.dumps(entry._asdict())}" for entry in entries)
        text = f'{{\n  "{_MARK}": {_VERSION},\n  "findings": [{rows}\n  ]\n}}\n'
        try:
            write_atomically(
                self.file, text.encode(), like=self.file if self.file.exists() else None
            )
        except OSError as error:
            raise BaselineError(f"{self.file}: cannot write: {error.strerror}") from None

    def sift(
        self, findings: Sequence[FileFinding], files: Sequence[Path], settings: Settings
    ) -> Sifted:
        """An entry excuses one finding: first in its own function, and failing that in its file."""
        checked = {relative_path(str(file), self.root) for file in files}
        spare = [
            entry.canonical()
            for entry in self.entries
            if entry.canonical().path in checked
            and settings.selects(entry.code, os.path.join(self.root, entry.path))
        ]
        new = {
            index: identity.canonical()
            for index, identity in enumerate(identities(findings, self.root))
        }
        spare = _cancel(new, spare, lambda identity: identity)
        spare = _cancel(new, spare, lambda identity: identity._replace(definition=""))
        return Sifted([findings[index] for index in new], len(findings) - len(new), len(spare))


def _cancel(
    new: dict[int, Identity], spare: list[Identity], key: Callable[[Identity], Identity]
) -> list[Identity]:
    """Removes from `new` each finding that a spare entry matches. Returns the entries left."""
    left = Counter(map(key, spare))
    for index, identity in list(new.items()):
        if left[key(identity)]:
            left[key(identity)] -= 1
            del new[index]
    return list(left.elements())
