"""The whole path: one module with all three rewrites, by every way in."""

from pathlib import Path

import pytest

from tests.modes import MODES, lower, run_program, scopeguard

TOUR = Path(__file__).parent.parent / "examples" / "tour.py"
EXPECTED = """\
strike 90.0: 18.000, locks: 1
  not removed: the loop holds a lock
strike 100.0: 12.500, locks: 1
  not removed: the loop holds a lock
strike 110.0: 8.000, locks: 1
  not removed: the loop holds a lock
regions rewound: 3
"""


@pytest.mark.parametrize("way", [*MODES, "run"])
def test_every_way_in_gives_the_same_results(way, tmp_path):
    # Only lowered code has the runtime among its globals.
    text = TOUR.read_text() + "def probe(): print('_sg' in globals())\nprobe()\n"
    result = run_program(tmp_path, way, text)
    assert (result.stderr, result.stdout) == ("", f"{EXPECTED}{way != 'plain'}\n")


def test_all_three_rewrites_happen():
    decisions = lower(TOUR.read_text()).decisions
    kinds = [decision.kind for decision in decisions]
    assert kinds == ["scope", "region", "fusion", "loop", "scope"]
    assert all(decision.lowered or decision.is_settled for decision in decisions)


def test_diff_shows_the_code_that_the_codemod_writes(tmp_path):
    shown = scopeguard("diff", TOUR, cwd=tmp_path).stdout
    written = scopeguard("rewrite", "-", input=TOUR.read_text(), cwd=tmp_path).stdout
    new_lines = set(written.splitlines()) - set(TOUR.read_text().splitlines())
    assert new_lines
    assert all(f"+{line}" in shown for line in new_lines)


@pytest.mark.parametrize("way", ["hooked", "run"])
def test_a_traceback_shows_the_original_lines(way, tmp_path):
    text = TOUR.read_text().replace("spots - strike", "spots - str(strike)")
    plain, lowered = (run_program(tmp_path, each, text).stderr for each in ("plain", way))

    def own_frames(traceback):
        frames = traceback.split('  File "')
        return [frame.partition('app.py"')[2] for frame in frames if 'app.py", line' in frame]

    assert len(own_frames(plain)) == 3
    assert own_frames(lowered) == own_frames(plain)


def test_version_says_that_the_native_parts_are_built(tmp_path):
    assert "(native arena, compiled runtime)" in scopeguard("--version", cwd=tmp_path).stdout


@pytest.mark.parametrize("command", ["run", "rewrite", "diff", "explain"])
@pytest.mark.parametrize(("name", "cause"), [("gone.py", "No such file"), ("bad.py", ":1:")])
def test_bad_input_gets_one_line_and_status_2(command, name, cause, tmp_path):
    (tmp_path / "bad.py").write_text("def f(:\n")
    result = scopeguard(command, name, cwd=tmp_path)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert name in line and cause in line
    assert (tmp_path / "bad.py").read_text() == "def f(:\n"
