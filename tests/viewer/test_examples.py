"""Every program in `examples/`, in every mode. `tests/test_tour.py` runs the tour."""

import shutil
from pathlib import Path

import pytest

from tests.modes import MODES, python, scopeguard

EXAMPLES = Path(__file__).parents[2] / "examples"

OUTPUTS = {
    "pipeline": [
        "monday.csv: imported",
        "tuesday.csv: rolled back, line 3: 'a dozen' is not a quantity",
        "  and a cleanup failed: OSError",
        "wednesday.csv: imported",
        "in stock: {'bolt': 40, 'nut': 30}",
    ],
    "service": [
        "chatter joined",
        "chatter: hello",
        "chatter left",
        "lurker joined",
        "lurker left",
        "members at the end: 0",
    ],
    # A circular orbit of radius r has energy -1/2r, whose mean from 1 to 2 is -ln(2)/2 = -0.3466.
    # The boost multiplies the kinetic energy of a tenth by 2.25: -0.3466 * (1 - 0.125) = -0.3033.
    "particles": [
        "energy at the start: -0.3466",
        "energy after 200 steps: -0.3466",
        "regions: 200 rewound, 0 retired",
        "energy after the boost: -0.3032",
        "no step while something reads the particles",
    ],
    "solver": [
        "2 7 8 5 1 9 4 3 6",
        "4 5 1 2 3 6 7 8 9",
        "6 9 3 4 7 8 1 2 5",
        "8 1 2 6 4 3 9 5 7",
        "5 4 9 8 2 7 6 1 3",
        "7 3 6 9 5 1 8 4 2",
        "1 6 5 3 9 4 2 7 8",
        "3 8 7 1 6 2 5 9 4",
        "9 2 4 7 8 5 3 6 1",
        "the only solution",
    ],
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.slow
def test_an_example_prints_the_same_in_every_mode(name, mode, project, cli, tmp_path):
    text = (EXAMPLES / f"{name}.py").read_text()
    project(text)
    if mode == "rewritten":
        assert cli("rewrite", "app.py").status == 0
        assert (Path("app.py").read_text() != text) == (name != "solver")  # the trail needs none
    launcher = ("-m", "scopeguard", "run") if mode == "hooked" else ()
    result = python("-W", "error", *launcher, "app.py", cwd=tmp_path)
    assert (result.stderr, result.returncode) == ("", 0)
    assert result.stdout.splitlines() == OUTPUTS[name]


@pytest.mark.slow
def test_one_flag_fuses_the_heat_stencil(tmp_path):
    shown = scopeguard("run", "--region", "__main__", EXAMPLES / "heat.py", cwd=tmp_path).stdout
    _, off, on, verdict = shown.splitlines()
    assert off.split()[-2:] == ["0", "0"]
    assert on.split()[-2:] == ["1", "0"]
    assert verdict.endswith("the bits agree")


def test_every_example_is_run_and_listed():
    names = {path.stem for path in EXAMPLES.glob("*.py")}
    assert names == {*OUTPUTS, "heat", "tour"}
    assert all(f"({name}.py)" in (EXAMPLES / "README.md").read_text() for name in names)


def test_the_examples_are_clean_and_every_site_is_lowered(cli):
    assert cli("check", "--strict", str(EXAMPLES)).status == 0
    assert "left as written" not in cli("explain", str(EXAMPLES)).out


@pytest.mark.parametrize(
    ("puzzle", "verdict"),
    [("11" + "." * 79, "no solution"), ("." * 81, "one of several solutions")],
)
def test_the_solver_says_when_a_puzzle_is_not_proper(puzzle, verdict):
    assert python("solver.py", puzzle, cwd=EXAMPLES).stdout.splitlines()[-1] == verdict


@pytest.mark.slow
def test_one_pytest_flag_finds_the_listener_bug(tmp_path):
    shutil.copytree(EXAMPLES / "listeners", tmp_path / "listeners")
    events = tmp_path / "listeners/events.py"
    text = events.read_text()

    def run_tests(*options):
        return python("-m", "pytest", "-q", "listeners", *options, cwd=tmp_path).stdout

    assert "2 passed" in run_tests()
    report = run_tests("--scopeguard-guard=events")
    assert "1 failed, 1 passed" in report
    message = next(line for line in report.splitlines() if "LockError: " in line)
    for code in ("for listener in self.listeners:", "self.listeners.remove(listener)"):
        line = text[: text.index(code)].count("\n") + 1
        assert f"events.py:{line}" in message

    events.write_text(text.replace("in self.listeners:", "in list(self.listeners):"))
    assert "2 passed" in run_tests("--scopeguard-guard=events")
