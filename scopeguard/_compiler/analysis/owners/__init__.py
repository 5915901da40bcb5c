"""Affine locals: what each mention of an owner means, and which mentions are errors."""

from scopeguard._compiler.analysis.owners.diagnostics import owner_diagnostics

__all__ = ["owner_diagnostics"]
