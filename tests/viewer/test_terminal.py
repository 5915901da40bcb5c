import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from rich.cells import cell_len

from tests.modes import lower
from tests.viewer.samples import (
    ESCAPE,
    PLAIN_ESCAPE,
    PLAIN_LOOP,
    READER,
    TWO_SITES,
    UNLOWERED,
    with_body,
)

VIEWS = [
    pytest.param((), 200, id="side by side"),
    pytest.param((), 60, id="narrow"),
    pytest.param((), None, id="pipe"),
    pytest.param(("--ast",), 200, id="trees"),
    pytest.param(("--ast",), None, id="trees in a pipe"),
]


def sides(out):
    """The numbered lines of each side of an unwrapped view, as (number, text), row by row."""
    rows = [
        line.split(" │ ") for line in out.splitlines() if re.match(r"[ \d].* │ +\d* ", line + " ")
    ]
    cells = ([re.match(r" *(\d+) . (.*)", cell) for cell in row] for row in rows)
    return [[cell and (int(cell[1]), cell[2].rstrip()) for cell in row] for row in cells]


def on_a_real_terminal(*arguments, columns, **environment):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (50, columns))
    inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "NO_COLOR")}
    command = [sys.executable, "-m", "scopeguard", *arguments]
    environment = inherited | {"TERM": "xterm-256color"} | environment
    output = b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(ours)
    assert process.returncode == 0
    return output.decode()


def test_the_two_sides_are_the_source_and_what_the_codemod_writes(project, cli):
    project(TWO_SITES)
    rows = sides(cli("diff", "app.py", "--context", "all", columns=240).out)
    assert Path("app.py").read_text() == TWO_SITES
    assert cli("rewrite", "app.py").status == 0
    written = Path("app.py").read_text()
    assert written != TWO_SITES
    assert [left for left, _ in rows if left] == list(enumerate(TWO_SITES.splitlines(), 1))
    assert [right for _, right in rows if right] == list(enumerate(written.splitlines(), 1))


def test_a_body_stands_beside_itself(project, cli):
    project(TWO_SITES)
    rows = sides(cli("diff", "app.py", columns=240).out)
    beside = {left[1].strip(): right[1].strip() for left, right in rows if left and right}
    for line in ("line = file.readline()", "result += number", "return result"):
        assert beside[line] == line


@pytest.mark.parametrize("layout", ["--side-by-side", "--unified"])
@pytest.mark.parametrize("text", [TWO_SITES, UNLOWERED], ids=["lowered", "unlowered"])
def test_each_reason_stands_above_its_site(project, cli, layout, text):
    project(text)
    lines = cli("diff", "app.py", layout, columns=300).out.splitlines()
    decisions = lower(text).decisions
    notes = [index for index, line in enumerate(lines) if "╭" in line]
    assert len(notes) == len(decisions) == 2
    for index, decision in zip(notes, decisions, strict=True):
        assert f"{decision.outcome} · {decision.reason}" in lines[index]
        below = next(line for line in lines[index + 1 :] if not line.lstrip().startswith("│"))
        assert text.splitlines()[decision.location.line - 1] in below


def test_unchanged_code_is_folded(project, cli):
    project(TWO_SITES)
    out = cli("diff", "app.py", columns=200).out
    assert "filler_1 " in out
    assert "filler_10" not in out
    assert "17 unchanged lines" in out


@pytest.mark.parametrize("columns", [None, 60, 200])
def test_a_compile_error_is_shown_with_what_follows_from_it(project, cli, columns):
    project(ESCAPE)
    status, out, _ = cli("diff", "app.py", columns=columns)
    assert status == 0
    assert "error SG101" in out
    assert "help: " in out
    assert "not imported or rewritten while it has 1 compile error" in out


@pytest.mark.parametrize("columns", [20, 60, 100, 131])
def test_long_and_wide_text_is_wrapped_and_not_lost(project, cli, columns):
    project(with_body(f'print("{"漢" * 90}",\t"{"é" * 150}")'))
    lines = cli("diff", "app.py", columns=columns).out.splitlines()
    assert max(map(cell_len, lines)) <= columns
    times = 2 if columns >= 100 else 1
    assert ("".join(lines).count("漢"), "".join(lines).count("é")) == (90 * times, 150 * times)
    if times == 2:
        cells = [line.split("│")[0] for line in lines if "漢" in line]
        assert len(set(map(cell_len, cells))) == 1


def test_a_narrow_window_gets_a_unified_diff(project, cli):
    project(READER)
    lines = cli("diff", "app.py", columns=99).out.splitlines()
    assert lines[:2] == ["--- app.py (source)", "+++ app.py (generated)"]
    assert lines[2] == f"@@ -1,6 +1,{len(lower(READER).text.splitlines())} @@"
    assert "-    with scoped(open(path)) as file:" in lines
    assert "+    try:" in lines


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_pipe_gets_the_reasons_and_a_patch_that_applies(project, cli, newline):
    for name in ("one.py", "two.py"):
        project(TWO_SITES.replace("\n", newline), name)
    out = cli("diff", ".").out
    assert out.startswith("# one.py:4: scope: inline try/finally: ")
    subprocess.run(["git", "apply", "-p0"], input=out.encode(), check=True, capture_output=True)
    expected = lower(TWO_SITES).text.replace("\n", newline).encode()
    assert Path("one.py").read_bytes() == Path("two.py").read_bytes() == expected


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(TWO_SITES.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(TWO_SITES.replace("\n", "\r").encode(), id="CR"),
        pytest.param(TWO_SITES.encode("utf-8-sig"), id="byte order mark"),
        pytest.param(TWO_SITES.rstrip().encode(), id="no final newline"),
        pytest.param(TWO_SITES.replace("    ", "\t").encode(), id="tabs"),
    ],
)
def test_how_a_file_was_saved_does_not_show(project, cli, saved):
    project(TWO_SITES)
    expected = cli("diff", "app.py", "--color", "always", columns=200)
    project(saved)
    assert cli("diff", "app.py", "--color", "always", columns=200) == expected


@pytest.mark.parametrize(("options", "columns"), VIEWS)
def test_source_text_cannot_drive_the_terminal(project, cli, options, columns):
    project(with_body('print("\x1b[2J\x07\x9b\u202e [bold]:smile:")'), "\x1b[31m.py")
    out = cli("diff", ".", *options, columns=columns).out
    if not (options or columns):  # a patch has to hold the file's very bytes
        out = "".join(line for line in out.splitlines() if line.startswith("# "))
        assert r"\x1b[31m.py" in out and "\x1b" not in out
        return
    assert not set(out) & set("\x1b\x07\x9b\u202e")
    for spelled_out in (r"\x1b[2J\x07\x9b\u202e", "[bold]:smile:", r"\x1b[31m.py"):
        assert spelled_out in out


def test_a_real_terminal_has_colour_unless_told_not_to(project):
    project(READER)
    coloured = on_a_real_terminal("diff", "app.py", columns=140)
    assert "\x1b[35mdef\x1b[0m" in coloured
    assert "┬" in coloured
    plain = on_a_real_terminal("diff", "app.py", columns=140, NO_COLOR="1")
    assert plain == re.sub(r"\x1b\[[\d;]*m", "", coloured)


def test_a_real_narrow_terminal_is_measured(project):
    project(READER)
    assert "@@ -1,6" in on_a_real_terminal("diff", "app.py", columns=70)


def test_a_pager_can_have_both_sides_in_colour(project, cli):
    project(READER)
    out = cli("diff", "app.py", "--side-by-side", "--color", "always").out
    assert "\x1b[35mdef\x1b[0m" in out
    assert "┬" in out


def test_both_trees_stand_side_by_side(project, cli):
    project(READER)
    rows = sides(cli("diff", "app.py", "--ast", columns=240).out)
    left, right = ("".join(row[side][1] for row in rows if row[side]) for side in (0, 1))
    assert ("With(" in left, "Try(" in left) == (True, False)
    assert ("With(" in right, "Try(" in right) == (False, True)


def test_a_pipe_gets_both_trees_whole_with_new_syntax_too(project, cli):
    project(with_body("match line:", "    case [*rest]: print(f'{rest!r:>{9}}')"))
    source, generated = cli("diff", "app.py", "--ast").out.split("# app.py: generated\n")
    assert source.startswith("# app.py: source\nModule(")
    assert all("MatchStar(name='rest')" in tree for tree in (source, generated))
    assert ("Try(" in source, "Try(" in generated) == (False, True)


def test_a_tree_too_deep_to_print_gets_one_line(project, cli):
    project("total = " + " + ".join(["1"] * 700) + "\n")
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(500)
    try:
        status, _, err = cli("diff", "app.py", "--ast")
    finally:
        sys.setrecursionlimit(limit)
    assert status == 2
    assert err.startswith("scopeguard: app.py: ")
    assert err.count("\n") == 1


def test_guard_shows_the_watching_of_unannotated_code(project, cli):
    project(PLAIN_LOOP)
    assert cli("diff", "app.py") == (0, "", "scopeguard: nothing to rewrite in 1 file\n")
    assert "# app.py:2: loop: watched" in cli("diff", "app.py", "--guard", "app").out


@pytest.mark.parametrize(("options", "columns"), VIEWS)
def test_an_empty_file_is_no_trouble(project, cli, options, columns):
    project("")
    assert cli("diff", "app.py", *options, columns=columns).status == 0


@pytest.mark.parametrize("command", ["diff", "explain"])
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "bad.py: cannot read: No such file or directory"),
        ("x = = 1\n", "bad.py:1:5: syntax error: invalid syntax"),
        (b"x = '\xff'\n", "bad.py: cannot decode: "),
    ],
)
def test_a_bad_file_gets_one_line_and_does_not_stop_the_rest(
    project, cli, command, content, complaint
):
    project(READER)
    if content:
        project(content, "bad.py")
    status, out, err = cli(command, "bad.py", "app.py")
    assert status == 2
    assert err.startswith(f"scopeguard: {complaint}")
    assert err.count("\n") == 1
    assert "app.py:4: scope" in out


@pytest.mark.parametrize(("options", "columns"), VIEWS)
def test_every_view_has_the_sites_and_what_check_finds(project, cli, options, columns):
    project(TWO_SITES + PLAIN_ESCAPE)
    project(ESCAPE, "marked.py")
    project(PLAIN_ESCAPE, "plain.py")
    out = cli("diff", ".", *options, columns=columns).out
    assert out.count("error SG101") == 3
    assert "scope: inline" in out and "loop: " in out
