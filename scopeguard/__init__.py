"""Exact scopes, NumPy regions and lock-counted containers for ordinary Python.

PYTEST_DONT_REWRITE
"""

from scopeguard._exports import HOMES as _HOMES
from scopeguard._exports import HOOKS as _HOOKS

__version__ = "0.1.0"

TYPE_CHECKING = False  # importing typing would cost more than installing the hook

if TYPE_CHECKING:
    from scopeguard import soa, trail
    from scopeguard._errors import BorrowError, LockError, ScopeError
    from scopeguard._importer import enable
    from scopeguard._runtime.containers import (
        LockedDict,
        LockedList,
        LockedSet,
        lock_count,
        locked,
        set_verify_locks,
    )
    from scopeguard._runtime.owners import drop, move, own
    from scopeguard._runtime.regions import (
        RegionStats,
        region,
        region_stats,
        set_region_cap,
        trim_regions,
    )
    from scopeguard._runtime.regions.comparison import compare
    from scopeguard._runtime.scopes import affine, noraise, scoped, suppressed
    from scopeguard._runtime.watching import guarded

__all__ = [
    "BorrowError",
    "LockError",
    "LockedDict",
    "LockedList",
    "LockedSet",
    "RegionStats",
    "ScopeError",
    "affine",
    "compare",
    "drop",
    "enable",
    "guarded",
    "lock_count",
    "locked",
    "move",
    "noraise",
    "own",
    "region",
    "region_stats",
    "scoped",
    "set_region_cap",
    "set_verify_locks",
    "soa",
    "suppressed",
    "trail",
    "trim_regions",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load a feature on first use, so that a program pays only for those it names."""
        if name in ("soa", "trail"):
            __import__(f"scopeguard.{name}")
            return globals()[name]
        for home, names in (_HOMES | _HOOKS).items():
            if name in names:
                module = __import__(f"scopeguard.{home}", fromlist=names)
                value = globals()[name] = getattr(module, name)
                return value
        raise AttributeError(f"module 'scopeguard' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
