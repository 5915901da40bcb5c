"""`region` fuses code that never heard of scopeguard, however it is turned on."""

import sys

import pytest

from scopeguard import enable
from scopeguard._cli.main import main
from tests.hook.samples import is_rewritten
from tests.hook.test_pytest_plugin import run_pytest
from tests.modes import dedent

SOLVER = """
    import numpy as np

    def energy(mass, speed):
        return 0.5 * mass * speed**2 + np.sqrt(mass)
"""
PROBE = dedent("""
    def was_fused(function):
        import numpy as np, scopeguard
        mass, speed = np.linspace(1, 2, 100_000), np.linspace(3, 4, 100_000)
        before = scopeguard.region_stats().fused
        result = function(mass, speed)
        expected = np.add(np.multiply(np.multiply(0.5, mass), np.square(speed)), np.sqrt(mass))
        assert result.tobytes() == expected.tobytes()
        return scopeguard.region_stats().fused > before
""")
FAMILY = dedent("""
    import multiprocessing, probe, sys

    def work():
        import solver
        return probe.was_fused(solver.energy)

    if __name__ == "__main__":
        ENABLE
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(work), work())
""")
SETTINGS = {"pyproject.toml": '[tool.scopeguard]\nregion = ["solver"]'}


@pytest.fixture(autouse=True)
def solver(project, monkeypatch):
    project.write({"site-packages/solver.py": SOLVER, "probe.py": PROBE})
    monkeypatch.syspath_prepend(project.root / "site-packages")
    monkeypatch.setenv("PYTHONPATH", str(project.root / "site-packages"))


def test_it_is_part_of_the_cache_key_and_adds_to_an_earlier_call(project):
    project.write({"pyproject.toml": '[tool.scopeguard]\nguard = ["solver"]'})
    enable()
    assert not is_rewritten(project.load("solver"))
    with pytest.warns(RuntimeWarning, match="solver: it was imported before `enable` named it"):
        enable("solver", region=True)
    assert project.load("probe").was_fused(project.load("solver").energy)
    enable("solver", region=True)
    assert len([each for each in project.entries() if each.name.startswith("solver.")]) == 2


@pytest.mark.parametrize("is_installed", [False, True])
def test_an_install_that_cannot_fuse_says_so(monkeypatch, is_installed):
    monkeypatch.setitem(sys.modules, "scopeguard._runtime.fusion._native", None)
    if is_installed:
        enable()
    with pytest.warns(RuntimeWarning, match="without its native parts"):
        enable("solver", region=True)


@pytest.mark.parametrize("names", [(), ("__main__",)])
def test_enable_refuses_what_it_cannot_fuse(names):
    with pytest.raises(ValueError, match="region"):
        enable(*names, region=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "call", "command"),
    [
        ({}, "pass", "-m scopeguard run --region solver"),
        (SETTINGS, "import scopeguard.install", ""),
        ({}, "import scopeguard; scopeguard.enable('solver', region=True)", ""),
    ],
    ids=["run", "the setting", "enable"],
)
def test_an_installed_library_is_fused_in_children_too(project, settings, call, command):
    project.write({**settings, "main.py": FAMILY.replace("ENABLE", call)})
    result = project.python(*command.split(), "main.py")
    assert (result.stdout, result.stderr) == ("True True\n", "")


@pytest.mark.slow
def test_main_names_the_script_in_children_too(project):
    family = FAMILY.replace("ENABLE", "pass").replace("solver.energy", "energy")
    project.write({"main.py": dedent(SOLVER) + family})
    result = project.run("--region", "__main__", "main.py")
    assert (result.stdout, result.stderr) == ("True True\n", "")


@pytest.mark.slow
def test_pytest(project):
    project.write(
        {"test_a.py": "import probe, solver\ndef test_a(): assert probe.was_fused(solver.energy)"}
    )
    result = run_pytest(project, "--scopeguard-region=solver")
    assert result.returncode == 0 and "1 fusion" in result.stdout


def test_a_package_with_nothing_to_fuse_is_named(project):
    project.write({"main.py": "import shop", "shop.py": "def total(items): return sum(items)"})
    result = project.run("--region", "shop", "main.py")
    assert result.returncode == 0 and "--region shop fused nothing" in result.stderr


def test_the_other_commands(project, capsys):
    project.write({"mine.py": SOLVER})
    for command in ("explain", "diff"):
        assert main([command, "--region", "mine", "mine.py"]) == 0
        assert "fusion" in capsys.readouterr().out
    assert main(["rewrite", "--region", "__main__", "mine.py"]) == 0
    assert project.load("probe").was_fused(project.load("mine").energy)
