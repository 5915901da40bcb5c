"""The no-raise proof."""

from scopeguard._compiler.analysis.noraise.proof import Obstacle, Prover, quote

__all__ = ["Obstacle", "Prover", "quote"]
