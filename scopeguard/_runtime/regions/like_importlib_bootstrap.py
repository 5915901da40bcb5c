"""The wrappers of plain calls, which stand aside as far as a Python function can.

`warnings` and `logging` count no frame towards `stacklevel` whose file has "importlib" and
"_bootstrap" in its name. Hence the name of this one.
"""

from __future__ import annotations

from scopeguard._runtime.regions.generated import Region, enter_region

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def wrap_call(function: Callable[..., Any]) -> Callable[..., Any]:
    def in_region(*args: Any, **kwargs: Any) -> Any:
        entered = enter_region()
        try:
            count = len(args)
            if kwargs or not 0 < count <= 4:
                return function(*args, **kwargs)
            # A call with `*` holds its arguments to the end. These hand them over, so that the
            # function can free an array, or resize it.
            held = [*args]
            del args
            if count == 1:
                return function(held.pop())
            if count == 2:
                return function(held.pop(0), held.pop())
            if count == 3:
                return function(held.pop(0), held.pop(0), held.pop())
            return function(held.pop(0), held.pop(0), held.pop(0), held.pop())
        finally:
            entered.leave()

    return in_region


def wrap_call_in(
    new_region: Callable[[], Region], function: Callable[..., Any]
) -> Callable[..., Any]:
    def in_region(*args: Any, **kwargs: Any) -> Any:
        with new_region():
            return function(*args, **kwargs)

    return in_region
