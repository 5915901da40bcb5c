"""`scopeguard check` on `.ipynb` files."""

import json
from pathlib import Path

import pytest

from scopeguard._cli.main import main
from tests.checker.test_command import ESCAPE
from tests.modes import dedent


def notebook(*cells, language="python"):
    """It opens with a Markdown cell, so the first of `cells` is cell 2."""
    code = [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in cells]
    title = {"cell_type": "markdown", "source": "# Isn't Python"}
    metadata = {"kernelspec": {"language": language}}
    return json.dumps({"nbformat": 4, "metadata": metadata, "cells": [title, *code]})


def places(check, *cells):
    records = json.loads(check({"n.ipynb": notebook(*cells)}, "--format", "json")[1])
    return [(each["cell"], each["line"], each["column"], each["code"]) for each in records]


def test_a_finding_across_cells(check):
    cells = "!ls\nwith open('data') as f:\n    pass", "%matplotlib inline\n%time f.read()"
    status, output, _ = check({"n.ipynb": notebook(*cells)})
    expected = """
        n.ipynb:cell 3:2:7: SG106 `f` is used after it is closed
           cell 2
            2 | with open('data') as f:
              |                      - closed when this block ends
           cell 3
            2 | %time f.read()
              |       ^
    """
    assert status == 1
    assert output.startswith(dedent(expected).rstrip())
    annotation = check({}, "--format", "github")[1]
    assert annotation.startswith("::error file=n.ipynb,title=scopeguard SG106::cell 3, line 2: ")


@pytest.mark.parametrize(
    "cell",
    [
        "%pip install numpy\n!echo it's (open",
        "for name in 'ab':\n    !cp {name} \\\n        there\n    %cd there",
        "files = !ls\na, b = %sx pwd",
        "found['files'] = !ls\ncount: int = %sx wc",
        "open?\n??open\nnp.*load*?\nrows[0]?",
        "/print 1\n,print a b\n;print a b",
        "%%capture\n%%bash\nls -l $HOME",
        "%%time\n    indented = 1",
        "%time for n in range(3): pass\n%time -n x",
        "%%bash\nif [ -f x ]; then echo; fi",
        "\n%%writefile x.py\n" + ESCAPE,
        "pip install numpy",
        "    indented = 1\n    more = 2",
        "import asyncio\nawait asyncio.sleep(0)\nasync with lock:\n    pass",
        "rest = (7\n% 2)\ntext = '''\n!not a command\n%'''",
        "x = 1\r\n%ls\r\n",
        "",
    ],
)
def test_ipython_syntax_is_read_past(check, cell):
    assert places(check, cell, ESCAPE) == [(3, 3, 16, "SG101")]


@pytest.mark.parametrize("magic", ["%%time", "%%capture out", "%%region"])
def test_python_under_a_cell_magic_is_checked(check, magic):
    assert places(check, f"{magic}\n{ESCAPE}") == [(2, 4, 16, "SG101")]


@pytest.mark.parametrize(
    "margins", [(">>> ", "... ", ">>> "), ("In [1]: ", "   ...: ", "In [2]: "), ("  ",) * 3]
)
def test_a_cell_that_was_pasted_with_a_margin_is_checked(check, margins):
    cell = "{}with open('data') as f:\n{}    pass\n{}f.read()".format(*margins)
    output = check({"n.ipynb": notebook(cell)})[1]
    assert output.startswith("n.ipynb:cell 2:3:1: SG106")
    assert "3 | f.read()\n      | ^^^^^^^^\n" in output


def test_a_broken_cell_does_not_hide_the_rest(check):
    assert places(check, "!ls\nx = = 1", ESCAPE) == [(2, 2, 5, "SG002"), (3, 3, 16, "SG101")]
    status, _, errors = check({})
    assert status == 2 and errors.endswith("1 error in 1 file; 1 cell could not be checked\n")


def test_a_broken_cell_can_be_ignored_but_only_by_name(check):
    assert check({"n.ipynb": notebook("rows.")}, "--select", "SG1")[0] == 2
    settings = '[tool.scopeguard.per-file-ignores]\n"*.ipynb" = ["SG002"]'
    assert check({"pyproject.toml": settings})[0] == 0
    status, output, _ = check({"pyproject.toml": settings, "n.ipynb": notebook("rows.", ESCAPE)})
    assert status == 1 and output.startswith("n.ipynb:cell 3:3:16: SG101")


def test_a_cell_of_a_misspelt_type_is_no_all_clear(check):
    assert check({"n.ipynb": notebook(ESCAPE).replace('"code"', '"Code"')})[0] == 1


def test_ignores_and_baselines_apply(check):
    assert places(check, ESCAPE.replace("return f", "return f  # scopeguard: ignore[SG101]")) == []
    check({"n.ipynb": notebook(ESCAPE)}, "--write-baseline", "known.json")
    assert check({"n.ipynb": notebook("!ls", ESCAPE)}, "--baseline", "known.json")[0] == 0


@pytest.mark.parametrize("command", ["rewrite", "diff", "explain"])
def test_the_other_commands_give_no_all_clear(check, capsys, command):
    check({"n.ipynb": notebook("")})
    assert main([command, "n.ipynb"]) == 2
    assert "n.ipynb: only `check` reads notebooks" in capsys.readouterr().err


def test_other_languages_and_checkpoints_are_no_all_clear(check):
    files = {
        "r.ipynb": notebook("x <- 1", language="R"),
        ".ipynb_checkpoints/n.ipynb": notebook(""),
    }
    status, _, errors = check(files)
    assert status == 2 and "nothing to check" in errors


@pytest.mark.parametrize("data", [b"", b"\xff{", b"[]", b'{"worksheets": []}', b'{"cells": [1]}'])
def test_a_file_that_is_no_notebook(check, data):
    Path("n.ipynb").write_bytes(data)
    status, _, errors = check({})
    assert status == 2 and errors.startswith("scopeguard: n.ipynb:1:1: SG001 cannot read: ")
