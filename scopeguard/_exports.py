"""The names that `scopeguard` exports, by the module that defines them."""

HOMES = {
    "_errors": ("BorrowError", "LockError", "ScopeError"),
    "_importer": ("enable",),
    "_runtime.containers": (
        "LockedDict",
        "LockedList",
        "LockedSet",
        "lock_count",
        "locked",
        "set_verify_locks",
    ),
    "_runtime.owners": ("drop", "move", "own"),
    "_runtime.regions": ("RegionStats", "region", "region_stats", "set_region_cap", "trim_regions"),
    "_runtime.regions.comparison": ("compare",),
    "_runtime.scopes": ("affine", "noraise", "scoped", "suppressed"),
    "_runtime.watching": ("guarded",),
}
EXPORTS = frozenset({"soa", "trail"}).union(*HOMES.values())

# IPython looks these up for `%load_ext scopeguard`. They are not for programs.
HOOKS = {"_notebook": ("load_ipython_extension", "unload_ipython_extension")}
