"""Affine locals: resources that end with their function, unless they have left it."""

from scopeguard._runtime.owners.markers import drop, move, own

__all__ = ["drop", "move", "own"]
