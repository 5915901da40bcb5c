"""Runs networkx's own tests unwatched and watched, and lists each test whose outcome differs.

Arguments name other packages of tests to run: `networkx` runs them all.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

ALGORITHMS = "bipartite coloring components operators shortest_paths traversal tree"
PACKAGES = ["networkx.classes", *(f"networkx.algorithms.{name}" for name in ALGORITHMS.split())]


def outcomes(folder, packages, *options):
    """Each test's outcome and message, and pytest's output."""
    report = Path(folder, "report.xml")
    report.unlink(missing_ok=True)
    python = [sys.executable, "-X", f"pycache_prefix={folder}"]
    command = [*python, "-m", "pytest", f"--junitxml={report}", *options, "--pyargs", *packages]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if run.returncode not in (0, 1):
        sys.exit(run.stdout + run.stderr)
    found = {}
    for case in ElementTree.parse(report).iter("testcase"):
        marks = [(mark.tag, mark.get("message")) for mark in case]
        found[f"{case.get('classname')}.{case.get('name')}"] = marks[0] if marks else ("passed", "")
    return found, run.stdout


def main(packages):
    with tempfile.TemporaryDirectory() as folder:
        plain, _ = outcomes(folder, packages)
        watched, output = outcomes(folder, packages, "--scopeguard-guard=networkx")
    summaries = [line for line in output.splitlines() if line.startswith("scopeguard")]
    print(*summaries, sep="\n")
    if not any(" loops" in line for line in summaries):
        sys.exit("nothing was watched")
    for name, found in (("unwatched", plain), ("watched", watched)):
        print(f"{name}:", dict(Counter(outcome for outcome, _ in found.values())))
    absent = ("absent", "")
    different = [
        test
        for test in sorted(plain | watched)
        if plain.get(test, absent)[0] != watched.get(test, absent)[0]
    ]
    for test in different:
        print(test, plain.get(test, absent)[0], "->", *watched.get(test, absent))
    return bool(different)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or PACKAGES))
