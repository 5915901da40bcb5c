"""Looking at the arena's memory, and limiting it."""

import operator
import sys
from collections import namedtuple

from scopeguard._runtime.fusion.controls import gate
from scopeguard._runtime.regions.backend import arena

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import NamedTuple

    class _ArenaStats(NamedTuple):
        rewinds: int
        retires: int
        live_bytes: int
        retained_bytes: int
        cap_bytes: int
        allocations: int

else:
    _ArenaStats = namedtuple(
        "RegionStats", "rewinds retires live_bytes retained_bytes cap_bytes allocations"
    )


class RegionStats(_ArenaStats):
    """`fused` and `declined` are attributes only, so that it still unpacks into six values."""

    __module__ = "scopeguard"

    fused = 0
    declined = 0

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, fused={self.fused}, declined={self.declined})"


def region_stats() -> RegionStats:
    """A snapshot of the arena, for the whole process.

    `rewinds` and `retires` count the generations that ended without and with survivors.
    `live_bytes` is the array data in the arena now, and `allocations` counts all there has been.
    `retained_bytes` is idle memory kept for reuse, which never exceeds `cap_bytes`.
    `fused` counts the runs of a fused kernel, and `declined` the times that one was offered and
    the code as written ran instead.
    """
    stats = RegionStats(*arena.stats())
    stats.fused, stats.declined = gate.counts()
    return stats


def trim_regions() -> int:
    """Return the arena's idle memory to the system, and say how many bytes that was."""
    return arena.trim()


def set_region_cap(cap_bytes: int) -> int:
    """Keep at most this many idle bytes from now on. Returns the cap that it replaces."""
    cap_bytes = operator.index(cap_bytes)
    if cap_bytes < 0:
        raise ValueError(f"the region cap is a number of bytes and cannot be {cap_bytes}")
    return arena.set_cap(min(cap_bytes, sys.maxsize))
