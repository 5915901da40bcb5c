"""A piped diff is a patch that gives what `rewrite` gives."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scopeguard._cli.main import main
from tests.codemod.test_command import ESCAPES
from tests.codemod.test_files_as_saved import SOURCE, WAYS_TO_SAVE

TOOLS = (["git", "apply", "-p0"], ["patch", "-p0", "--binary"])
CP932 = (
    b"# coding: cp932\n# \x87\x90\nfrom scopeguard import scoped\nwith scoped(1, id): '\x87\x90'\n"
)

pytestmark = pytest.mark.skipif(
    not all(shutil.which(tool[0]) for tool in TOOLS), reason="needs git and patch"
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))


def printed(words, *, is_terminal=False):
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", newline="\r\n")
    stdout.isatty = lambda: is_terminal
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", stdout)
        assert main(words) == 0
    return stdout.buffer.getvalue()


def assert_applies(given, data, command=("rewrite", "--diff"), cwd="."):
    file = Path(given)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(data)
    patch = printed([*command, given])
    assert file.read_bytes() == data and main(["rewrite", given]) == 0
    rewritten = file.read_bytes()
    assert rewritten != data
    for tool in TOOLS:
        file.write_bytes(data)
        subprocess.run(tool, input=patch, cwd=cwd, check=True)
        assert file.read_bytes() == rewritten, tool


@pytest.mark.parametrize("command", [["rewrite", "--diff"], ["diff"]], ids=" ".join)
@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_however_the_file_was_saved(way, command):
    assert_applies("pkg/app.py", WAYS_TO_SAVE[way](SOURCE), command)


def test_bytes_that_do_not_survive_decoding():
    assert_applies("app.py", CP932)


@pytest.mark.parametrize("name", ["my app/a b.py", "größe.py", 'a"b\\c\td.py', " a.py", "./a.py"])
def test_whatever_its_name(name):
    assert_applies(name, CP932)


def test_an_absolute_path_and_a_symlink(tmp_path):
    assert_applies(str(tmp_path / "pkg/app.py"), CP932)
    os.symlink("pkg/app.py", "link.py")
    assert_applies("link.py", CP932)


def test_a_file_outside_the_working_directory_is_named_from_the_root(tmp_path, monkeypatch):
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    assert_applies("../app.py", CP932, cwd=tmp_path.anchor)


def test_a_file_that_rewrite_refuses_gets_its_error_and_no_patch():
    Path("app.py").write_text(ESCAPES)
    lines = printed(["diff", "app.py"]).splitlines()
    assert all(line.startswith(b"# ") for line in lines) and b"SG101" in lines[-1]


def test_a_terminal_gets_control_characters_spelled_out():
    Path("app.py").write_bytes(CP932 + b"# \x1b[2J\n")
    shown = printed(["rewrite", "--diff", "app.py"], is_terminal=True)
    assert b"# \\x1b[2J" in shown and b"\x1b" not in shown
