"""`scopeguard check` in an existing project: choosing codes, baselines, SARIF and many cores."""

import json
import os
from pathlib import Path

import pytest

from scopeguard._cli.checking import workers
from scopeguard._cli.checking.findings import CheckedFile
from scopeguard._compiler.session import Session
from scopeguard._settings import Settings
from tests.checker.test_command import CLEAN, ESCAPE, WARNING
from tests.modes import scopeguard, write_files

BOTH = {"a.py": ESCAPE, "tests/w.py": WARNING}
WRITE, USE = ("--write-baseline", "known.json"), ("--baseline", "known.json")


def settings(text):
    return {"pyproject.toml": f"[tool.scopeguard]\n{text}"}


@pytest.mark.parametrize(
    ("setting", "options", "codes"),
    [
        ("", "--select sg107", "SG107"),
        ("", "--select SG10 --ignore SG107", "SG101"),
        ("", "--select SG107 --ignore SG1", "SG107"),
        ("", "--ignore SG101,SG107", ""),
        ('select = ["SG101"]', "", "SG101"),
        ('select = ["SG101"]\nignore = ["SG107"]', "--select ALL", "SG101 SG107"),
        ('ignore = ["SG101"]', "--ignore SG107", ""),
        ('per-file-ignores = {"tests/*" = ["SG1"]}', "", "SG101"),
        ('per-file-ignores = {"tests/*" = ["SG101"]}', "", "SG101 SG107"),
    ],
)
def test_choosing_codes(found, setting, options, codes):
    shown = found(BOTH | settings(setting), *options.split())
    assert [each.split()[1] for each in shown] == codes.split()


def test_a_mistyped_code_is_no_all_clear(check):
    assert check(BOTH, "--select", "SG9") == (
        2,
        "",
        "scopeguard: --select: no code begins with SG9\n",
    )
    assert check(settings('select = ["SG9"]'))[0] == 2


def test_a_chosen_warning_is_an_error(check):
    status, output, _ = check({"w.py": WARNING} | settings('warnings-as-errors = ["SG107"]'))
    assert status == 1 and "warning" not in output
    assert check(settings('warnings-as-errors = ["SG101"]'))[0] == 0


def test_statistics(check):
    status, output, _ = check(BOTH | {"b.py": ESCAPE}, "--statistics")
    assert status == 1
    assert [line.split()[:2] for line in output.splitlines()] == [["2", "SG101"], ["1", "SG107"]]
    rows = json.loads(check({}, "--statistics", "--format", "json")[1])
    assert [(row["code"], row["count"]) for row in rows] == [("SG101", 2), ("SG107", 1)]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("f  # scopeguard: ignore[SG101]", None),
        ("f.read(), '# scopeguard: ignore[SG101]'", None),
        ("f.read()  # scopeguard: ignore[SG101]", "has no SG101"),
        ("f  # scopeguard: ignore[SG101, SG106]", "has no SG106"),
        ("f.read()  # scopeguard: ignore", "names no code"),
        ("f.read()\n# scopeguard: ignore[SG101]", "line of its own"),
    ],
)
def test_unused_ignores_are_reported_on_request(check, ending, cause):
    assert check({"a.py": ESCAPE.replace("return f", f"return {ending}")})[:2] == (0, "")
    status, output, _ = check({}, "--unused-ignores", "--strict")
    assert (status, "SG003" in output) == ((1, True) if cause else (0, False))
    assert (cause or "") in output
    assert check({}, "--select", "SG003")[1] == output


def test_nothing_to_check_is_said(check):
    status, _, errors = check({"notes.txt": ""})
    assert status == 2 and "no Python file or Python notebook in ." in errors
    status, _, errors = check({"a.py": ESCAPE} | settings('exclude = ["a.py"]'), "a.py")
    assert status == 0 and "`exclude` setting matches a.py" in errors


def test_a_baseline_excuses_what_it_lists(check):
    assert check(BOTH, *WRITE) == (
        0,
        "",
        "no new findings in 2 files; wrote 2 findings to known.json\n",
    )
    assert check({}, *USE, "--strict") == (0, "", "no new findings in 2 files; 2 in the baseline\n")
    assert check({"a.py": CLEAN}, *USE)[2].endswith(
        "1 in the baseline; 1 gone since it was written\n"
    )
    assert "gone" not in check({}, *USE, "tests")[2]


@pytest.mark.parametrize(
    "edited",
    [
        "import os\n\n\n" + ESCAPE,
        ESCAPE.replace("load", "renamed"),
        ESCAPE.replace("return f", "return (\n            f  # why\n        )"),
        "class Loader:\n" + "".join(f"\t{line}\r\n" for line in ESCAPE.splitlines()),
    ],
    ids=["moved", "renamed", "reformatted", "indented"],
)
def test_old_findings_stay_old(check, found, edited):
    check({"a.py": ESCAPE}, *WRITE)
    assert len(found({"a.py": edited})) == 1
    assert found({}, *USE) == []


def test_a_formatter_may_drop_a_strings_prefix(check):
    text = "def read():\n    return open(u'data').read()"
    check({"app.py": text}, "--write-baseline", "known.json")
    status, _, errors = check(
        {"app.py": text.replace("u'data'", '"data"')}, "--baseline=known.json"
    )
    assert status == 0 and errors == "no new findings in 1 file; 1 in the baseline\n"


def test_a_copy_of_an_old_finding_is_new(check, found):
    check({"a.py": ESCAPE}, *WRITE)
    files = {"a.py": ESCAPE.replace("load", "copy") + ESCAPE, "b.py": ESCAPE}
    assert found(files, *USE) == ["a.py:3:16 SG101", "b.py:3:16 SG101"]
    assert check({}, *USE)[0] == 1


def test_a_baseline_serves_from_any_folder_and_as_windows_saves_it(check, tmp_path):
    check(BOTH, *WRITE)
    Path("known.json").write_text(Path("known.json").read_text(), "utf-8-sig", newline="\r\n")
    os.chdir("tests")
    assert check({}, "--baseline", "../known.json", "--strict", str(tmp_path))[0] == 0


def test_a_broken_file_is_never_excused(check):
    assert check({"a.py": "def"}, *WRITE)[0] == check({}, *USE)[0] == 2


@pytest.mark.parametrize("text", [None, "", "[]", '{"a": 1}', '{"scopeguard-baseline": 2}'])
def test_a_bad_baseline_gets_one_line(check, text):
    status, output, errors = check(BOTH | ({} if text is None else {"known.json": text}), *USE)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert errors.startswith("scopeguard: known.json: ")


def test_a_baseline_replaces_only_a_baseline(check):
    assert check(BOTH, "--write-baseline", "a.py")[0] == 2
    assert Path("a.py").read_text() == ESCAPE
    assert check({}, *WRITE)[0] == check({"a.py": CLEAN}, *WRITE)[0] == 0
    assert len(json.loads(Path("known.json").read_text())["findings"]) == 1


def test_sarif(check):
    """`make sarif` validates such logs against the standard's schema."""
    status, output, _ = check({"my é.py": ESCAPE * 2}, "--format", "sarif")
    (run,) = json.loads(output)["runs"]
    first, second = run["results"]
    assert (status, first["level"]) == (1, "error")
    assert run["tool"]["driver"]["rules"][first["ruleIndex"]]["id"] == first["ruleId"] == "SG101"
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20%C3%A9.py", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 3, "startColumn": 16, "endLine": 3, "endColumn": 17},
    }
    assert first["relatedLocations"][0]["message"] == {"text": "closed when this block ends"}
    assert first["partialFingerprints"] != second["partialFingerprints"]
    moved = json.loads(check({"my é.py": "x = 1\n" + ESCAPE}, "--format", "sarif")[1])
    assert moved["runs"][0]["results"][0]["partialFingerprints"] == first["partialFingerprints"]


@pytest.mark.slow
def test_several_processes_print_what_one_does(tmp_path):
    caller = "from helper import rows\n" + ESCAPE.replace("return f", "return rows(f)")
    files = {f"m{n:02}.py": (caller, CLEAN, WARNING, "def")[n % 4] for n in range(40)}
    write_files(tmp_path, files | {"helper.py": "def rows(f):\n    yield from f"})
    one, three = (scopeguard("check", "--jobs", jobs, cwd=tmp_path) for jobs in (1, 3))
    assert one.stdout.count("SG101") == 10
    assert (one.returncode, one.stdout, one.stderr) == (
        three.returncode,
        three.stdout,
        three.stderr,
    )


def process_of(file, session):
    return CheckedFile([os.getpid()])


def new_session():
    return Session(Settings())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("size", "is_spread"), [(100, False), (600_000, True)])
def test_only_a_large_project_is_spread(tmp_path, monkeypatch, size, is_spread):
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    write_files(tmp_path, {"a.py": "#" * size, "b.py": "#" * size})
    results = workers.check_all(sorted(tmp_path.iterdir()), process_of, new_session, None)
    assert (results[0].findings != [os.getpid()]) == is_spread
