"""The import hook, beside plain imports and the hooks of typeguard and beartype.

Each figure is CPU time in a fresh interpreter, the least of several rounds. Cold means that the
imported package has no bytecode; the hook's own modules have theirs, as after an install.

`python -m benchmarks.bench_hook PYTHON` sets the modules dense with markers beside the release of
scopeguard that another interpreter has installed.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Ratio

OURS = "import scopeguard.install"
# The primer imports the compiler, a fixed cost that would flatter a ratio of sizes.
PRIMED = f"{OURS}, sys; sys.dont_write_bytecode = True; import primer"
TYPEGUARD = "from typeguard import install_import_hook; install_import_hook('networkx')"
BEARTYPE = "from beartype.claw import beartype_package; beartype_package('networkx')"

TIMED = """
import time
{before}
start = time.process_time()
{timed}
print((time.process_time() - start) * 1000)
"""
TRACED = """
import tracemalloc
{before}
tracemalloc.start()
{timed}
print(tracemalloc.get_traced_memory()[1] / 1e6)
"""

HEADER = "from scopeguard import LockedList, own, region, scoped\n"
SECTION = '''

class Ledger{n}:
    """A class with one site of each kind, among ordinary code."""

    def __init__(self, path, rate={n}):
        self.path, self.rate, self.totals = path, rate, {{}}

    def read(self):
        with scoped(open(self.path)) as lines:
            return [line.split(",") for line in lines if not line.startswith("#")]

    def first(self):
        lines = own(open(self.path))
        return lines.readline().strip() or None

    @region
    def interest(self, balances):
        return float((balances * self.rate + 1).sum())

    def post(self, entries: LockedList):
        for account, amount in entries:
            self.totals[account] = self.totals.get(account, 0) + amount

    def settle(self, accounts):
        for account in accounts:
            if self.totals.get(account, 0) < 0:
                raise ValueError(f"{{account}} is overdrawn by {{-self.totals[account]:.2f}}")
'''
BRANCH = """
    elif key == {n}:
        with scoped(open(path)) as lines:
            return lines.read()"""


class Job(NamedTuple):
    timed: str
    before: str = ""
    guard: bool = False  # run where the settings guard networkx
    cold: Path | None = None  # the folder whose bytecode is removed first
    template: str = TIMED
    python: str = sys.executable


class Lab:
    """A scratch project with a bytecode folder of its own."""

    def __init__(self, root: Path) -> None:
        self.root = root
        (root / "guarding").mkdir()
        (root / "guarding/pyproject.toml").write_text('[tool.scopeguard]\nguard = ["networkx"]')
        self._env = os.environ | {
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(root / "bytecode"),
        }

    def write_module(self, name: str, sections: int) -> None:
        path = self.root / f"{name}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(HEADER + "".join(SECTION.format(n=n) for n in range(sections)))

    def write_annotated_package(self) -> str:
        """Returns the statement that imports all of it."""
        names = [f"annotated.part{number}" for number in range(40)]
        for name in names:
            self.write_module(name.replace(".", "/"), sections=8)
        return f"import {', '.join(names)}"

    def least(self, *jobs: Job, rounds: int) -> list[float]:
        results = [[self._run(job) for job in jobs] for _ in range(rounds)]
        return [min(column) for column in zip(*results, strict=True)]

    def _run(self, job: Job) -> float:
        if job.cold:
            bytecode = self.root / "bytecode" / job.cold.relative_to(job.cold.anchor)
            shutil.rmtree(bytecode, ignore_errors=True)
        program = job.template.format(before=job.before, timed=job.timed)
        folder = self.root / "guarding" if job.guard else self.root
        command = [job.python, "-c", program]
        result = subprocess.run(command, cwd=folder, env=self._env, capture_output=True, check=True)
        # A hook that gave up would warn, and would look fast.
        assert b"scopeguard" not in result.stderr, result.stderr.decode()
        return float(result.stdout)


def measure() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder).resolve())
        for rows in (
            installing,
            warm_imports,
            cold_imports,
            cold_dense_imports,
            scaling,
            branching,
        ):
            yield from rows(lab)


def installing(lab: Lab) -> Iterator[Ratio]:
    jobs = Job(OURS), Job(OURS, guard=True), Job(TYPEGUARD), Job(BEARTYPE)
    bare, with_settings, typeguard, beartype = lab.least(*jobs, rounds=6)
    yield Ratio("install the hook / typeguard's", bare, typeguard, 0.2, unit="ms")
    yield Ratio("the same, with settings to read", with_settings, typeguard, 0.2, unit="ms")
    yield Ratio("the same / beartype's", with_settings, beartype, unit="ms")


def warm_imports(lab: Lab) -> Iterator[Ratio]:
    # Both sides start with the same modules loaded, so the hook's imports are no head start.
    no_hook = f"{OURS}, sys; sys.meta_path[0].uninstall()"
    for guard, case, target in ((False, "not rewritten", 1.05), (True, "all loops watched", 1.15)):
        jobs = (Job("import networkx", before, guard) for before in (OURS, no_hook))
        ours, plain = lab.least(*jobs, rounds=13)
        yield Ratio(f"warm import of networkx, {case} / plain", ours, plain, target, unit="ms")
    everything = lab.write_annotated_package()
    jobs = (Job(everything, before) for before in (OURS, no_hook))
    ours, plain = lab.least(*jobs, rounds=13)
    yield Ratio(
        "warm import of 40 modules dense with markers / plain", ours, plain, 1.05, unit="ms"
    )


def cold_imports(lab: Lab) -> Iterator[Ratio]:
    home = Path(importlib.util.find_spec("networkx").origin).parent
    plain, ours, *peers = (
        Job("import networkx", hook, guard=True, cold=home)
        for hook in ("", OURS, TYPEGUARD, BEARTYPE)
    )
    plain, ours = lab.least(plain, ours, rounds=3)
    yield Ratio("cold import of networkx, all loops watched / plain", ours, plain, 3, unit="ms")
    for name, peer in zip(("typeguard", "beartype"), lab.least(*peers, rounds=1), strict=True):
        yield Ratio(f"the same / {name}'s hook", ours, peer, unit="ms")


def cold_dense_jobs(lab: Lab) -> dict[str, Job]:
    """The first module pays for importing the compiler and libcst."""
    everything, home = lab.write_annotated_package(), lab.root / "annotated"
    return {
        "cold import of one module dense with markers": Job(
            "import annotated.part0", OURS, cold=home
        ),
        "cold import of 40 modules dense with markers": Job(everything, OURS, cold=home),
    }


def cold_dense_imports(lab: Lab) -> Iterator[Ratio]:
    for case, job in cold_dense_jobs(lab).items():
        ours, plain = lab.least(job, job._replace(before=""), rounds=3)
        yield Ratio(f"{case} / plain", ours, plain, unit="ms")


def against_release(lab: Lab, python: str) -> Iterator[Ratio]:
    warm = Job(lab.write_annotated_package(), OURS)
    for case, job in {
        "warm import of 40 modules dense with markers": warm,
        **cold_dense_jobs(lab),
    }.items():
        # Each release has cache entries of its own, which the other's run may replace.
        best = [float("inf")] * 2
        for _ in range(3):
            for side, each in enumerate((job, job._replace(python=python))):
                best[side] = min(best[side], *lab.least(each, rounds=2 if job.cold else 8))
        yield Ratio(f"{case} / the other release", *best, None if job.cold else 1.02, unit="ms")


def scaling(lab: Lab) -> Iterator[Ratio]:
    for name, sections in (("primer", 1), ("sized/small", 20), ("sized/large", 200)):
        lab.write_module(name, sections)
    for template, measured, unit, rounds in ((TIMED, "time", "ms", 3), (TRACED, "memory", "MB", 1)):
        jobs = (
            Job(f"import sized.{size}", PRIMED, template=template) for size in ("large", "small")
        )
        large, small = lab.least(*jobs, rounds=rounds)
        yield Ratio(
            f"cold import of a module ten times larger: {measured}", large, small, 11, unit=unit
        )


def branching(lab: Lab) -> Iterator[Ratio]:
    lab.write_module("primer", 1)
    for count in (50, 500):
        chain = "".join(BRANCH.format(n=n) for n in range(count))
        text = f"{HEADER}def read(path, key):\n    if key < 0:\n        pass{chain}\n"
        (lab.root / f"chain{count}.py").write_text(text)
    long, short = lab.least(Job("import chain500", PRIMED), Job("import chain50", PRIMED), rounds=3)
    yield Ratio("cold import, a scope in each of 500 `elif`s / of 50", long, short, 11, unit="ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for ratio in against_release(Lab(Path(scratch).resolve()), os.path.abspath(sys.argv[1])):
            print(ratio.row())
