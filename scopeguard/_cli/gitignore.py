"""Which files git would pass over, asked folder by folder as a walk goes down."""

import contextlib
import os
import re
from pathlib import Path
from typing import Any, NamedTuple


class _Rule(NamedTuple):
    pattern: Any  # pathspec's
    line: str
    prefix: str = ""  # the way from the folder that it was written for to the current one

    def matches(self, name: str) -> bool:
        """This entry itself. pathspec also counts a match of any folder above it; git does not."""
        if not self.line.endswith("/"):
            name = name.removesuffix("/")  # or `build/**` would match `build` too
        if "/" not in self.line.removesuffix("/"):
            return bool(self.pattern.match_file(name))
        if not self.pattern.match_file(self.prefix + name):
            return False
        return "**" in self.line or not self.pattern.match_file(self.prefix)


class GitIgnores(NamedTuple):
    """The rules that hold in one folder. The first that matches decides."""

    rules: tuple[_Rule, ...] = ()

    @classmethod
    def at(cls, folder: Path, project: str | None) -> "GitIgnores":
        """Reads from the top of the repository, or else from the project's folder.

        A folder that is ignored, and was asked for all the same, is free of the rules above it.
        """
        folder = Path(os.path.realpath(folder))
        way = [folder, *folder.parents]
        tops = [each for each in way if os.path.exists(each / ".git")]
        tops += [each for each in way if project and str(each) == os.path.realpath(project)]
        ignores = cls()
        for each in reversed(way[: way.index(tops[0]) + 1] if tops else [folder]):
            ignores = (cls() if ignores.covers(f"{each.name}/") else ignores).inside(each)
        return ignores

    def inside(self, folder: Path) -> "GitIgnores":
        """Those of a subfolder."""
        if os.path.exists(folder / ".git"):
            outer = _read(folder / ".git/info/exclude")
        else:
            outer = [_Rule(*rule[:2], f"{rule.prefix}{folder.name}/") for rule in self.rules]
        return GitIgnores((*_read(folder / ".gitignore"), *outer))

    def covers(self, name: str) -> bool:
        """The name of a folder ends in a slash."""
        return next((rule.pattern.include for rule in self.rules if rule.matches(name)), False)


def _read(file: Path) -> list[_Rule]:
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return []
    from pathspec import GitIgnoreSpec

    rules: list[_Rule] = []
    for line in file.read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n"):
        with contextlib.suppress(ValueError, re.error):  # git passes over a faulty line too
            patterns = GitIgnoreSpec.from_lines([line]).patterns
            rules += (_Rule(each, line.rstrip()) for each in patterns if each.include is not None)
    return rules[::-1]
