"""Watching loops over ordinary lists, dicts, sets and deques.

`sources` finds the containers behind a loop, and `loops` checks each of its steps. `changes` sees
what watched code does to a container, and `calls` when other code did something. They meet in the
container's watch (`watches`; for a list, `places` and `list_watches`). A harmed loop goes to
`blame`, which enters it in the `ledger` and, unless in report mode, raises.

The standard library itself can be watched, so this package imports built-in modules only.
"""

from scopeguard._runtime.watching.marker import guarded

__all__ = ["guarded"]
