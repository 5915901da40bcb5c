"""What lowered owners call. docs/owners.md shows each method in its place."""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from scopeguard._runtime.owners.signatures import Owners
else:
    from scopeguard._runtime.owners.frame import Owners

__all__ = ["Owners"]
