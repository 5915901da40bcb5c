import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from scopeguard._cli.main import main
from scopeguard._compiler.session import Session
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


def test_a_pipe(project):
    result = scopeguard("rewrite", "-", input=GOOD, cwd=project)
    main(["rewrite", "pkg"])
    assert result.stdout == Path("pkg/good.py").read_text() != GOOD
    refused = scopeguard("rewrite", "-", input=ESCAPES, cwd=project)
    assert (refused.returncode, refused.stdout) == (1, "")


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


def test_a_project_inside_keeps_what_it_excludes(project):
    settings = '[tool.scopeguard]\nexclude = ["vendor"]\n'
    files = {"app/pyproject.toml": settings, "app/vendor/a.py": GOOD, "app/b.py": GOOD}
    write_files(project, {**files, "pkg/pyproject.toml": "[tool.scopeguard"})
    assert main(["rewrite", "app", "--output", "out"]) == 0
    assert is_rewritten("out/b.py") and not is_rewritten("out/vendor/a.py")
    assert main(["rewrite", ".", "app/vendor/a.py"]) == 0
    assert is_rewritten("app/b.py") and not is_rewritten("app/vendor/a.py")
    assert is_rewritten("pkg/good.py")


def test_guard_watches_only_the_package_named(project):
    write_files(project, {"pkg/loop.py": LOOP, "pkg2.py": LOOP, "src/space/loop.py": LOOP})
    assert main(["rewrite", ".", "--guard", "pkg", "--guard", "space"]) == 0
    assert is_rewritten("pkg/loop.py") and is_rewritten("src/space/loop.py")
    assert not is_rewritten("pkg2.py")


def test_a_large_tree_shows_progress(project, capsys):
    write_files(project, {f"m{number}.py": "" for number in range(198)})
    assert main(["rewrite", "."]) == 0
    assert "100/200 files" in capsys.readouterr().err


def test_a_misspelt_package_is_not_a_clean_run(capsys):
    assert main(["rewrite", ".", "--guard", "pgk"]) == 2
    assert "--guard pgk matches nothing" in capsys.readouterr().err
    assert not is_rewritten("pkg/good.py")


def test_a_package_that_is_only_not_among_the_files_is_no_mistake(project, capsys):
    write_files(project, {"src/shop/loop.py": LOOP})
    assert main(["rewrite", "pkg", "--guard", "shop"]) == 0
    assert "matches nothing" not in capsys.readouterr().err


def test_main_names_the_files_on_the_command_line(project):
    write_files(project, {"my-tool.py": LOOP, "pkg/loop.py": LOOP})
    assert main(["rewrite", "my-tool.py", "pkg", "--guard", "__main__"]) == 0
    assert is_rewritten("my-tool.py") and not is_rewritten("pkg/loop.py")


def test_guard_applies_to_a_pipe(monkeypatch, capsys):
    Path("piped").write_text(LOOP)
    with open("piped") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert main(["rewrite", "--guard", "pkg", "-"]) == 0
    assert "rt as _sg" in capsys.readouterr().out


def test_a_named_pipe_in_the_tree_is_passed_over():
    os.mkfifo("pkg/pipe.py")
    assert main(["rewrite", "."]) == 0
    assert is_rewritten("pkg/good.py")


@pytest.mark.parametrize("failure", [MemoryError, RecursionError])
def test_running_out_of_room_is_no_clean_check(failure, monkeypatch, capsys):
    def fail(*arguments, **options):
        raise failure

    monkeypatch.setattr(Session, "translate", fail)
    assert main(["rewrite", "--check", "pkg/good.py"]) == 2
    assert "pkg/good.py: the compiler ran out of memory or stack" in capsys.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_it_between_two_files(number, project, monkeypatch, capsys, request):
    write_files(project, {"pkg/later.py": GOOD})
    monkeypatch.setattr(os, "fsync", lambda descriptor: signal.raise_signal(number))
    before = signal.signal(number, signal.SIG_DFL)  # the suite may run under nohup
    request.addfinalizer(lambda: signal.signal(number, before))
    assert main(["rewrite", "pkg"]) == 128 + number
    assert capsys.readouterr().err == "scopeguard: stopped after rewriting 1 file\n"
    assert is_rewritten("pkg/good.py") and not is_rewritten("pkg/later.py")
    assert sorted(os.listdir("pkg")) == ["__init__.py", "data.txt", "good.py", "later.py"]
    assert signal.getsignal(number) == signal.SIG_DFL


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize(
    "words", ["--version", pytest.param("rewrite --diff pkg", marks=pytest.mark.slow)]
)
def test_a_full_or_closed_output_gets_one_line(words, redirection):
    command = f"'{sys.executable}' -m scopeguard {words} {redirection}"
    result = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and line.startswith("scopeguard: cannot write the output: ")
