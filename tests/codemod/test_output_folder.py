"""`rewrite --output` makes a whole copy, and replaces only what it can make again."""

import os
from pathlib import Path

import pytest

from scopeguard._cli.main import main
from tests.modes import dedent, write_files

GOOD = dedent("""
    from scopeguard import scoped

    def size(path):
        with scoped(open(path)) as file:
            return len(file.read()) + 1
""")
# What release 0.1.0 made of it, with no record.
RELEASED = dedent("""
    from scopeguard import rt as _sg

    def size(path):
        _sg_file_error = None
        try:
            with _sg.manager(open(path)) as file:
                try:
                    return len(file.read()) + 1
                except BaseException:
                    _sg_file_error = _sg.BodyError()
                    raise
        except BaseException:
            _sg.raise_primary(_sg_file_error)
            raise
        finally:
            if _sg_file_error:
                _sg_file_error.release()
""")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"pkg/__init__.py": "", "pkg/good.py": GOOD, "pkg/data.txt": "data"})
    return tmp_path


def copy(*words):
    return main(["rewrite", *(words or ["pkg"]), "--output", "out"])


def contents(folder="."):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


@pytest.mark.parametrize("path", ["pkg", "."])
def test_the_copy_is_whole_and_follows_its_sources(project, path):
    os.mkdir("pkg/plugins")
    assert copy(path) == 0
    write_files(project, {"pkg/good.py": GOOD.replace("+ 1", "+ 2"), "pkg/data.txt": "new"})
    assert copy(path) == 0
    copied = contents("out")
    assert set(copied) == {".scopeguard-output", "pkg/__init__.py", "pkg/data.txt", "pkg/good.py"}
    assert "_sg" in copied["pkg/good.py"] and "+ 2" in copied["pkg/good.py"]
    assert copied["pkg/data.txt"] == "new" and os.path.isdir("out/pkg/plugins")
    assert "_sg" not in Path("pkg/good.py").read_text()


@pytest.mark.parametrize("keep_going", [[], ["--keep-going"]])
@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "pkg --output ."),
        ({"good.py": GOOD}, "good.py pkg/good.py --output out"),
        ({"shop/shop/a.py": GOOD, "shop/a.py": "PRECIOUS = 1"}, "shop --output ."),
        ({"a.py": GOOD, "tools/a.py": "PRECIOUS = 1"}, ". --output tools"),
        ({"a.py": GOOD, "tools/a.py": ""}, ". --output tools"),
        ({"out/pkg/data.txt": "precious"}, "pkg --output out"),
        ({"out/pkg/good.py/note": "precious"}, "pkg --output out"),
        ({"out/pkg": "a file"}, "pkg --output out"),
        ({"out/.scopeguard-output": "[1]"}, "pkg --output out"),
    ],
)
def test_nothing_is_written_where_a_file_would_be_lost(project, files, words, keep_going):
    write_files(project, files)
    before = contents()
    assert main(["rewrite", *words.split(), *keep_going]) == 2
    assert contents() == before


def test_a_symlink_in_the_output_is_not_written_through(project):
    write_files(project, {"twin.py": GOOD, "out/pkg/note": ""})
    os.symlink(project / "twin.py", "out/pkg/good.py")
    assert copy() == 2
    assert Path("twin.py").read_text() == GOOD


def test_nor_is_one_in_the_place_of_the_record(project):
    write_files(project, {"empty.json": "{}", "out/note": ""})
    os.symlink(project / "empty.json", "out/.scopeguard-output")
    assert copy() == 2
    assert Path("empty.json").read_text() == "{}"


def test_an_edit_of_the_copy_is_not_lost(capsys):
    assert copy() == 0
    Path("out/pkg/data.txt").write_text("edited")
    assert copy() == 2
    assert "changed after scopeguard wrote it" in capsys.readouterr().err
    assert Path("out/pkg/data.txt").read_text() == "edited"


def test_building_a_wheel_from_the_copy_does_not_stop_the_next_run(project):
    write_files(project, {"shop.egg-info/SOURCES.txt": "old"})
    assert copy(".") == 0
    Path("out/shop.egg-info/SOURCES.txt").write_text("written by the build")
    assert copy(".") == 0


def test_a_run_that_was_stopped_can_be_repeated(monkeypatch):
    def replace(draft, target, real=os.replace):
        if target.name == "good.py":
            raise KeyboardInterrupt
        real(draft, target)

    assert copy() == 0
    for number in "23":
        Path("pkg/good.py").write_text(GOOD.replace("1", number))
        Path("pkg/data.txt").write_text(number)
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", replace)
            assert copy() == 130
    assert copy() == 0
    assert "+ 3" in Path("out/pkg/good.py").read_text()


@pytest.mark.parametrize(
    ("earlier", "status"),
    [
        (RELEASED, 0),
        (GOOD, 0),
        (RELEASED.replace("+ 1", "- 1"), 2),
        (RELEASED.replace("+ 1", "+ 1  # checked"), 2),
        (RELEASED + "print(size)\n", 2),
        (RELEASED.replace("size", "length"), 2),
    ],
    ids=["as released", "a plain copy", "an operator", "a comment", "a line", "another module"],
)
def test_a_folder_with_no_record_is_replaced_only_if_it_holds_nothing_more(
    project, earlier, status
):
    write_files(project, {"out/pkg/good.py": earlier, "out/pkg/data.txt": "data"})
    assert copy() == status
    assert (Path("out/pkg/good.py").read_text() == earlier) is bool(status)


def test_what_symlinks_lead_to_is_copied_and_rewritten(project, capsys):
    write_files(project, {"shared/util.py": GOOD})
    os.symlink("../shared", "pkg/common")
    os.symlink("good.py", "pkg/alias.py")
    os.symlink("..", "pkg/up")
    os.symlink("../pkg", "shared/back")
    os.mkfifo("pkg/pipe")
    assert copy() == 0
    rewritten = {name for name, text in contents("out").items() if "_sg" in text}
    assert rewritten == {"pkg/alias.py", "pkg/common/util.py", "pkg/good.py"}
    assert Path("shared/util.py").read_text() == GOOD
    left_out = [line.split(": ")[1] for line in capsys.readouterr().err.splitlines()[:-1]]
    assert sorted(left_out) == ["pkg/common/back", "pkg/pipe", "pkg/up"]


def test_what_git_ignores_is_copied_and_rewritten(project):
    write_files(project, {".gitignore": "made.py", "pkg/made.py": GOOD})
    assert copy() == 0
    assert "_sg" in Path("out/pkg/made.py").read_text()
