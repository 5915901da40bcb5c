"""Regions beside stock NumPy, better allocators, hand-written `out=` code and numexpr.

Each figure comes from a fresh process, and is CPU time except for threads. A kernel row is the
geometric mean of six kernels, and names the one where regions do worst. It also draws
docs/images/regions.png.
"""

import contextlib
import sys
from collections.abc import Iterator
from statistics import fmean, geometric_mean

from benchmarks.harness import Ratio, best_times
from benchmarks.regions import peers, plot, workloads
from benchmarks.regions.kernels import KERNELS
from benchmarks.regions.peers import GLIBC, OUT, REGION, STOCK, TCMALLOC, WRAPPER

KB, MB = 1 << 10, 1 << 20
# Rounds for each size. Small arrays need more, since their speed varies with where they land.
ROUNDS = {64: 3, 4 * KB: 3, 64 * KB: 5, 256 * KB: 5, MB: 5, 8 * MB: 2, 64 * MB: 1, 256 * MB: 1}
SECONDS = 0.02
LEVEL = 0.97  # within the noise of a quiet machine
NO_LOSS = 0.93

NOTHING_TO_GAIN = {
    workloads.three_operations: (64, KB),
    workloads.zeros_filled: (4 * KB, MB, 64 * MB),
    workloads.zeros_sparse: (64 * KB, MB, 16 * MB, 256 * MB),
    workloads.many_sparse_zeros: (256 * KB, 8 * MB),
    workloads.grow_by_resize: (64 * KB, MB, 64 * MB),
    workloads.grow_two_by_turns: (64 * KB, MB, 64 * MB),
    workloads.grow_by_append: (64 * KB, 8 * MB),
}


def measure() -> Iterator[Ratio]:
    if TCMALLOC not in peers.available():
        print("tcmalloc is left out: install libtcmalloc-minimal4", file=sys.stderr)
    yield from entering()
    with contextlib.closing(peers.Workers()) as workers:
        results = {}
        for size in ROUNDS:
            results[size] = run_kernels(workers, size)
            yield from speed_rows(size, results[size])
            yield from memory_rows(size, results[size])
        plot.draw(results)
        yield from nothing_to_gain(workers)
        yield from peak_memory(workers)
        yield from two_threads(workers)


def entering():
    @contextlib.contextmanager
    def nothing():
        yield

    def empty():
        pass

    def calling(function):
        def run():
            for _ in range(10_000):
                function()

        return run

    forms = {"rewritten": peers.compiled(REGION, empty), "plain": peers.compiled(WRAPPER, empty)}
    runs = map(calling, (empty, nothing()(empty), *forms.values()))
    call, decorated, *ours = best_times(*runs, per=10_000)
    for form, cost in zip(forms, ours, strict=True):
        case = f"entering and leaving, {form} / an empty `@contextmanager` decorator"
        yield Ratio(case, cost - call, decorated - call, 0.25)


def run_kernels(workers, size):
    """Each peer's reply for each kernel."""
    replies = {}
    for name, kernel in KERNELS.items():
        request = ("speed", kernel.plain, size)
        replies[name] = workers.best(peers.available(), ROUNDS[size], *request, seconds=SECONDS)
        expected = replies[name][STOCK]["sum"]
        for peer, reply in replies[name].items():
            if abs(reply["sum"] - expected) > 1e-6 * abs(expected):
                raise RuntimeError(f"{peer} computes {reply['sum']} for {name}, not {expected}")
    return replies


def target(peer, size):
    if peer == STOCK and size <= 4 * KB:
        return NO_LOSS
    if peer == STOCK and 256 * KB <= size <= 64 * MB:
        return 3 if size <= MB else 1.3
    if peer in (GLIBC, TCMALLOC) and size >= 64 * KB:
        return LEVEL
    return 0.8 if peer == OUT else None


def speed_rows(size, replies):
    def microseconds(peer):
        return geometric_mean(each[peer]["ns"] for each in replies.values()) / 1000

    for peer in peers.available()[1:]:
        gain, worst = min((r[peer]["ns"] / r[REGION]["ns"], name) for name, r in replies.items())
        case = f"{plot.size_name(size)} kernels / {peer} (worst: {worst}, {gain:.2f}x)"
        yield Ratio(case, microseconds(REGION), microseconds(peer), target(peer, size), True, "µs")


def memory_rows(size, replies):
    def means(field, scale=1):
        return [fmean(r[peer][field] for r in replies.values()) / scale for peer in (REGION, STOCK)]

    if size >= 256 * KB:
        name = f"{plot.size_name(size)} kernels"
        yield Ratio(f"{name}, page faults a call / stock", *means("faults"), unit="faults")
        yield Ratio(f"{name}, peak memory / stock", *means("peak", MB), unit="MB")


def nothing_to_gain(workers):
    for workload, sizes in NOTHING_TO_GAIN.items():
        for size in sizes:
            best = workers.best((REGION, STOCK), 3, "speed", workload, size, seconds=SECONDS)
            case = f"{workload.__name__.replace('_', ' ')}, {plot.size_name(size)} / stock"
            yield Ratio(
                case, best[REGION]["ns"] / 1000, best[STOCK]["ns"] / 1000, NO_LOSS, True, "µs"
            )


def peak_memory(workers):
    for case, workload, calls in (
        ("300 steps on 1 MB in one region", workloads.long_loop, 1),
        ("10,000 calls that each keep 2 KB", workloads.small_result, 10_000),
        ("10,000 calls that each keep 32 B", workloads.tiny_result, 10_000),
    ):
        size = MB if calls == 1 else 256 * KB
        ours, stock = (
            workers.ask(peer, "keeping", workload, size, calls=calls) for peer in (REGION, STOCK)
        )
        yield Ratio(
            f"peak memory, {case} / stock", ours["peak"] / MB, stock["peak"] / MB, 1.3, unit="MB"
        )
        if calls > 1:
            yield Ratio(f"{case}, time of the last / the first", ours["late"], ours["early"], 1.1)


def two_threads(workers):
    for size, calls in ((MB, 100), (8 * MB, 10)):
        request = ((REGION, STOCK), 3, "threaded", KERNELS["moneyness"].plain, size)
        one, two = (workers.best(*request, threads=count, calls=calls) for count in (1, 2))
        ours, stock = (100 * two[peer]["ns"] / one[peer]["ns"] for peer in (REGION, STOCK))
        case = f"{plot.size_name(size)}, scaling to two threads / stock's"
        yield Ratio(case, ours, stock, LEVEL, True, "%")
        case = f"{plot.size_name(size)}, time a call with two threads / stock"
        yield Ratio(case, two[REGION]["ns"] / 1000, two[STOCK]["ns"] / 1000, None, True, "µs")
