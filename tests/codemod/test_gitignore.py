"""Folders are walked as git would list them."""

import random
import shutil
import subprocess

import pytest

from scopeguard._cli.files import python_files
from scopeguard._settings import load_settings
from tests.modes import write_files


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, dict.fromkeys(["src/a.py", "src/made.py", "build/lib/a.py"], ""))
    write_files(tmp_path, {".gitignore": "/build/\nmade.py\n", "pyproject.toml": ""})
    return tmp_path


def found(*paths):
    return sorted(file.as_posix() for file in python_files(paths, load_settings(), pytest.fail))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (".", "src/a.py"),
        ("src", "src/a.py"),
        ("src/made.py", "src/made.py"),
        ("build", "build/lib/a.py"),
        ("build/lib", "build/lib/a.py"),
    ],
)
def test_what_is_named_is_taken_and_the_rest_is_as_git_says(path, expected):
    assert found(path) == [expected]


def test_the_setting_turns_it_off(project):
    write_files(project, {"pyproject.toml": "[tool.scopeguard]\nrespect-gitignore = false"})
    assert len(found(".")) == 3


def test_a_repository_inside_has_only_its_own_rules(project):
    write_files(project, {"src/.git/info/exclude": "a.py"})
    assert found(".") == found("src") == ["src/made.py"]


def test_the_file_as_people_save_it(project):
    (project / ".gitignore").write_bytes(
        b"\xef\xbb\xbfbuild\r\n# caf\xe9\r\n!\r\n[z-a]\na\\\nmade.py "
    )
    assert found(".") == ["src/a.py"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_random_rules_give_the_files_that_git_lists(project):
    folders = ["", "a/", "b/", "a/a/", "a/b/", "a/b/a/"]
    write_files(project, {f"{folder}{name}.py": "" for folder in folders for name in "xy"})
    patterns = ["a", "a/", "/a", "b/", "a/b", "a/*", "x.py", "/y.py", "*.py", "**/b/x.py", "a/**"]
    patterns += ["*", "*/"]
    subprocess.run(["git", "init", "-q"], check=True)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore", "*.py"]
    rng = random.Random(0)
    for _ in range(60):
        rules = {
            f"{folder}.gitignore": "\n".join(
                rng.choice(["", "!"]) + rng.choice(patterns) for _ in range(rng.randrange(4))
            )
            for folder in ("", "a/", "a/b/")
        }
        write_files(project, rules)
        assert found(".") == subprocess.check_output(command, text=True).split(), rules
