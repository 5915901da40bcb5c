"""Takes measurements for one allocator. Each runs in a new process, forked from this idle one,
since a program's speed with glibc depends on what it has freed before.

Reads one JSON request a line, and answers in kind.
"""

import functools
import json
import os
import resource
import sys
import threading
import time
import traceback

import numpy as np

from benchmarks.regions import kernels, workloads


def prepare(form, name, size, source):
    """The call to measure."""
    if form == "warmed up":
        np.empty(30 << 20, dtype=np.uint8)  # once this is freed, glibc keeps smaller blocks
    arguments = kernels.inputs(size)
    if form == "out=":
        scratch = [np.empty_like(each) for each in arguments]
        return functools.partial(kernels.KERNELS[name].with_out, *arguments, *scratch)
    if form == "numexpr":
        import numexpr

        return functools.partial(kernels.KERNELS[name].with_numexpr, numexpr.evaluate, *arguments)
    namespace = {**vars(kernels), **vars(workloads)}
    exec(source, namespace)
    return functools.partial(namespace[name], *arguments)


def usage():
    return resource.getrusage(resource.RUSAGE_SELF)


def peak_bytes():
    return usage().ru_maxrss * 1024


def timed(call, repeats):
    start = time.process_time_ns()
    for _ in range(repeats):
        call()
    return (time.process_time_ns() - start) / repeats


def typical(times):
    """The lower quartile. The least will not do: a virtual machine's CPU clock can stand still."""
    return sorted(times)[len(times) // 4]


def speed(make_call, seconds):
    """Times as many short batches as fit, after a first call that is not counted."""
    call = make_call()
    checksum = float(np.sum(call()))
    timed(usage, 1)  # so that the faults of the measuring code itself are not counted
    faults = usage().ru_minflt
    times = [timed(call, 1)]
    repeats = max(1, int(1e6 / max(times[0], 5000)))
    deadline = time.process_time() + seconds - times[0] / 1e9
    while time.process_time() < deadline:
        times.append(timed(call, repeats))
    faults = (usage().ru_minflt - faults) / (1 + repeats * (len(times) - 1))
    return {"ns": typical(times), "faults": faults, "peak": peak_bytes(), "sum": checksum}


def keeping(make_call, calls):
    """Keeps every result."""
    call, kept = make_call(), []
    batch = min(calls, 100)
    times = [timed(lambda: kept.append(call()), batch) for _ in range(calls // batch)]
    tenth = max(1, len(times) // 10)
    return {"peak": peak_bytes(), "early": typical(times[:tenth]), "late": typical(times[-tenth:])}


def threaded(make_call, threads, calls):
    """Wall-clock time for each call, with that many threads at work."""
    jobs = [make_call() for _ in range(threads)]
    workers = [threading.Thread(target=timed, args=(job, calls)) for job in jobs]
    start = time.perf_counter_ns()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return {"ns": (time.perf_counter_ns() - start) / (calls * threads)}


def answer(measurement, subject, options):
    measure = {"speed": speed, "keeping": keeping, "threaded": threaded}[measurement]
    try:
        return measure(functools.partial(prepare, **subject), **options)
    except Exception:
        return {"error": traceback.format_exc()}


def main():
    for module in sys.argv[1:]:
        __import__(module)
    for line in sys.stdin:
        if child := os.fork():
            if os.waitpid(child, 0)[1]:
                print(json.dumps({"error": "the measuring process died"}), flush=True)
        else:
            print(json.dumps(answer(**json.loads(line))), flush=True)
            os._exit(0)


if __name__ == "__main__":
    main()
