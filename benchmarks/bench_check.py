"""`scopeguard check` beside `ast.parse` alone, and its growth with the size of a function."""

import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Ratio, best_times
from scopeguard._compiler.collector import collector_held_back, make_all_objects_old
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

LIBRARY = Path(sysconfig.get_path("stdlib"))
TESTS = {"test", "tests", "idle_test", "site-packages"}

# Each is timed in a fresh interpreter, imports included.
CHECK = """
import sys, time
start = time.process_time()
from scopeguard._cli.main import main
main(["check", "--jobs", "1", {options}*sys.stdin.read().splitlines()])
assert "libcst" not in sys.modules
print(time.process_time() - start)
"""
PARSE = """
import sys, time
start = time.process_time()
import ast, gc
gc.set_threshold({threshold})
for path in sys.stdin.read().splitlines():
    with open(path, "rb") as file:
        ast.parse(file.read())
print(time.process_time() - start)
"""

# One step of a function. Ten of them make a function of the usual size.
STEPS = {
    "blocks in a row": """
    with open(path) as f{n}:
        rows{n} = csv.reader(f{n})
        for row in rows{n}:
            if row:
                total += len(row)
""",
    "branches in one block": """
        rows{n} = map(str.strip, f)
        for row in rows{n}:
            if row == "{n}":
                kept.append(rows{n})
                break
""",
}


def measure() -> Iterator[Ratio]:
    files = [
        str(path)
        for path in sorted(LIBRARY.rglob("*.py"))
        if TESTS.isdisjoint(path.relative_to(LIBRARY).parts)
    ]
    checks = (CHECK.format(options='"--ignore", "SG5", '), CHECK.format(options=""))
    programs = (*checks, PARSE.format(threshold=700), PARSE.format(threshold=200_000))
    rounds = [[_seconds(program, files) for program in programs] for _ in range(3)]
    ours, with_leaks, parse, tuned = map(min, zip(*rounds, strict=True))
    library = f"standard library, {len(files)} files"
    yield Ratio(f"{library}, without leaks / ast.parse", ours, parse, 3, unit="s")
    yield Ratio("the same / ast.parse with the collector held back", ours, tuned, unit="s")
    yield Ratio(f"{library}, with leaks / ast.parse", with_leaks, parse, 5, unit="s")
    for name, step in STEPS.items():
        for steps in (10, 100):
            large, small = best_times(
                _checking(step, steps * 10), _checking(step, steps), rounds=7, per=10**6
            )
            yield Ratio(f"{name}: {steps * 10} / {steps}", large, small, 12, unit="ms")


def _seconds(program: str, files: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-W", "ignore", "-c", program],
            input="\n".join(files),
            capture_output=True,
            text=True,
            cwd=folder,
            check=True,
        )
    return float(done.stdout.splitlines()[-1])


def _checking(step: str, steps: int):
    head = "import csv\ndef load(path, kept, total):\n    with open(path) as f:\n        pass\n"
    text = head + "".join(step.format(n=n) for n in range(steps))

    def check() -> None:
        with collector_held_back():  # as the command does
            Session(Settings()).check(Source(text))
            make_all_objects_old()

    return check
