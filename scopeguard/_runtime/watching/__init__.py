"""Watching loops over ordinary lists, dicts, sets and deques.

`loops` steps the native iterator and raises, `changes` sees what watched code does to a
container, and they meet in the container's watch (`watches`, `list_watches`).

The standard library itself can be watched, so this package imports built-in modules only.
"""

from scopeguard._runtime.watching.marker import guarded

__all__ = ["guarded"]
