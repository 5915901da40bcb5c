import os
import subprocess
from pathlib import Path

import pytest

from scopeguard._cli.main import main
from tests.modes import scopeguard, write_files

GOOD = (
    "from scopeguard import scoped\ndef f(p):\n    with scoped(open(p)) as f:\n        f.read()\n"
)
ESCAPES = GOOD.replace("f.read()", "return f")
LOOP = "def f(xs):\n    for x in xs:\n        xs.remove(x)\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"pkg/__init__.py": "", "pkg/good.py": GOOD, "pkg/data.txt": "data"})
    return tmp_path


def is_rewritten(name):
    return "rt as _sg" in Path(name).read_text()


def test_check_names_the_files_and_writes_nothing(capsys):
    assert main(["rewrite", "--check", "."]) == 1
    assert capsys.readouterr().out == "would rewrite pkg/good.py\n"
    assert not is_rewritten("pkg/good.py")


def test_an_unchanged_file_is_not_touched():
    before = os.stat("pkg/__init__.py")
    assert main(["rewrite", "."]) == 0
    assert os.stat("pkg/__init__.py").st_ino == before.st_ino


def test_git_applies_the_diff(capsys):
    Path("pkg/good.py").write_text(GOOD.rstrip())
    assert main(["rewrite", "pkg", "--output", "out"]) == 0
    assert main(["rewrite", "--diff", "pkg"]) == 0
    assert not is_rewritten("pkg/good.py")
    subprocess.run(["git", "apply", "-p0"], input=capsys.readouterr().out, text=True, check=True)
    assert Path("pkg/good.py").read_text() == Path("out/pkg/good.py").read_text()


def test_the_diff_spells_out_control_characters(capsys):
    Path("pkg/good.py").write_text(GOOD + "# \x1b[2J\n")
    main(["rewrite", "--diff", "pkg"])
    assert "# \\x1b[2J" in capsys.readouterr().out


def test_a_pipe(project):
    result = scopeguard("rewrite", "-", input=GOOD, cwd=project)
    main(["rewrite", "pkg"])
    assert result.stdout == Path("pkg/good.py").read_text() != GOOD
    refused = scopeguard("rewrite", "-", input=ESCAPES, cwd=project)
    assert (refused.returncode, refused.stdout) == (1, "")


@pytest.mark.parametrize("path", ["pkg", "."])
def test_output_is_a_whole_copy_also_inside_the_tree(path):
    for _ in range(2):
        assert main(["rewrite", path, "--output", "out"]) == 0
    copied = sorted(file.as_posix() for file in Path("out").rglob("*.*"))
    assert copied == ["out/pkg/__init__.py", "out/pkg/data.txt", "out/pkg/good.py"]
    assert is_rewritten("out/pkg/good.py") and not is_rewritten("pkg/good.py")


@pytest.mark.parametrize(
    "arguments", [["pkg", "--output", "."], ["good.py", "pkg/good.py", "--output", "out"]]
)
def test_output_never_overwrites_a_source_or_itself(arguments):
    Path("good.py").write_text(GOOD)
    assert main(["rewrite", *arguments]) == 2
    assert not is_rewritten("pkg/good.py") and not Path("out").exists()


def test_a_compile_error_is_reported_and_the_rest_is_rewritten(capsys):
    Path("pkg/escapes.py").write_text(ESCAPES)
    assert main(["rewrite", "pkg"]) == 1
    assert "pkg/escapes.py:4:16: SG1" in capsys.readouterr().err
    assert Path("pkg/escapes.py").read_text() == ESCAPES
    assert is_rewritten("pkg/good.py")


def test_a_syntax_error_changes_no_file_unless_told_to_keep_going():
    Path("pkg/old.py").write_text("print 'hello'\n")
    assert main(["rewrite", "pkg"]) == 2
    assert not is_rewritten("pkg/good.py")
    assert main(["rewrite", "pkg", "--keep-going"]) == 2
    assert is_rewritten("pkg/good.py")


def test_environments_and_excluded_files_are_skipped(project):
    skipped = ["env/lib/a.py", ".tox/a.py", "pkg/made/a.py", "pkg/api_pb2.py"]
    settings = '[tool.scopeguard]\nexclude = ["pkg/made/", "*_pb2.py"]\n'
    files = {"env/pyvenv.cfg": "", "pyproject.toml": settings, **dict.fromkeys(skipped, GOOD)}
    write_files(project, files)
    assert main(["rewrite", ".", "pkg/api_pb2.py"]) == 0
    assert is_rewritten("pkg/good.py") and not any(map(is_rewritten, skipped))


def test_guard_watches_only_the_package_named(project):
    write_files(project, {"pkg/loop.py": LOOP, "pkg2.py": LOOP, "src/space/loop.py": LOOP})
    assert main(["rewrite", ".", "--guard", "pkg", "--guard", "space"]) == 0
    assert is_rewritten("pkg/loop.py") and is_rewritten("src/space/loop.py")
    assert not is_rewritten("pkg2.py")


def test_a_large_tree_shows_progress(project, capsys):
    write_files(project, {f"m{number}.py": "" for number in range(198)})
    assert main(["rewrite", "."]) == 0
    assert "100/200 files" in capsys.readouterr().err
