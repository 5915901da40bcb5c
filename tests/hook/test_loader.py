import ast
import codecs
import sys
import warnings

import pytest

from scopeguard import ScopeError, enable
from scopeguard._compiler import limits, pipeline
from tests.hook.samples import ESCAPING, OWNING, SCOPED, YIELDING, is_rewritten
from tests.modes import dedent

pytestmark = pytest.mark.filterwarnings("error")


def test_a_compile_error_is_a_syntax_error_at_the_users_line(project):
    project.write({"shop.py": "print('ran')\n" + dedent(ESCAPING) + dedent(ESCAPING)})
    enable()
    with pytest.raises(ScopeError) as caught:
        project.load("shop")
    error = caught.value
    assert isinstance(error, SyntaxError) and error.msg.startswith("SG101 ")
    assert (error.filename, error.lineno) == (str(project.root / "shop.py"), 6)
    assert error.text[error.offset - 1 : error.end_offset - 1] == "f"
    first, second = error.__notes__
    assert "5 |     with scoped(open(path)) as f:" in first and "help:" in first
    assert "shop.py:11:16: SG101" in second
    assert "shop" not in sys.modules


def test_a_compile_error_shows_no_frame_but_the_importers(project):
    project.write({"shop.py": ESCAPING, "main.py": "import scopeguard.install\nimport shop"})
    stderr = project.python("main.py").stderr
    files = [line.split('"')[1] for line in stderr.splitlines() if line.startswith("  File")]
    assert files == [str(project.root / "main.py"), str(project.root / "shop.py")]
    assert "scopeguard.ScopeError: SG101" in stderr and "help:" in stderr


def test_the_ignore_setting_lets_it_through(project):
    project.write({"shop.py": ESCAPING, "pyproject.toml": '[tool.scopeguard]\nignore = ["SG101"]'})
    enable()
    assert project.load("shop").leak(__file__).closed


@pytest.mark.parametrize("folder", ["lib/site-packages", "lib/dist-packages", "target"])
def test_borrow_findings_never_stop_an_installed_package(project, monkeypatch, folder):
    project.write({f"{folder}/shop/cart.py": ESCAPING + YIELDING})
    project.write({"target/shop-1.dist-info/RECORD": "shop/cart.py,sha256=,1"})
    monkeypatch.syspath_prepend(project.root / folder)
    enable()
    cart = project.load("shop.cart")
    assert is_rewritten(cart) and cart.leak(__file__).closed


def test_other_errors_do_stop_an_installed_package(project, monkeypatch):
    project.write({"site-packages/shop.py": "from scopeguard import own\nlog = own([], id)"})
    monkeypatch.syspath_prepend(project.root / "site-packages")
    enable()
    with pytest.raises(ScopeError):
        project.load("shop")


def test_a_finding_in_a_plain_with_does_not_stop_an_import(project):
    project.write({"shop.py": ESCAPING.replace("scoped(open(path))", "open(path)")})
    enable()
    assert project.load("shop").leak(__file__).closed


def failure_of(project):
    with pytest.raises((SyntaxError, ValueError)) as caught:
        project.load("shop")
    return type(caught.value), caught.value.args, caught.value.__context__


@pytest.mark.parametrize(
    "fault",
    [b"def f(:", b"if x:\npass", b"return 1", b"x = '\xff'", b"x = 1\0", b"nonlocal x"],
)
def test_a_faulty_file_fails_as_it_does_unhooked(project, fault):
    (project.root / "shop.py").write_bytes(dedent(SCOPED).encode() + fault)
    plain = failure_of(project)
    enable()
    assert failure_of(project) == plain


@pytest.mark.parametrize("text", [SCOPED, "import scopeguard\n"], ids=["changed", "unchanged"])
def test_pythons_own_warnings_come_once(project, text):
    project.write({"shop.py": dedent(text) + "a = '\\d'\nb = a is 1\n"})

    def given():
        with warnings.catch_warnings(record=True, action="always") as seen:
            project.load("shop")
        return [(each.category, str(each.message), each.filename, each.lineno) for each in seen]

    plain = given()
    del sys.modules["shop"]
    enable()
    assert given() == plain
    assert len(plain) == 2


def test_a_module_past_the_limits_runs_as_written_with_a_warning(project, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 50)
    project.write({"shop.py": SCOPED})
    enable()
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="as written: it has more than 50 characters"):
            assert project.load("shop").run() == ["body", "lease"]


def test_a_fault_in_the_compiler_is_reported_and_not_cached(project, monkeypatch):
    monkeypatch.setattr(pipeline, "diagnose", lambda *_: 1 / 0)
    project.write({"shop.py": SCOPED})
    enable()
    with pytest.warns(RuntimeWarning, match="as written: ZeroDivisionError"):
        assert project.load("shop").run() == ["body", "lease"]
    assert project.entries() == []


@pytest.mark.parametrize("failure", [MemoryError, RecursionError])
@pytest.mark.parametrize("parse", [0, 1], ids=["the source", "the generated code"])
def test_running_out_of_room_is_reported_and_not_cached(project, monkeypatch, failure, parse):
    def failing(text, *arguments, real=ast.parse, **options):
        if "def run" in text and ("_sg" in text) == parse:
            raise failure
        return real(text, *arguments, **options)

    project.write({"shop.py": SCOPED})
    enable()
    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning, match="as written"):
        patch.setattr(ast, "parse", failing)
        assert not is_rewritten(project.load("shop"))
    assert is_rewritten(project.load("shop"))


ACCENTED = dedent(OWNING) + 'name = """café\n\tbar"""\n'
SAVED = {
    "CRLF": ACCENTED.replace("\n", "\r\n").encode(),
    "CR": ACCENTED.replace("\n", "\r").encode(),
    "BOM": codecs.BOM_UTF8 + ACCENTED.encode(),
    "Latin-1": b"# -*- coding: latin-1 -*-\n" + ACCENTED.encode("latin-1"),
    "cp1252 after a shebang": b"#!/bin/env python\n# coding=cp1252\n" + ACCENTED.encode("cp1252"),
    "tabs": ACCENTED.replace("    ", "\t").encode(),
    "form feed": ACCENTED.replace("def", "\f\ndef").encode(),
    "no final newline": ACCENTED.rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_source_as_people_save_it(project, form):
    (project.root / "shop.py").write_bytes(SAVED[form])
    enable()
    shop = project.load("shop")
    assert (shop.work(2), shop.name) == (4, "café\n\tbar")
