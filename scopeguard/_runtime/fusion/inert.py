"""The gate's interface, never fusing: for where the extension was not built."""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any


def fuse(text: str, /, *arguments: object) -> bool | None:
    """Try to run a kernel. If the answer is true, `fused()` has its results.

    Otherwise nothing has changed, and the code as written must run. None adds that no operand was
    a plain array, so that a loop need not ask again.
    """
    return None


def fused() -> "Any":
    """Hand over the results of the kernel that the calling function has just run."""
    raise RuntimeError("fused() must follow a fuse() that returned True")


fuse.__module__ = fused.__module__ = "scopeguard.rt"


def set_mode(is_enabled: bool, is_eager: bool, /) -> None:
    pass


def counts() -> tuple[int, int]:
    return 0, 0
