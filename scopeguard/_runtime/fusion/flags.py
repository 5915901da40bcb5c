"""What would happen if the code as written met a floating-point error."""

import warnings
from functools import cache
from typing import Any, NamedTuple

from numpy import geterr

_BITS = {"divide": 1, "over": 2, "under": 4, "invalid": 8}  # NumPy's own


class Policy(NamedTuple):
    watched: int  # the flags that are not ignored
    strict: dict[str, Any]  # the `errstate` that raises for exactly those
    only_warns: bool

    def lets_code_finish(self) -> bool:
        """Whether an error can neither raise nor run code that might look at an array."""
        # Since Python 3.14, a context may have filters of its own.
        filters = getattr(warnings, "_get_filters", lambda: warnings.filters)()
        return (
            self.only_warns
            and warnings.showwarning is getattr(warnings, "_showwarning_orig", None)
            and getattr(warnings, "defaultaction", None) != "error"
            and not any(row[0] == "error" and issubclass(RuntimeWarning, row[2]) for row in filters)
        )


def current_policy() -> Policy:
    return _policy(*geterr().items())


@cache
def _policy(*reactions: tuple[str, str]) -> Policy:
    watched = {error: reaction for error, reaction in reactions if reaction != "ignore"}
    return Policy(
        sum(_BITS[error] for error in watched),
        dict.fromkeys(watched, "raise"),
        only_warns=set(watched.values()) <= {"warn"},
    )
