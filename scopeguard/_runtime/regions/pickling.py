"""Lets `region(library.function)` be pickled, although its name leads to the plain function."""

from __future__ import annotations

import functools
import sys
import types

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, SupportsIndex


def _named_like(function: object) -> object:
    """What pickle would find under the function's name."""
    found = sys.modules.get(getattr(function, "__module__", None) or "")
    for part in getattr(function, "__qualname__", "").split("."):
        found = getattr(found, part, None)
    return found


def keeps_its_name(function: object) -> bool:
    """False of a function that is being decorated, since the wrapper is about to get that name."""
    is_nameless = isinstance(function, types.MethodType) or not hasattr(function, "__qualname__")
    return is_nameless or _named_like(function) is function


class Rewrapped(functools.partial):  # type: ignore[type-arg]
    """Passes for `wrapper`, and is pickled as `wrap(wrapper.__wrapped__)`."""

    __slots__ = ("_wrap",)
    _wrap: Callable[..., Any]

    def __new__(cls, wrapper: Callable[..., Any], wrap: Callable[..., Any]) -> Rewrapped:
        self = super().__new__(cls, wrapper)
        object.__setattr__(self, "_wrap", wrap)
        return self

    def __getattribute__(self, name: str) -> Any:
        if name in ("func", "args", "keywords", "_wrap", "__get__", "__reduce_ex__"):
            return object.__getattribute__(self, name)
        return getattr(self.func, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.func, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.func, name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return repr(self.func)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if _named_like(self) is self:  # after `function = region(function)`
            return self.__qualname__
        return self._wrap, (self.__wrapped__,)
