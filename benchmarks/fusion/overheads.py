"""What fusion costs where it has nothing to gain, and what the JIT costs a short script."""

import functools
import inspect
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pymap3d

from benchmarks.fusion import forms, kernels, peers
from benchmarks.harness import Ratio, best_times

_SCRIPT = """
import numpy as np
{functions}
for function, shape in [{calls}]:
    arrays = [np.full(shape, value) for value in (1.1, 1.5, 1.9)]
    for _ in range({repeats}):
        function(*arrays)
"""
_MOST_BEHIND = 0.15  # seconds


def steps(x, y, z, count):
    for _ in range(count):
        dx = 10.0 * (y - x)
        dy = x * (28.0 - z) - y
        dz = x * y - 2.5 * z
        total = dx * dx + dy * dy + dz * dz
    return total


def orbit(x, speed, count):
    for _ in range(count):
        pull = -x * (1.0 + 0.1 * x * x)
        speed = speed + 0.001 * pull
        x = x + 0.001 * speed
    return x


def measure():
    yield from _nothing_to_fuse()
    yield from _short_scripts()


def _nothing_to_fuse():
    operands = {
        "arrays of 8 elements": (np.full(8, 1.5), 300),
        "arrays of 1,000 elements": (np.full(1000, 1.5), 200),
        "arrays of 10,000 elements": (np.full(10_000, 1.5), 40),
        "Series of 1,000 elements": (pd.Series(np.full(1000, 1.5)), 10),
    }
    for name, (operand, count) in operands.items():
        arguments = (operand, operand + 1, operand + 2)
        yield _against_written(f"a loop on {name}", steps, (*arguments, count), turns=count)
        yield _against_written(f"a call on {name}", kernels.lorenz, arguments, calls=count)
    floats = (10.0, 20.0, 30.0)
    yield _against_written("a call of four lines on floats", kernels.lorenz, floats, calls=10_000)
    yield _against_written("`geodetic2ecef` on floats", pymap3d.geodetic2ecef, floats, calls=300)
    case = "a loop of scalar arithmetic"
    yield _against_written(case, orbit, (1.0, 0.0, 30_000), turns=30_000, target=1.25)


def _against_written(case, function, arguments, *, calls=1, turns=1, target=1.05):
    def run(form):
        for _ in range(calls):
            form(*arguments)

    runs = (functools.partial(run, form) for form in (forms.fused(function), function))
    return Ratio(f"{case} / as written", *best_times(*runs, rounds=50, per=calls * turns), target)


def _short_scripts():
    """Each is rewritten. The worst case for the JIT is a script that ends soon after it starts."""
    arithmetic = list(kernels.ARITHMETIC.values())
    scripts = {"a first call on 16 MB": (arithmetic[:1], 1 << 21, 1)}
    for repeats in (5, 20, 80):
        scripts[f"ten kernels, each {repeats} times on 1 MB"] = (arithmetic, 1 << 17, repeats)
    for name, (cases, count, repeats) in scripts.items():
        functions = [inspect.getsource(each) for each in dict.fromkeys(f for f, _ in cases)]
        calls = ", ".join(f"({function.__name__}, {shape(count)})" for function, shape in cases)
        text = _SCRIPT.format(functions="\n".join(functions), calls=calls, repeats=repeats)
        ours, stock = _seconds_of_both(text)
        case = f"a whole script, {name} / NumPy and {_MOST_BEHIND} s"
        yield Ratio(case, 1000 * ours, 1000 * (stock + _MOST_BEHIND), 1, unit="ms")


def _seconds_of_both(text):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("fused.py", "written.py")]
        for path in paths:
            path.write_text(text, encoding="utf-8")
        _seconds("-m", "scopeguard", "rewrite", "--region", "__main__", paths[0])
        if ".fused()" not in paths[0].read_text(encoding="utf-8"):
            raise RuntimeError("the script has nothing to fuse")
        rounds = [[_seconds(path) for path in paths] for _ in range(3)]
    return map(min, zip(*rounds, strict=True))


def _seconds(*arguments):
    """The CPU time of a whole process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = peers.environment_for(peers.STOCK)
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
