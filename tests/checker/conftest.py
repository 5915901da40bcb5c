import json

import pytest

from scopeguard._cli.main import main
from tests.modes import write_files


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Writes some files, and gives the exit status, the output and the errors."""
    monkeypatch.chdir(tmp_path)

    def run(files, *arguments):
        write_files(tmp_path, {"pyproject.toml": "", **files})
        return main(["check", *arguments]), *capsys.readouterr()

    return run


@pytest.fixture
def found(check):
    def run(files, *arguments):
        records = json.loads(check(files, "--format", "json", *arguments)[1])
        return [
            f"{each['path']}:{each['line']}:{each['column']} {each['code']}" for each in records
        ]

    return run
