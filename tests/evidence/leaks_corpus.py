"""The packages that the leak checker is measured on: fetched by name, unpacked, never installed."""

import os
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from scopeguard._compiler.checks.leaks import leak_diagnostics
from scopeguard._compiler.checks.leaks.doubts import DOUBTFUL
from scopeguard._compiler.collector import collector_held_back
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import SourceError
from scopeguard._settings import Settings

DATA = Path(__file__).with_name("leaks_data")
CACHE = Path(os.environ.get("LEAKS_CACHE") or Path(tempfile.gettempdir(), "scopeguard-leaks"))
# Tests and copies of other projects are not what a package ships as its own.
LEFT_OUT = {"test", "tests", "testing", "_vendor", "vendor", "vendored", "_vendored", "third_party"}


class Package(NamedTuple):
    name: str
    version: str

    def __str__(self):
        return f"{self.name}=={self.version}"

    @property
    def folder(self):
        return CACHE / "corpus" / f"{self.name}-{self.version}"

    def unpacked(self):
        """The folder that holds the Python files of its wheel."""
        if not self.folder.exists():
            with wheel_of(str(self)) as wheel:
                wheel.extractall(self.folder, sources_in(wheel))
        return self.folder

    def files(self):
        folder = self.unpacked()
        every = sorted(folder.rglob("*.py"))
        return [file for file in every if LEFT_OUT.isdisjoint(file.relative_to(folder).parts)]


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


@contextmanager
def wheel_of(requirement):
    with tempfile.TemporaryDirectory() as scratch:
        pip("download", "--no-deps", "--only-binary=:all:", "--dest", scratch, requirement)
        with zipfile.ZipFile(next(Path(scratch).iterdir())) as wheel:
            yield wheel


def sources_in(wheel):
    return [each for each in wheel.infolist() if each.filename.endswith(".py")]


def packages(part):
    return pinned(tomllib.loads((DATA / "corpus.toml").read_text(encoding="utf-8"))[part])


def pinned(names):
    return [Package(*each.split("==")) for each in names.split()]


def leaks_in(folder, files, *, doubtful=False):
    """Each file that has a leak, with the diagnostic. `doubtful` adds those that are on request."""
    session = Session(Settings(), [str(folder)])
    with collector_held_back():
        for file in files:
            try:
                with session.module(file) as module:
                    found = leak_diagnostics(module)
            except SourceError:
                continue  # a template, or code for another Python
            yield from ((file, each) for each in found if doubtful or each.code != DOUBTFUL)
