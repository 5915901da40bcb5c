"""Serves one peer. The process lives on from case to case, so its allocator is warmed up.

Reads one JSON request a line, and answers in kind.
"""

import functools
import hashlib
import json
import sys
import time

import numpy as np

import scopeguard
from benchmarks.fusion import forms, kernels, libraries

_FORMS = {
    "plain": lambda function: function,
    "fused": forms.fused,
    "numexpr": forms.with_numexpr,
    "numba": forms.with_numba,
    "pythran": forms.with_pythran,
}
_WARMING_SECONDS, _TIMING_SECONDS = 0.1, 0.08


@functools.cache
def prepared(form, function):
    return _FORMS[form](function)


def call_for(form, case, size):
    numbers, count = np.random.default_rng(0), size // 8
    if case in libraries.CALLS:
        arguments = libraries.arguments_for(case, count, numbers)
        return functools.partial(libraries.function_named(case), *arguments)
    function, shape = kernels.CASES[case]
    sample = numbers.uniform(1, 2, (3, 4099))
    arrays = [np.resize(row, shape(count)) for row in sample]
    return functools.partial(prepared(form, function), *arrays)


def timed(call):
    wall, cpu = time.perf_counter_ns(), time.process_time_ns()
    call()
    return time.process_time_ns() - cpu, time.perf_counter_ns() - wall


def repeated(call, seconds, least):
    times, deadline = [], time.process_time() + seconds
    while len(times) < least or time.process_time() < deadline:
        times.append(timed(call))
    return times


def fingerprint(result):
    parts = [np.asarray(each) for each in (result if isinstance(result, tuple) else [result])]
    sample = np.concatenate([part.reshape(-1)[::101] for part in parts])
    return {"sum": float(sample.sum()), "bits": hashlib.sha256(sample.tobytes()).hexdigest()}


def answer(form, case, size):
    """The lower quartile of the times, since a virtual machine's CPU clock can stand still."""
    call = call_for(form, case, size)
    started = time.process_time()
    reply = fingerprint(call())
    repeated(call, _WARMING_SECONDS - (time.process_time() - started), least=size < 1 << 27)
    times = repeated(call, _TIMING_SECONDS, least=2 if size > 1 << 27 else 4)
    cpu, wall = (sorted(column)[len(times) // 4] for column in zip(*times, strict=True))
    return reply | {"cpu": cpu, "wall": wall}


def main(form):
    if form == "fused":
        scopeguard.enable(*libraries.PACKAGES, region=True)
        # Loading LLVM spends the JIT's allowance, and one case is too short to earn it back.
        repeated(call_for(form, "polynomial", 1 << 20), seconds=1, least=1)
    np.empty(30 << 20, np.uint8)  # as in any program that has loaded data: see `bench_regions`
    for line in sys.stdin:
        print(json.dumps(answer(form, *json.loads(line))), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
