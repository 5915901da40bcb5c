"""What a guarded loop calls."""

from scopeguard._runtime.containers.iterators import LoopGuard

__all__ = ["LoopGuard"]
