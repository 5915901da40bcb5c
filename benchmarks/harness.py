"""Timing and reporting for every benchmark."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Ratio(NamedTuple):
    """Our cost against a peer's. With `faster`, the ratio is a speed-up and the target a floor."""

    case: str
    ours: float
    peer: float
    target: float | None = None
    faster: bool = False
    unit: str = "ns"

    def row(self) -> str:
        ratio = self.peer / self.ours if self.faster else self.ours / self.peer
        suffix = "x faster" if self.faster else "x"
        goal = ""
        if self.target is not None:
            met = ratio >= self.target if self.faster else ratio <= self.target
            bound = "at least" if self.faster else "at most"
            goal = f"{bound} {self.target:g}: {'met' if met else '**missed**'}"
        ours, peer = (f"{_rounded(cost)} {self.unit}" for cost in (self.ours, self.peer))
        return f"| {self.case} | {ours} | {peer} | {ratio:.2f}{suffix} | {goal} |"


def _rounded(cost: float) -> str:
    return f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}"


def best_times(*runs: Callable[[], object], rounds: int = 25, per: int = 1) -> list[float]:
    """The least CPU time of each run, in ns for each of its `per` operations.

    The runs take turns, so that a slow spell of the machine falls on all alike.
    """
    best = [float("inf")] * len(runs)
    for _ in range(rounds):
        for index, run in enumerate(runs):
            start = time.process_time_ns()
            run()
            best[index] = min(best[index], (time.process_time_ns() - start) / per)
    return best
