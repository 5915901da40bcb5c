import sys
from typing import NamedTuple

import pytest

from scopeguard._cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory. Calling it writes a file there, with its line ends as given."""
    monkeypatch.chdir(tmp_path)

    def write(text, name="app.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


@pytest.fixture
def cli(project, capsys, monkeypatch):
    """Runs the command in this process: into a pipe, or on a colourless terminal of `columns`."""

    def run(*arguments, columns=None):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: columns is not None)
        monkeypatch.setenv("COLUMNS", str(columns or 200))
        monkeypatch.setenv("NO_COLOR", "1")
        monkeypatch.setenv("TERM", "xterm")
        return Outcome(main(arguments), *capsys.readouterr())

    return run
