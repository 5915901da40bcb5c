"""Chooses between the C arena and its inert stand-in, once, by `SCOPEGUARD_REGIONS`."""

import os

from scopeguard._runtime.regions.cgroups import memory_limit

__all__ = ["arena"]

_mode = os.environ.get("SCOPEGUARD_REGIONS") or "1"

if _mode == "0":
    from scopeguard._runtime.regions import inert as arena
else:
    try:
        from scopeguard._runtime.regions import _arena as arena  # type: ignore[no-redef]
    except ImportError:
        from scopeguard._runtime.regions import inert as arena

if _limit := memory_limit():
    arena.set_cap(min(arena.set_cap(0), _limit // 16))

if _mode == "poison":
    arena.start_poisoning()
elif _mode not in ("0", "1"):
    import warnings

    warnings.warn(
        f"SCOPEGUARD_REGIONS={_mode!r} is ignored: use 0 (off), 1 (on) or poison",
        RuntimeWarning,
        stacklevel=1,
    )
