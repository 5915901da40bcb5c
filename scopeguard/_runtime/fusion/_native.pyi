from collections.abc import Callable
from typing import Any, TypeAlias

from typing_extensions import TypeVar

# The addresses of a loop, its context and its own data, and whether its flags count.
Loop: TypeAlias = tuple[int, int, int, bool]

MAX_ARGUMENTS: int
MAX_AXES: int
MAX_SLOTS: int

# Typed so that rewritten code passes a type checker: the results have the type that is expected.
_Results = TypeVar("_Results", default=Any)

def fuse(text: str, /, *arguments: object) -> Any: ...
def fused() -> _Results: ...  # type: ignore[type-var]
def attach(attempt: Callable[..., object], array_type: type, large_size: int, /) -> None: ...
def set_mode(is_enabled: bool, is_eager: bool, /) -> None: ...
def counts() -> tuple[int, int]: ...
def plain_attribute(owner: object, name: str, /) -> object:
    """Like `getattr`, but raises AttributeError where that would run code."""

def overlap(target: object, others: list[Any], /) -> int:
    """The worst way in which an array among `others` meets `target`: see `stages.Overlap`."""

def is_writeable(array: object, /) -> bool: ...
def is_numeric(array: object, /) -> bool:
    """Whether it is a plain, aligned array in this machine's byte order, of a type we fuse."""

def numpy_loop(call_info: object, /) -> Loop | None: ...
def cast_loop(source: str, target: str, /) -> Loop | None: ...
def where_loop(itemsize: int, /) -> Loop | None: ...

class Program:
    def __init__(
        self,
        shape: tuple[int, ...],
        slots: list[tuple[int, int, tuple[int, ...]]],  # role, item size, strides; scratch last
        steps: list[tuple[Loop, tuple[int, ...]]],
        takes_rows: bool,
        /,
    ) -> None: ...
    def run(
        self, operands: list[Any], size: int, flags: int, may_stop_early: bool, threads: int, /
    ) -> bool:
        """False if a loop failed or raised one of `flags`. The caller vouches for the layouts."""
