"""Checks the standard library, less its tests, and ten packages with theirs. Any finding fails.

Folders named on the command line are checked instead.
"""

import importlib.util
import sys
import sysconfig
from pathlib import Path

from scopeguard._compiler import excerpt
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import Settings

PACKAGES = "Cython coverage dask hypothesis joblib libcst mypy networkx numpy setuptools"
SETTINGS = Settings(ignore=("SG5",))  # leaks are real, and have evidence of their own
NOT_THE_LIBRARY = {"test", "tests", "idle_test", "site-packages"}


def code_bases():
    """The name and the files of each."""
    if sys.argv[1:]:
        folders = map(Path, sys.argv[1:])
    else:
        library = Path(sysconfig.get_path("stdlib"))
        files = sorted(library.rglob("*.py"))
        own = [
            file for file in files if NOT_THE_LIBRARY.isdisjoint(file.relative_to(library).parts)
        ]
        yield "standard library", own
        folders = (Path(importlib.util.find_spec(name).origin).parent for name in PACKAGES.split())
    for folder in folders:
        yield folder.name, sorted(folder.rglob("*.py"))


def rendered(session, file):
    try:
        source = Source.read(file)
        return [excerpt.render(each, str(file), source.text) for each in session.check(source)]
    except SourceError:
        return []  # a template, or a test's example of bad syntax


def main():
    total = 0
    print("| Code | Files | Lines | Findings |\n|---|--:|--:|--:|")
    for name, files in code_bases():
        session = Session(SETTINGS)
        findings = [each for file in files for each in rendered(session, file)]
        print(*findings, sep="\n", end="\n" * bool(findings), file=sys.stderr)
        lines = sum(file.read_bytes().count(b"\n") for file in files)
        print(f"| {name} | {len(files)} | {lines:,} | {len(findings)} |", flush=True)
        total += len(findings)
    return bool(total)


if __name__ == "__main__":
    sys.exit(main())
