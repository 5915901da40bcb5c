"""Runs three packages' own tests as written and fused, and compares the outcomes.

usage: python -m tests.evidence.fusion_suites DOWNLOADS [PACKAGE ...]
`make fusion-suites` fills that folder with pvlib's tests and the pytest plugin that they need.

Their arrays are tiny, so the second run fuses every size and compiles at once. Their assertions
have tolerances, so the bits that each test hands to `numpy.testing` are compared too. Both runs
load this file as a pytest plugin.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from scopeguard import region_stats

PACKAGES = ("pymap3d", "pvlib", "colour")
LEFT_OUT = [
    # These folders hold no formulas, and some of their tests would reach the network.
    *("iotools", "io", "plotting", "utilities", "examples"),
    # These spend minutes in SciPy's optimisers and in sampling.
    *("recovery", "volume", "characterisation"),
]
ASSERTIONS = ("allclose", "almost_equal", "array_almost_equal", "array_equal", "equal")
REPORT = "FUSION_SUITES_REPORT"

_outcomes, _bits, _fused_in = {}, {}, set()
_digests = []


def _recording(assertion):
    @functools.wraps(assertion)
    def record(*arguments, **options):
        for value in arguments[:1]:
            if isinstance(value, np.ndarray | float) and np.asarray(value).dtype.kind in "biuf":
                array = np.asarray(value)
                _digests.append(hashlib.sha256(np.where(array == array, array, 0).tobytes()))
        return assertion(*arguments, **options)

    return record


def _stay_offline(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        pytest.skip("it would use the network")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests():
    sys.addaudithook(_stay_offline)
    for name in ASSERTIONS:
        setattr(np.testing, f"assert_{name}", _recording(getattr(np.testing, f"assert_{name}")))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    np.random.seed(0)
    _digests.clear()
    before = region_stats().fused
    result = yield
    _bits[item.nodeid] = [digest.hexdigest()[:16] for digest in _digests]
    if region_stats().fused > before:
        _fused_in.add(item.nodeid)
    return result


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        outcome = "expected to fail" if hasattr(report, "wasxfail") else report.outcome
        _outcomes[report.nodeid] = outcome


def pytest_sessionfinish():
    report = {"outcomes": _outcomes, "bits": _bits, "tests": len(_fused_in)}
    report["runs"] = region_stats().fused
    Path(os.environ[REPORT]).write_text(json.dumps(report), encoding="utf-8")


def run(tests, plugins, folder, *options):
    report = Path(folder, "report.json")
    report.unlink(missing_ok=True)
    environment = {
        REPORT: str(report),
        "SCOPEGUARD_FUSE": "eager",
        "SCOPEGUARD_JIT": "eager",
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), str(Path(plugins).resolve())]),
        "PYTHONHASHSEED": "0",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    loaded = (Path(__file__).stem, "scopeguard.pytest_plugin", "pytest_mock", "no:cacheprovider")
    command = [sys.executable, "-m", "pytest", "-q", tests]
    command += [*options, *(f"-p{name}" for name in loaded), f"--config-file={os.devnull}"]
    command += [f"--rootdir={tests}", *(f"--ignore={tests / name}" for name in LEFT_OUT)]
    result = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    if result.returncode not in (0, 1):  # all passed, some failed
        sys.exit(f"{tests}: exit status {result.returncode}\n{result.stdout}{result.stderr}")
    return json.loads(report.read_text(encoding="utf-8"))


def is_unchanged(package, tests, plugins):
    with tempfile.TemporaryDirectory() as folder:
        written = run(tests, plugins, folder)
        fused = run(tests, plugins, folder, f"--scopeguard-region={package}")
    differences = [
        f"DIFFERENT {part} of {name}"
        for part in ("outcomes", "bits")
        for name in sorted(written[part] | fused[part])
        if written[part].get(name) != fused[part].get(name)
    ]
    outcomes = ", ".join(f"{n:,} {each}" for each, n in Counter(fused["outcomes"].values()).items())
    print(
        *differences,
        *(f"fails: {name}" for name, outcome in fused["outcomes"].items() if outcome == "failed"),
        f"{package} {version(packages_distributions()[package][0])}: {outcomes}; "
        f"{fused['runs']:,} fused runs in {fused['tests']:,} tests; "
        f"{sum(map(len, fused['bits'].values())):,} values compared; {len(differences)} differ",
        sep="\n",
        flush=True,
    )
    return fused["runs"] and not differences


def main(downloads, *packages):
    places = {name: Path(find_spec(name).origin).parent for name in PACKAGES}
    places["pvlib"] = Path(downloads, f"pvlib-{version('pvlib')}", "tests").resolve()
    plugins = Path(downloads, "plugins")
    results = [is_unchanged(name, places[name], plugins) for name in packages or PACKAGES]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
