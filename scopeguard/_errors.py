"""The public exception types."""


class ScopeError(SyntaxError):
    """A module breaks a lifetime rule that the compiler checks."""

    __module__ = "scopeguard"


class BorrowError(RuntimeError):
    """A view conflicts with another, or is used after it ended."""

    __module__ = "scopeguard"


class LockError(RuntimeError):
    """A container was changed under a loop or a lock."""

    __module__ = "scopeguard"
