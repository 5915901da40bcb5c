"""Regions: NumPy's array data from an arena. The allocator itself is C, in `native/`."""

from scopeguard._runtime.regions.decorator import region
from scopeguard._runtime.regions.memory import (
    RegionStats,
    region_stats,
    set_region_cap,
    trim_regions,
)

__all__ = ["RegionStats", "region", "region_stats", "set_region_cap", "trim_regions"]
