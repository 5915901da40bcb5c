"""Exact scopes: one resource, one terminal, and rules for when several things fail at once."""

from scopeguard._runtime.scopes.declarations import noraise
from scopeguard._runtime.scopes.failures import suppressed

TYPE_CHECKING = False

if TYPE_CHECKING:
    from scopeguard._runtime.scopes.signatures import affine, scoped
else:
    from scopeguard._runtime.scopes.declarations import affine
    from scopeguard._runtime.scopes.scope import scoped

__all__ = ["affine", "noraise", "scoped", "suppressed"]
