"""`scopeguard check`: what it reads, what it prints and how it exits."""

import json
import os
from pathlib import Path

import pytest

from tests.modes import dedent, python, write_files

ESCAPE = "def load(path):\n    with open(path) as f:\n        return f\n"
CLEAN = ESCAPE.replace("return f", "return f.read()")
WARNING = """
    from scopeguard import scoped
    def lines(path):
        with scoped(open(path)) as f:
            yield from f
"""


def test_text(check):
    text = """
        def total(path):
            with open(path) as f:
                sizes = map(len, f)
            print("read")
            return sum(sizes)
    """
    expected = """
        app.py:5:12: SG106 `f` is used after it is closed, through this iterator
            2 |     with open(path) as f:
              |                        - closed when this block ends
            3 |         sizes = map(len, f)
              |                 ----------- this still needs `f`
          ... |
            5 |     return sum(sizes)
              |            ^^^^^^^^^^
           help: move this inside the block, or make a list there

    """
    assert check({"app.py": text}) == (1, dedent(expected), "1 error in 1 file\n")


def test_json(check):
    status, output, errors = check({"app.py": ESCAPE}, "--format", "json")
    scope = {"line": 2, "column": 24, "end_line": 2, "end_column": 25}
    assert (status, errors) == (1, "")
    assert json.loads(output) == [
        {
            "path": "app.py",
            "line": 3,
            "column": 16,
            "end_line": 3,
            "end_column": 17,
            "code": "SG101",
            "severity": "error",
            "message": "`f` escapes its scope: it is closed before the caller gets it",
            "help": "return the data, or let the caller open and close the resource",
            "labels": [{**scope, "message": "closed when this block ends"}],
        }
    ]


def test_github(check):
    status, output, _ = check({"a,b%\n::c.py": ESCAPE, "w.py": WARNING}, "--format", "github")
    error, warning = output.splitlines()
    assert status == 1
    assert error.startswith(
        "::error file=a%2Cb%25%0A%3A%3Ac.py,line=3,endLine=3,col=16,endColumn=17,"
        "title=scopeguard SG101::SG101 `f` escapes"
    )
    assert "%0Aline 2: closed when this block ends%0Ahelp: " in error
    assert warning.startswith("::warning file=w.py,line=4,")


@pytest.mark.parametrize(("form", "output"), [("text", ""), ("json", "[]\n"), ("github", "")])
def test_clean(check, form, output):
    assert check({"app.py": CLEAN, "empty.py": ""}, "--format", form)[:2] == (0, output)


def test_a_warning_fails_only_when_strict(check):
    status, output, errors = check({"app.py": WARNING})
    assert (status, errors) == (0, "1 warning in 1 file\n")
    assert output.startswith("app.py:4:9: SG107 warning: ")
    assert check({}, "--strict")[:2] == (1, output)


def test_bad_files_do_not_stop_the_rest(check, found):
    Path("binary.py").write_bytes(b"x = 1\n\ny = '\xff'\n")
    Path("nul.py").write_bytes(b"x = 1\0\n")
    Path("dangling.py").symlink_to("nowhere")
    status, output, errors = check(
        {"broken.py": "x = 1\ndef f(:\n", "z.py": ESCAPE}, ".", "gone.py"
    )
    assert status == 2
    assert output.startswith("z.py:3:16: SG101")
    assert "scopeguard: broken.py:2:7: SG002 syntax error" in errors
    assert "scopeguard: gone.py:1:1: SG001 cannot read: No such file" in errors
    assert errors.endswith("1 error in 1 file; 5 could not be checked\n")
    binary, broken, dangling, nul, escape = (each.split()[1] for each in found({}))
    assert (binary, broken, dangling, escape) == ("SG001", "SG002", "SG001", "SG101")
    assert nul in ("SG001", "SG002")  # from 3.14, decoding refuses it before the parser does


def test_what_a_folder_leaves_out(found):
    skipped = [".git/a.py", "env/a.py", "vendor/a.py", "src/a_pb2.py", "src/script"]
    files = dict.fromkeys([*skipped, "src/a.py"], ESCAPE) | {
        "env/pyvenv.cfg": "",
        "pyproject.toml": '[tool.scopeguard]\nexclude = ["vendor", "*_pb2.py"]',
    }
    assert found(files) == ["src/a.py:3:16 SG101"]
    named = found(files, "src/script", "vendor/a.py", "src", "src/a.py")
    assert named == ["src/script:3:16 SG101", "src/a.py:3:16 SG101"]


@pytest.mark.parametrize(
    ("statement", "silenced"),
    [
        ("return f  # scopeguard: ignore[SG101]", True),
        ("return f  # noqa  #scopeguard:ignore[SG106, sg101] because", True),
        ("return [\n    f,\n]  # scopeguard: ignore[SG101]", True),
        ("return f  # scopeguard: ignore[SG106]", False),
        ("return f, '# scopeguard: ignore[SG101]'", False),
        ("return f\n# scopeguard: ignore[SG101]", False),
    ],
)
def test_ignore_comments(found, statement, silenced):
    files = {"app.py": ESCAPE.replace("return f", statement) + ESCAPE}
    assert len(found(files)) == (1 if silenced else 2)


def test_ignored_codes(found):
    settings = '[tool.scopeguard]\nignore = ["SG101"]'
    files = {"a.py": ESCAPE, "w.py": WARNING, "pyproject.toml": settings}
    assert found(files) == ["w.py:4:9 SG107"]


@pytest.mark.parametrize(
    "use",
    [
        "from shop.reading import lines",
        "from .reading import lines",
        "from . import lines",
        "from .reading import *",
        "import shop.reading as reading; lines = reading.lines",
        "from tools import numbered as lines",
    ],
)
def test_imports_are_followed_within_the_project(found, use):
    files = {
        "src/shop/__init__.py": "from .reading import lines",
        "src/shop/reading.py": "import shop.app\ndef lines(f):\n    yield from f",
        "src/shop/app.py": f"{use}\n" + ESCAPE.replace("return f", "return lines(f)"),
        "tools.py": "def numbered(f):\n    return enumerate(f)",
    }
    assert found(files, "src/shop/app.py") == ["src/shop/app.py:4:16 SG101"]


def test_a_shared_helper_is_judged_for_each_caller(found):
    caller = "from helper import rows\n" + ESCAPE.replace("return f", "return rows(f, {})")
    files = {
        "helper.py": "def rows(f, lazy):\n    return iter(f) if lazy else list(f)",
        **{f"{name}.py": caller.format(name != "b") for name in "abc"},
    }
    assert found(files) == ["a.py:4:16 SG101", "c.py:4:16 SG101"]


def test_a_broken_import_is_an_unknown_callee(check):
    app = "from helper import rows\n" + ESCAPE.replace("return f", "return rows(f)")
    assert check({"helper.py": "def rows(:", "app.py": app}, "app.py")[0] == 0


@pytest.mark.parametrize(
    ("header", "encoding", "newline"),
    [
        ("", "utf-8-sig", "\r\n"),
        ("", "utf-8", "\r"),
        ("# coding: latin-1", "latin-1", "\n"),
        ("# \f\x85\u2028", "utf-8", "\n"),
    ],
)
def test_files_as_people_save_them(found, header, encoding, newline):
    text = f"{header}\n" + ESCAPE.replace("return f", "é = 'é'; return f").replace("    ", "\t")
    text += ESCAPE.replace("return f", "return f  # scopeguard: ignore[SG101]")
    Path("app.py").write_text(text, encoding=encoding, newline=newline)
    assert found({}) == ["app.py:4:19 SG101"]


def test_marks_line_up_and_text_stays_text(check):
    text = ESCAPE.replace("return f", "'漢\x1b[2J'; return f  # " + "x" * 500)
    line, marks = check({"a\x1b.py": text})[1].splitlines()[3:5]
    assert "\x1b" not in check({})[1]
    assert marks.index("^") == line.index("f  #") + len("漢")
    assert len(line) < 200


def test_a_real_process_imports_no_rewriter_and_runs_nothing(tmp_path):
    write_files(tmp_path, {"app.py": "open('ran', 'w')\n" + dedent(WARNING) + ESCAPE})
    result = python("-X", "importtime", "-m", "scopeguard", "check", cwd=tmp_path)
    assert result.returncode == 1
    assert "scopeguard._compiler.checks.borrows" in result.stderr
    assert "libcst" not in result.stderr and "numpy" not in result.stderr
    assert os.listdir(tmp_path) == ["app.py"]


def test_the_pre_commit_hook_runs_this_command(check):
    text = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    hook = dict(line.strip("- ").split(": ", 1) for line in text.splitlines())
    assert (hook["entry"], hook["language"]) == ("scopeguard check", "python")
    assert check({"a.py": CLEAN, "b.py": ESCAPE}, "a.py", "b.py")[0] == 1
