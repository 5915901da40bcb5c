"""What a release gave to users keeps working. Add to the files in `data`, and never redo them."""

import operator
from pathlib import Path

import pytest

import scopeguard
import scopeguard.rt
import scopeguard.soa
import scopeguard.trail
from scopeguard._exports import EXPORTS
from tests import modes
from tests.modes import python

DATA = Path(__file__).with_name("data")


@pytest.mark.parametrize("stored", sorted(DATA.glob("rewritten-*.txt")), ids=lambda path: path.stem)
def test_what_an_earlier_codemod_wrote_still_runs(stored, tmp_path):
    program, output = stored.read_text(encoding="utf-8").split("--- prints\n")
    (tmp_path / "app.py").write_text(program, encoding="utf-8")
    for launcher in ((), ("-m", "scopeguard", "run")):
        result = python(*launcher, "app.py", cwd=tmp_path)
        assert (result.stdout, result.stderr) == (output, "")


PROJECT = {
    "app.py": """
        from scopeguard import scoped

        def lines():
            with scoped(open(__file__)) as file:
                return (line for line in file)
    """,
    "plain.py": "print(1)",
    "vendor/broken.py": "def f(:",
    "broken_pb2.py": "def f(:",
}


@pytest.mark.slow
@pytest.mark.parametrize("command", (DATA / "commands-0.1.txt").read_text().splitlines())
def test_the_first_releases_commands_run_with_its_settings(command, tmp_path):
    # The project is clean only if `ignore` and `exclude` are still read.
    settings = (DATA / "settings-0.1.toml").read_text()
    modes.write_files(tmp_path, {**PROJECT, "pyproject.toml": settings})
    result = modes.scopeguard(*command.split(), cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_public_names_are_those_on_record():
    recorded = set((DATA / "names.txt").read_text(encoding="utf-8").split())
    operator.attrgetter(*recorded)(scopeguard)  # raises for one that has gone
    assert public_names() <= recorded, "a new name is public for good, so record it"


def test_the_compiler_knows_what_a_star_import_brings():
    assert set(scopeguard.__all__) == EXPORTS


def public_names():
    exported = {
        f"{part}.{name}" for part in ("soa", "trail") for name in getattr(scopeguard, part).__all__
    }
    # pytest adds names such as `@pytest_ar` to the modules of a plugin's package.
    generated = {f"rt.{name}" for name in vars(scopeguard.rt) if name[0].isalpha()}
    return {*scopeguard.__all__, *exported, *generated}
