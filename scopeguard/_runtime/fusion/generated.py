"""What generated code calls to fuse. `inert.py` documents both."""

from scopeguard._runtime.fusion.controls import gate

__all__ = ["fuse", "fused"]

fuse = gate.fuse
fused = gate.fused
