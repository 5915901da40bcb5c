"""Runs NumPy's own tests plain, and again with each inside a region, and compares the outcomes.

usage: python -m tests.evidence.regions_numpy [MODULE ...]
The second run poisons reclaimed memory, and loads this file as a pytest plugin.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy
import pytest

from scopeguard import region, region_stats

PACKAGES = ("_core", "linalg", "fft")
# These compile or run other programs, so no array of theirs is in our process.
LEFT_OUT = ("test_cpu_features", "test_cython", "test_limited_api", "test_mem_policy")
REPORT, INSIDE = "REGIONS_NUMPY_REPORT", "REGIONS_NUMPY_INSIDE"

_outcomes = {}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Fixtures too."""
    with region() if os.environ[INSIDE] else contextlib.nullcontext():
        return (yield)


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        outcome = "expected to fail" if hasattr(report, "wasxfail") else report.outcome
        _outcomes[report.nodeid] = outcome


def pytest_sessionfinish():
    report = {"outcomes": list(_outcomes.items()), "stats": region_stats()._asdict()}
    Path(os.environ[REPORT]).write_text(json.dumps(report), encoding="utf-8")


def run(module, folder, inside):
    report = Path(folder, "report.json")
    report.unlink(missing_ok=True)
    environment = {
        REPORT: str(report),
        INSIDE: "1" * inside,
        "SCOPEGUARD_REGIONS": "poison",
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "PYTHONHASHSEED": "0",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "NPY_AVAILABLE_MEM": "1GB",  # NumPy skips the tests that need more
    }
    options = ["-q", "-p", __spec__.name, "-p", "no:cacheprovider", "-m", "not slow"]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", module]
    result = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    if result.returncode not in (0, 1, 5):  # all passed, some failed, none to run
        sys.exit(f"{module}: exit status {result.returncode}\n{result.stdout}{result.stderr}")
    return json.loads(report.read_text(encoding="utf-8"))


def every_module():
    root = Path(numpy.__file__).parent
    for package in PACKAGES:
        for path in sorted((root / package / "tests").glob("test_*.py")):
            if path.stem not in LEFT_OUT:
                yield f"numpy.{package}.tests.{path.stem}"


def main():
    totals, differences = Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        for module in sys.argv[1:] or every_module():
            plain, inside = run(module, folder, inside=False), run(module, folder, inside=True)
            # Paired by order, since some tests have an address in their name.
            for (name, was), (_, now) in zip(plain["outcomes"], inside["outcomes"], strict=True):
                totals[now] += 1
                if was != now:
                    differences += 1
                    print(f"DIFFERENT {module} {name}: {was} outside, {now} inside")
            totals.update({k: inside["stats"][k] for k in ("allocations", "rewinds", "retires")})
            print(f"{module}: {len(inside['outcomes'])} tests", flush=True)
    counts = ", ".join(f"{count:,} {name}" for name, count in totals.items())
    print(f"NumPy {numpy.__version__} in regions: {counts}; {differences} differences")
    if not totals["allocations"]:
        sys.exit("the arena allocated nothing: is its extension built?")
    sys.exit(differences > 0)


if __name__ == "__main__":
    main()
