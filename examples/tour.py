"""A scope, a region and a guarded loop. See what each becomes: `scopeguard diff tour.py`."""

import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scopeguard import LockedList, LockError, lock_count, region, region_stats, scoped


def read_strikes(path: Path) -> LockedList[float]:
    with scoped(open(path)) as file:  # closed on every way out
        return LockedList(float(line) for line in file)


@region
def mean_payoff(spots: NDArray[np.float64], strike: float) -> float:
    gain = np.maximum(spots - strike, 0.0)  # one pass over memory, into the arena
    return float(gain.mean())


def report(strikes: LockedList[float]) -> None:
    spots = np.linspace(50.0, 150.0, 131_072)
    for strike in strikes:
        print(f"strike {strike}: {mean_payoff(spots, strike):.3f}, locks: {lock_count(strikes)}")
        try:
            strikes.remove(strike)  # on a plain list, this would skip the next strike
        except LockError:
            print("  not removed: the loop holds a lock")


with scoped(tempfile.TemporaryDirectory()) as folder:
    table = Path(folder, "strikes.txt")
    table.write_text("90\n100\n110\n")
    report(read_strikes(table))
print("regions rewound:", region_stats().rewinds)
