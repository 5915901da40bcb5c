"""The import hook, beside plain imports and the hooks of typeguard and beartype.

Each figure is CPU time in a fresh interpreter, the least of several rounds. Cold means that the
imported package has no bytecode; the hook's own modules have theirs, as after an install.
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


class Job(NamedTuple):
    timed: str
    before: str = ""
    guard: bool = False  # run where the settings guard networkx
    cold: Path | None = None  # the folder whose bytecode is removed first
    template: str = TIMED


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

    def least(self, *jobs: Job, rounds: int) -> list[float]:
        results = [[self._run(job) for job in jobs] for _ in range(rounds)]
        return [min(column) for column in zip(*results, strict=True)]

    def _run(self, job: Job) -> float:
        if job.cold:
            bytecode = self.root / "bytecode" / job.cold.relative_to(job.cold.anchor)
            shutil.rmtree(bytecode, ignore_errors=True)
        program = job.template.format(before=job.before, timed=job.timed)
        folder = self.root / "guarding" if job.guard else self.root
        command = [sys.executable, "-c", program]
        result = subprocess.run(command, cwd=folder, env=self._env, capture_output=True, check=True)
        # A hook that gave up would warn, and would look fast.
        assert b"scopeguard" not in result.stderr, result.stderr.decode()
        return float(result.stdout)


def measure() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder).resolve())
        for rows in (installing, warm_imports, cold_imports, scaling):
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
    for guard, case in ((False, "not rewritten"), (True, "all loops watched")):
        jobs = (Job("import networkx", before, guard) for before in (OURS, no_hook))
        ours, plain = lab.least(*jobs, rounds=13)
        yield Ratio(f"warm import of networkx, {case} / plain", ours, plain, 1.05, unit="ms")
    names = [f"annotated.part{number}" for number in range(40)]
    for name in names:
        lab.write_module(name.replace(".", "/"), sections=8)
    jobs = (Job(f"import {', '.join(names)}", before) for before in (OURS, no_hook))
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


def scaling(lab: Lab) -> Iterator[Ratio]:
    for name, sections in (("primer", 1), ("sized/small", 20), ("sized/large", 200)):
        lab.write_module(name, sections)
    for template, measured, unit, rounds in ((TIMED, "time", "ms", 3), (TRACED, "memory", "MB", 1)):
        # The primer imports the compiler, a fixed cost that would flatter the ratio.
        before = f"{OURS}, sys; sys.dont_write_bytecode = True; import primer"
        jobs = (
            Job(f"import sized.{size}", before, template=template) for size in ("large", "small")
        )
        large, small = lab.least(*jobs, rounds=rounds)
        yield Ratio(
            f"cold import of a module ten times larger: {measured}", large, small, 11, unit=unit
        )
