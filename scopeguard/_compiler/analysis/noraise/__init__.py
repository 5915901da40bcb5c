"""The no-raise proof, and the `@noraise` promises that are visibly broken."""

from scopeguard._compiler.analysis.noraise.functions import declares_noraise
from scopeguard._compiler.analysis.noraise.promises import broken_promises
from scopeguard._compiler.analysis.noraise.proof import Obstacle, Prover, quote

__all__ = ["Obstacle", "Prover", "broken_promises", "declares_noraise", "quote"]
