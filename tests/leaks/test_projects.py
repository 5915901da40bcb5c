"""Leaks across modules, in a project's own rows, and as the commands see them."""

import subprocess
import sys

from scopeguard._compiler.semantic.imports import ProjectImporter
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings
from tests.modes import run_program

STORE = """
def opened(p):
    return open(p)
def first(stream):
    return stream.readline()
def finish(stream):
    stream.close()
"""
ROWS = """
[tool.scopeguard.library.kinds."shop.Till"]
noun = "till"
ends = ["lock"]

[[tool.scopeguard.library.calls]]
names = ["shop.open_till"]
opens = "shop.Till"
"""
APP = """\
import shop, store
def f(p):
    store.finish(store.opened(p))
    store.first(store.opened(p))
    shop.open_till().lock()
    shop.open_till().sell()
"""


def test_leaks_follow_modules_and_declared_rows_and_exit_with_0(tmp_path):
    for name, text in {"store.py": STORE, "pyproject.toml": ROWS, "app.py": APP}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "scopeguard", "check", "app.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [line for line in done.stdout.splitlines() if line.startswith("app.py")] == [
        "app.py:4:17: SG501 warning: this file is never closed",
        "app.py:6:5: SG501 warning: this till is never closed",
    ]


def test_the_hook_reports_no_leak(tmp_path):
    program = """
from scopeguard import scoped
def f(p):
    with scoped(open(p)) as file:
        return file.read() + open(p).read()
"""
    done = run_program(tmp_path, "hooked", program)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_circle_of_star_imports_is_searched_once(tmp_path, monkeypatch):
    parts = [f"part{number}" for number in range(12)]
    package = tmp_path / "shop"
    package.mkdir()
    (package / "__init__.py").write_text(
        "".join(f"from .{e} import *\n" for e in [*parts, "store"])
    )
    (package / "store.py").write_text(STORE)
    for each in parts:
        (package / f"{each}.py").write_text("from . import *\n")
    text = "from shop import *\ndef f(p):\n    return opened(p).read()\n"
    searches, find = [], ProjectImporter.find
    monkeypatch.setattr(ProjectImporter, "find", lambda *given: searches.append(0) or find(*given))
    found = Session(Settings(), [str(tmp_path)]).check(Source(text, str(tmp_path / "app.py")))
    assert [each.code for each in found] == ["SG501"]
    assert len(searches) < 200
