"""Checks that we report each bug in `leaks_data/bugs.toml`, and runs those that have a program.

It prints the table in docs/leaks.md. A bug that is not found, or not shown, fails the run.
"""

import os
import subprocess
import sys
import tempfile
import tomllib

from tests.evidence import leaks_recorder
from tests.evidence.leaks_corpus import DATA, Package, leaks_in, pinned

# Runs the program once to load everything, and then once more to see what it leaves behind.
OBSERVER = """
import gc, os, runpy, sys, warnings
recorder, program, file, line = sys.argv[1:]
warnings.simplefilter("ignore")
exec(program, {})
gc.collect()
gc.disable()
recorder = runpy.run_path(recorder)
recorder["pytest_configure"]()
descriptors = len(os.listdir("/dev/fd"))
exec(program, {})
is_left_open = len(os.listdir("/dev/fd")) > descriptors
gc.collect()
if any((file, int(line)) in frames for frames in recorder["leaks"]):
    print("`ResourceWarning`")
elif is_left_open and not recorder["leaks"]:
    print("descriptor left open")
"""


def shown(bug, package, file, line):
    """What running the bug's program shows, if anything."""
    needed = [package, *pinned(bug.get("needs", ""))]
    paths = os.pathsep.join(str(each.unpacked()) for each in needed)
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [sys.executable, "-c", OBSERVER, leaks_recorder.__file__, bug["program"], file, line],
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": paths, "TMPDIR": scratch},
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
    return done.stdout.strip()


def main():
    failures = 0
    print("| Package | Place | Code | Leak | Running it shows |\n|---|---|---|---|---|")
    for bug in tomllib.loads((DATA / "bugs.toml").read_text(encoding="utf-8"))["bugs"]:
        name, place = bug["place"].split()
        package, (path, line) = Package(*name.split("==")), place.split(":")
        file = package.unpacked() / path
        found = leaks_in(package.unpacked(), [file])
        code = next((each.code for _, each in found if each.location.line == int(line)), None)
        seen = (shown(bug, package, file, line) or None) if "program" in bug else ""
        failures += code is None or seen is None
        print(f"| {package.name} {package.version} | `{place}` | {code} | {bug['leak']} | {seen} |")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
