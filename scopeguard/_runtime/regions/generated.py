"""What generated code calls for a region, and what pickled region functions refer to."""

from scopeguard._runtime.regions.backend import arena
from scopeguard._runtime.regions.resumptions import AsyncResumptions, Resumptions

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, TypeAlias

__all__ = ["RELEASED", "AsyncResumptions", "Region", "Resumptions", "enter_region"]

Region: "TypeAlias" = arena.Region
enter_region = arena.enter_region

# Assigned to a function's locals as it returns. Unlike `del`, that works on an unbound name, and
# unlike a literal `None` it passes a type checker.
RELEASED: "Any" = None
