"""Runs the code in the manual, and follows its links."""

import doctest
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.modes import lower, run_program

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for block in re.finditer(r"(?ms)^```python\n(.*?)^```", text):
            line = text.count("\n", 0, block.start()) + 1
            yield pytest.param(block[1], id=f"{page.name}:{line}")


@pytest.mark.slow
@pytest.mark.parametrize("code", list(blocks()))
def test_code_runs(code, tmp_path):
    result = run_program(tmp_path, "hooked", code)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_readme_shows_what_the_codemod_writes():
    text = PAGES[0].read_text(encoding="utf-8")
    *_, before, after = re.findall(r"(?ms)^```python\n(.*?)^```", text)
    assert lower(before).text == after


@pytest.mark.slow
def test_the_tutorial_can_be_followed(tmp_path):
    text = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    for program, name in re.findall(r"(?ms)^```python\n(# (\S+)\n.*?)^```", text):
        (tmp_path / name).write_text(program, encoding="utf-8")
    steps = re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |^```)", text)
    assert steps
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    for command, expected in steps:
        shown = subprocess.check_output(
            command.split(),
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert doctest.OutputChecker().check_output(expected, shown, doctest.ELLIPSIS), shown
