from collections.abc import Callable
from typing import Any, TypeAlias

from typing_extensions import TypeVar

# The addresses of a loop, its context and its own data, and whether its flags count.
Loop: TypeAlias = tuple[int, int, int, bool]

MAX_ARGUMENTS: int
MAX_AXES: int
MAX_SLOTS: int
MAX_THREADS: int

# Typed so that rewritten code passes a type checker: the results have the type that is expected.
_Results = TypeVar("_Results", default=Any)

def fuse(text: str, /, *arguments: object) -> Any: ...
def fused() -> _Results: ...  # type: ignore[type-var]
def attach(attempt: Callable[..., object], large_size: int, /) -> None: ...
def set_mode(is_enabled: bool, is_eager: bool, /) -> None: ...
def counts() -> tuple[int, int]: ...
def plain_attribute(owner: object, name: str, /) -> object:
    """Like `getattr`, but raises AttributeError where that would run code."""

def overlap(target: object, others: list[Any], /) -> int:
    """The worst way in which an array among `others` meets `target`: see `stages.Overlap`."""

def is_writeable(array: object, /) -> bool: ...
def know_types(
    pending: object, array: type, scalars: frozenset[type], integers: frozenset[type], /
) -> None: ...
def has_array(*operands: object) -> bool:
    """Whether one is pending or has axes. TypeError unless all are plain numbers or arrays."""

def operate(function: object, /, *operands: object) -> object:
    """Pending if `has_array`, and else what the function gives."""

def plain_item(owner: object, index: object, /) -> object:
    """`owner[index]`, but TypeError where that would run code or copy an array."""

def read_steps(values: list[Any], steps: tuple[tuple[object, ...], ...], /) -> int:
    """Each step is where to put a result, a function, and where its arguments are.

    Says how many results are pending.
    """

def describe(values: list[Any], indexes: tuple[int, ...], /) -> tuple[object, Any]:
    """A key with the types and layouts of those values, and None.

    If all their arrays have one shape in C order, the key leaves it out, and one of them follows.
    """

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
