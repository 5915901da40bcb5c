"""Each code's examples are its test."""

import re
from pathlib import Path

import pytest

from scopeguard._cli.checking.findings import check_file
from scopeguard._compiler import catalogue
from scopeguard._compiler.session import Session
from scopeguard._settings import Settings
from tests.modes import load, lower

ROOT = Path(__file__).parents[2]
each_entry = pytest.mark.parametrize("entry", catalogue.entries().values(), ids=lambda e: e.code)


def found_in(text, folder):
    file = folder / "example.py"
    file.write_text(text)
    session = Session(Settings(select=("SG", "SG003", "SG507")))
    return [each.diagnostic for each in check_file(file, session).findings]


@each_entry
def test_the_failing_example_has_its_code_and_no_other(entry, tmp_path):
    found = found_in(entry.failing, tmp_path)
    assert {(each.code, each.severity) for each in found} == {(entry.code, entry.severity)}


@each_entry
def test_the_corrected_example_is_clean_and_imports(entry, tmp_path, lowered_mode):
    assert found_in(entry.corrected, tmp_path) == []
    load(entry.corrected, lowered_mode)


@each_entry
def test_explain_shows_both_examples(entry):
    text = catalogue.explain(entry.code.lower())
    assert text.startswith(f"{entry.code} ({entry.severity}): {entry.title}")
    for line in (entry.failing + entry.corrected).splitlines():
        assert line in text


def test_the_catalogue_has_the_codes_that_the_source_reports():
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "scopeguard").rglob("*.py"))
    reported = {code for text in sources for code in re.findall(r'"(SG\d{3})"', text)}
    assert reported == catalogue.entries().keys()


@pytest.mark.parametrize("code", [code for code in catalogue.entries() if code > "SG100"])
def test_only_errors_in_annotated_code_stop_an_import(code):
    entry = catalogue.entries()[code]
    stopping = {each.code for each in lower(entry.failing).errors}
    stops = entry.severity == "error" and "scopeguard" in entry.failing
    assert stopping == ({entry.code} if stops else set())


def test_the_manual_shows_each_entry(request):
    page = ROOT / "docs" / "diagnostics.md"
    prose, heading, shown = page.read_text(encoding="utf-8").partition("\n## Codes\n")
    sections = "".join(
        f"\n### {entry.code}\n\n**{entry.title}** ({entry.severity}). {entry.description}\n"
        f'```python title="failing"\n{entry.failing}```\n\n'
        f'```python title="corrected"\n{entry.corrected}```\n'
        for entry in catalogue.entries().values()
    )
    if request.config.getoption("--update-golden"):
        page.write_text(prose + heading + sections, encoding="utf-8")
    else:
        assert shown == sections, "run this test with --update-golden"
