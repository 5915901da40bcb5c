"""Looking at the arena's memory, and limiting it."""

import operator
import sys
from collections import namedtuple

from scopeguard._runtime.regions.backend import arena

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import NamedTuple

    class RegionStats(NamedTuple):
        rewinds: int
        retires: int
        live_bytes: int
        retained_bytes: int
        cap_bytes: int
        allocations: int

else:
    RegionStats = namedtuple(
        "RegionStats",
        "rewinds retires live_bytes retained_bytes cap_bytes allocations",
        module="scopeguard",
    )


def region_stats() -> RegionStats:
    """A snapshot of the arena, for the whole process.

    `rewinds` and `retires` count the generations that ended without and with survivors.
    `live_bytes` is the array data in the arena now, and `allocations` counts all there has been.
    `retained_bytes` is idle memory kept for reuse, which never exceeds `cap_bytes`.
    """
    return RegionStats(*arena.stats())


def trim_regions() -> int:
    """Return the arena's idle memory to the system, and say how many bytes that was."""
    return arena.trim()


def set_region_cap(cap_bytes: int) -> int:
    """Keep at most this many idle bytes from now on. Returns the cap that it replaces."""
    cap_bytes = operator.index(cap_bytes)
    if cap_bytes < 0:
        raise ValueError(f"the region cap is a number of bytes and cannot be {cap_bytes}")
    return arena.set_cap(min(cap_bytes, sys.maxsize))
