"""`check --fix` and `--diff` as commands. `tests/leaks` tests the fixes themselves."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.checker.test_command import ESCAPE
from tests.checker.test_saved_notebooks import notebook
from tests.modes import scopeguard, write_files

LEAK = "def read(path):\n    f = open(path)  # é\n    text = f.read()\n    return text\n"


def test_a_finding_says_that_it_has_a_fix(check):
    _, output, errors = check({"a.py": LEAK})
    [record] = json.loads(check({}, "--format", "json")[1])
    assert f"   fix: {record['fix']} (scopeguard check --fix)" in output
    assert errors == "1 warning in 1 file; 1 can be fixed with --fix\n"
    assert "(1 with a fix)" in check({}, "--statistics")[1]


def test_fix_reports_what_is_left_at_its_new_lines(check):
    status, output, errors = check({"a.py": LEAK + ESCAPE}, "--fix")
    assert (status, errors) == (1, "1 error in 1 file; fixed 1 finding in 1 file\n")
    fixed = Path("a.py").read_text()
    assert fixed.count("with open(path) as f:") == 2
    assert check({})[1] == check({}, "--fix")[1] == output
    assert Path("a.py").read_text() == fixed


@pytest.mark.slow
def test_diff_is_the_patch_that_fix_applies(tmp_path):
    saved = f"# coding: latin-1\n{LEAK}".replace("\n", "\r\n").encode("latin-1")
    file = tmp_path / "a b.py"
    file.write_bytes(saved)
    write_files(tmp_path, {"clean.py": ""})
    preview = scopeguard("check", "--diff", cwd=tmp_path, text=False)
    assert (preview.returncode, file.read_bytes()) == (1, saved)
    subprocess.run(["git", "apply", "-p0"], input=preview.stdout, cwd=tmp_path, check=True)
    patched = file.read_bytes()
    file.write_bytes(saved)
    assert scopeguard("check", "--fix", "--strict", "--jobs", 2, cwd=tmp_path).returncode == 0
    assert file.read_bytes() == patched != saved
    assert scopeguard("check", "--diff", cwd=tmp_path).returncode == 0


def test_a_read_only_file_is_left_and_the_rest_are_fixed(check):
    check({"a.py": LEAK, "b.py": LEAK})
    Path("a.py").chmod(0o444)
    status, output, errors = check({}, "--fix")
    assert status == 2 and "a.py: read-only" in errors and output.startswith("a.py:2:")
    assert Path("a.py").read_text() == LEAK != Path("b.py").read_text()


def test_ignored_findings_and_notebooks_are_not_fixed(check):
    check({"a.py": LEAK}, "--fix", "--ignore", "SG5")
    assert Path("a.py").read_text() == LEAK
    output = check({"n.ipynb": notebook(LEAK)}, "--fix", "n.ipynb")[1]
    assert "SG5" in output and "fix:" not in output
    assert Path("n.ipynb").read_text() == notebook(LEAK)
