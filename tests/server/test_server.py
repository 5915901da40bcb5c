"""`scopeguard server`, through a real client."""

import sys

import pytest

from scopeguard._cli.main import main
from tests.checker.test_fix_option import LEAK
from tests.modes import lower, write_files
from tests.server.client import Editor, applied
from tests.viewer.samples import PLAIN_ESCAPE, READER

pytestmark = pytest.mark.slow

CLEAN = PLAIN_ESCAPE.replace("return file", "return file.read()")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Editor(tmp_path_factory.mktemp("a wörkspace")) as editor:
        yield editor


@pytest.fixture
def editor(running):
    yield running
    for name in list(running.versions):
        assert running.close(name) == []
    assert running.messages == []


def codes(diagnostics):
    return [each.code for each in diagnostics]


def test_findings_follow_the_unsaved_text(editor):
    write_files(editor.folder, {"app.py": CLEAN})
    [found] = editor.edit("app.py", PLAIN_ESCAPE)
    [related] = found.related_information
    assert (found.code, found.severity, str(found.range)) == ("SG101", 1, "2:15-2:19")
    assert "\nhelp: " in found.message
    assert (str(related.location.range), related.location.uri) == (
        "1:23-1:27",
        editor.uri("app.py"),
    )
    assert related.message == "closed when this block ends"
    assert editor.edit("app.py", CLEAN) == []
    assert codes(editor.edit("untitled:Untitled-1", PLAIN_ESCAPE)) == ["SG101"]


def test_columns_count_utf16_and_a_form_feed_ends_no_line(editor):
    text = "# \f\u2028\r\n" + PLAIN_ESCAPE.replace("return", "'🙂é'; return")
    assert str(editor.edit("app.py", text)[0].range) == "3:22-3:26"


@pytest.mark.parametrize("broken", ["def load(:\n", "x = (\n", "if x:\n", "\0", "'\\N{x}'"])
def test_it_survives_a_syntax_error(editor, broken):
    assert codes(editor.edit("app.py", READER + broken)) == ["SG002"]
    assert editor.hover("app.py", 3) is None
    assert editor.actions("app.py", 6) == []
    assert codes(editor.edit("app.py", PLAIN_ESCAPE)) == ["SG101"]


def test_a_burst_of_edits_ends_with_the_last(editor):
    for length in range(len(PLAIN_ESCAPE) + 1):
        editor.type("app.py", PLAIN_ESCAPE[:length])
    assert codes(editor.diagnostics("app.py")) == ["SG101"]


def test_saving_an_import_checks_the_other_files_again(editor):
    write_files(editor.folder, {"helper.py": "def rows(file):\n    return list(file)"})
    text = "from helper import rows\n" + PLAIN_ESCAPE.replace("return file", "return rows(file)")
    assert editor.edit("app.py", text) == []
    editor.save("helper.py", "def rows(file):\n    yield from file")
    assert codes(editor.diagnostics("app.py")) == ["SG101"]


def test_each_file_has_the_settings_of_its_own_project(editor):
    def with_settings(text):
        write_files(editor.folder, {"sub/pyproject.toml": f"[tool.scopeguard]\n{text}"})
        return codes(editor.edit("sub/app.py", PLAIN_ESCAPE))

    assert with_settings('ignore = ["SG1"]') == with_settings('exclude = ["app.py"]') == []
    assert codes(editor.edit("app.py", PLAIN_ESCAPE)) == ["SG101"]
    assert with_settings("nonsense = 1") == with_settings("nonsense = 1") == ["SG101"]
    assert "pyproject.toml: unknown key" in editor.messages.pop()  # once only


def test_hover_gives_a_sites_reason(editor):
    editor.edit("app.py", READER)
    [decision] = lower(READER).decisions
    assert f"scope: {decision.outcome}\n{decision.reason}" in editor.hover("app.py", 3)
    assert editor.hover("app.py", 4) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("file, '🙂'", "file, '🙂'  # scopeguard: ignore[SG101]"),
        ("file, '''\n'''\r\n", "file, '''\n'''  # scopeguard: ignore[SG101]\r\n"),
        ("file  # scopeguard: ignore[SG106] x\n", "file  # scopeguard: ignore[SG106, SG101] x\n"),
    ],
)
def test_a_quick_fix_ignores_a_finding(editor, before, after):
    start = PLAIN_ESCAPE.removesuffix("file\n")
    editor.edit("app.py", start + before)
    assert editor.actions("app.py", 0) == []
    [action] = editor.actions("app.py", 2)
    assert applied(action, start + before) == start + after
    assert editor.edit("app.py", start + after) == []


def test_a_quick_fix_ends_one_leak(editor):
    text = (LEAK + LEAK.replace("read(path)", "again(path)")).replace("\n", "\r\n")
    assert len(editor.edit("app.py", text)) == 2
    fix, ignore = editor.actions("app.py", 5)
    assert fix.is_preferred and not ignore.is_preferred
    fixed = applied(fix, text)
    assert fixed.count("with open(path) as f:") == 1 and fixed.count("\n") == fixed.count("\r\n")
    assert [each.range.start.line for each in editor.edit("app.py", fixed)] == [1]


def test_without_pygls_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pygls", None)
    assert main(["server"]) == 2
    assert "pyscopeguard[lsp]" in capsys.readouterr().err
