import json

import pytest

from scopeguard._compiler import catalogue
from tests.modes import dedent, lower
from tests.viewer.samples import ESCAPE, FUSED, PLAIN_LOOP, READER, TWO_SITES, UNLOWERED

EVERY_KIND = dedent("""
    import numpy as np
    from scopeguard import LockedList, region, scoped

    @region
    def double(values):
        return values * 2

    def run(lock, jobs: LockedList[str]):
        for job in jobs:
            with scoped(lock):
                for letter in job:
                    print(letter)
""")


def test_a_pipe_gets_one_line_for_each_scope_region_and_loop(project, cli):
    project(EVERY_KIND)
    status, out, err = cli("explain", "app.py")
    assert (status, err) == (0, "")
    assert [line.split(": ")[:2] for line in out.splitlines()] == [
        ["app.py:4", "region"],
        ["app.py:9", "loop"],
        ["app.py:10", "scope"],
        ["app.py:11", "loop"],
    ]
    assert "app.py:11: loop: ordinary: " in out


@pytest.mark.parametrize("columns", [None, 400])
def test_a_row_says_what_and_why_and_what_would_be_faster(project, cli, columns):
    project(EVERY_KIND)
    out = cli("explain", "app.py", columns=columns).out
    decisions = lower(EVERY_KIND).decisions
    assert any(decision.advice for decision in decisions)
    for decision in decisions:
        assert f"app.py:{decision.location.line}" in out
        assert f"{decision.kind}: {decision.outcome}" in out
        assert decision.reason in out
        assert not decision.advice or f"faster: {decision.advice}" in out


def test_it_says_what_was_fused_and_what_stopped_the_rest(project, cli):
    project(FUSED)
    rows = json.loads(cli("explain", "app.py", "--format", "json").out)
    fusion = {row["line"]: row for row in rows if row["kind"] == "fusion"}
    assert {line: row["lowered"] for line, row in fusion.items()} == {5: True, 6: False, 8: True}
    assert "3 operations" in fusion[5]["reason"]
    assert "`force(a)`" in fusion[6]["reason"] and fusion[6]["advice"]


def test_code_that_is_not_fused_passes_the_check_even_in_a_loop(project, cli):
    project(FUSED.replace("* 2 - c[:-1]", "* 2 - force(c) * c"))
    status, out, _ = cli("explain", "app.py", "--check")
    assert status == 0 and "app.py:8: fusion: left as written" in out


def test_a_terminal_gets_a_total(project, cli):
    project(TWO_SITES, "[bold]one.py")
    project(UNLOWERED, "two.py")
    out = cli("explain", ".", columns=100).out
    assert out.startswith("[bold]one.py:4 ")
    assert out.endswith("\n2 sites lowered, 2 left as written\n")


def test_check_fails_only_on_an_unlowered_site_inside_a_loop(project, cli):
    project(UNLOWERED)
    assert cli("explain", "app.py").status == 0
    status, _, err = cli("explain", "app.py", "--check")
    assert status == 1
    assert err == "scopeguard: app.py:7: this scope is inside a loop, and is not lowered\n"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(EVERY_KIND, id="lowered sites and an ordinary loop inside a loop"),
        pytest.param(UNLOWERED.replace("for path in", "if path :="), id="unlowered, in no loop"),
    ],
)
def test_check_passes(project, cli, text):
    project(text)
    assert cli("explain", "app.py", "--check")[::2] == (0, "")


def test_check_fails_on_a_module_that_cannot_be_rewritten_at_all(project, cli):
    project(ESCAPE)
    status, _, err = cli("explain", "app.py", "--check")
    assert status == 1
    assert err.startswith("scopeguard: app.py:5:16: SG101 ")
    project(READER + "total = " + " + ".join(["1"] * 700))
    status, _, err = cli("explain", "app.py", "--check")
    assert status == 1
    assert "app.py: left as written, because its syntax tree is more than" in err


def test_a_file_that_cannot_be_read_outranks_a_failed_check(project, cli):
    project(UNLOWERED)
    assert cli("explain", "app.py", "missing.py", "--check").status == 2


def test_json(project, cli):
    project(UNLOWERED)
    status, out, _ = cli("explain", "app.py", "--format", "json", "--check")
    outer, loop, inner = json.loads(out)
    assert status == 1
    assert [site["fails_check"] for site in (outer, loop, inner)] == [False, False, True]
    assert "locals" in inner["reason"]
    assert loop == {
        "path": "app.py",
        "line": 6,
        "column": 5,
        "end_line": 6,
        "end_column": 22,
        "kind": "loop",
        "lowered": False,
        "outcome": "ordinary",
        "reason": "it is not watched, and nothing shows a lock-counted container",
        "advice": None,
        "cause": None,
        "in_loop": False,
        "fails_check": False,
    }


def test_json_names_the_line_that_a_reason_blames(project, cli):
    project(EVERY_KIND)
    region = json.loads(cli("explain", "app.py", "--format", "json").out)[0]
    assert (region["kind"], region["cause"]["line"]) == ("region", 6)


def test_loops_of_unannotated_code_have_rows_only_when_watched(project, cli):
    project(PLAIN_LOOP)
    assert cli("explain", "app.py", "--format", "json").out == "[]\n"
    assert "no scope, region or loop to explain in 1 file" in cli("explain", "app.py").err
    assert cli("explain", "app.py", "--guard", "app").out.startswith("app.py:2: loop: watched: ")


def test_every_code_is_described(cli):
    for code, entry in catalogue.entries().items():
        status, out, _ = cli("explain", code.lower())
        assert status == 0
        assert out.startswith(f"{code} ({entry.severity}): {entry.title}\n")
    [entry] = json.loads(cli("explain", "SG101", "--format", "json").out)
    assert entry["failing"] == catalogue.entries()["SG101"].failing


def test_an_unknown_code_lists_the_known_ones(cli):
    status, out, err = cli("explain", "SG999")
    assert (status, out) == (2, "")
    assert err.startswith("scopeguard: SG999: no such diagnostic; the codes are SG001, ")


def test_a_folder_named_like_a_code_is_a_folder(project, cli):
    project(READER, "sg101/app.py")
    assert "app.py:4: scope" in cli("explain", "sg101").out


def test_loops_that_the_rewrite_wrote_are_not_listed(project, cli):
    project(TWO_SITES + PLAIN_LOOP.replace("show", "more"))
    assert cli("rewrite", "app.py", "--guard", "app").status == 0
    assert "ordinary" not in cli("explain", "app.py").out


def test_a_scope_that_must_stay_a_with_passes_the_check(project, cli):
    project(
        "from scopeguard import scoped\nfor lock in locks:\n    with scoped(lock):\n        f()\n"
    )
    status, out, _ = cli("explain", "app.py", "--check", "--format", "json")
    assert (status, json.loads(out)[1]["lowered"]) == (0, False)
