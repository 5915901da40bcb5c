"""Fusion beside stock NumPy, better allocators, numexpr, Numba and Pythran.

Each peer has a process of its own, which is warmed up. Figures are CPU time, but for those with two
threads. It also draws docs/images/fusion.png.
"""

import contextlib
import sys
from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.fusion import kernels, libraries, overheads, peers, plot
from benchmarks.fusion.peers import (
    EVALUATOR,
    FUSED,
    FUSED_TWO,
    NUMBA,
    NUMEXPR_TWO,
    PYTHRAN,
)
from benchmarks.harness import Ratio
from benchmarks.regions.peers import GLIBC, NUMEXPR, STOCK, TCMALLOC
from benchmarks.regions.plot import size_name

MB = 1 << 20
SIZES = (MB, 8 * MB, 64 * MB, 256 * MB)
TRANSCENDENTAL_SIZES = (MB, 16 * MB)
LIBRARY_SIZE = 16 * MB

# Our side, the peer, and the least speed-up.
ARITHMETIC = [
    (FUSED, STOCK, 3),
    (FUSED, TCMALLOC, 2),
    (FUSED, NUMEXPR, 1),
    (FUSED, NUMBA, 1),
    (FUSED, PYTHRAN, 1),
    (FUSED, NUMEXPR_TWO, 1),
    (FUSED_TWO, NUMEXPR_TWO, 1),
    (EVALUATOR, STOCK, None),
]
TRANSCENDENTAL = [(FUSED, TCMALLOC, 1), (FUSED_TWO, TCMALLOC, 1.7)]
LIBRARIES = [(FUSED, GLIBC, 1.3), (FUSED, STOCK, None), (FUSED_TWO, GLIBC, None)]


def measure() -> Iterator[Ratio]:
    yield from overheads.measure()
    with contextlib.closing(peers.Workers()) as workers:
        arithmetic = run(workers, ARITHMETIC, kernels.ARITHMETIC, SIZES)
        for ours, peer, target in available(ARITHMETIC):
            yield mean_row("arithmetic and stencils", arithmetic, ours, peer, target)
        for size in SIZES:
            part = {key: replies for key, replies in arithmetic.items() if key[1] == size}
            yield mean_row(f"the same, {size_name(size)} only", part, FUSED, STOCK, None)

        slow = run(workers, TRANSCENDENTAL, kernels.TRANSCENDENTAL, TRANSCENDENTAL_SIZES, rounds=5)
        for ours, peer, target in available(TRANSCENDENTAL):
            for (case, size), replies in slow.items():
                yield row(
                    f"{case}, {size_name(size)}: {ours} / {peer}", [replies], ours, peer, target
                )

        calls = run(workers, LIBRARIES, libraries.CALLS, [LIBRARY_SIZE], rounds=5)
        for ours, peer, target in LIBRARIES:
            yield mean_row(
                f"library functions, {size_name(LIBRARY_SIZE)}", calls, ours, peer, target
            )
        for (case, _), replies in calls.items():
            yield row(f"`{case}` / {GLIBC}", [replies], FUSED, GLIBC, None)
    plot.draw(arithmetic, calls)


def available(contests):
    return [contest for contest in contests if peers.is_available(contest[1])]


def run(workers, contests, cases, sizes, rounds=1):
    """Each peer's fastest reply, by case and size. A close contest needs more rounds."""
    for absent in {contest[1] for contest in contests if contest not in available(contests)}:
        print(f"{absent} is left out, since it is not installed", file=sys.stderr)
    named = [peer for contest in available(contests) for peer in contest[:2]]
    everyone = list(dict.fromkeys([STOCK, *named]))
    results = {}
    for size in sizes:
        for case in cases:
            turns = [{p: workers.ask(p, case, size) for p in everyone} for _ in range(rounds)]
            results[case, size] = {
                peer: min((turn[peer] for turn in turns), key=lambda reply: reply["wall"])
                for peer in everyone
            }
            check(case, results[case, size])
    workers.close()  # each has kept the memory of its largest case
    return results


def check(case, replies):
    """Only fusion promises NumPy's bits."""
    expected = replies[STOCK]
    for peer, reply in replies.items():
        is_close = abs(reply["sum"] - expected["sum"]) <= 1e-9 * abs(expected["sum"])
        is_ours = peer in (FUSED, FUSED_TWO, EVALUATOR)
        if not is_close or (is_ours and reply["bits"] != expected["bits"]):
            raise RuntimeError(f"{peer} and NumPy disagree on {case}")


def times(replies, ours, peer):
    clock = "wall" if {ours, peer} & {FUSED_TWO, NUMEXPR_TWO} else "cpu"
    return replies[ours][clock], replies[peer][clock]


def row(case, all_replies, ours, peer, target):
    sides = zip(*(times(replies, ours, peer) for replies in all_replies), strict=True)
    return Ratio(case, *(geometric_mean(side) / 1e6 for side in sides), target, True, "ms")


def mean_row(title, results, ours, peer, target):
    def gain(key):
        our_time, their_time = times(results[key], ours, peer)
        return their_time / our_time

    worst = min(results, key=gain)
    remark = f"worst: {worst[0]}, {size_name(worst[1])}, {gain(worst):.2f}x"
    return row(f"{title}: {ours} / {peer} ({remark})", results.values(), ours, peer, target)
