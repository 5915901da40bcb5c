"""Hears of the exceptions that a test expected. Neither pytest nor unittest has a hook for it."""

from collections.abc import Callable
from typing import Any
from unittest import case

import pytest


def listen_for_expected(
    listener: Callable[[BaseException], None], patch: pytest.MonkeyPatch
) -> None:
    """Until `patch` is undone."""
    info: Any = pytest.ExceptionInfo
    fill, create = info.fill_unfilled, info.from_exception.__func__
    context: Any = case._AssertRaisesContext
    leave = context.__exit__

    def fill_unfilled(self: object, exc_info: Any) -> None:  # `with pytest.raises(...)`
        listener(exc_info[1])
        fill(self, exc_info)

    def from_exception(cls: type, exception: BaseException, *rest: Any, **named: Any) -> Any:
        listener(exception)  # `pytest.raises(Error, function)`
        return create(cls, exception, *rest, **named)

    def leave_assert_raises(self: object, kind: Any, error: Any, trace: Any) -> Any:
        __tracebackhide__ = True
        if is_expected := leave(self, kind, error, trace):
            listener(error)
        return is_expected

    patch.setattr(info, "fill_unfilled", fill_unfilled)
    patch.setattr(info, "from_exception", classmethod(from_exception))
    patch.setattr(context, "__exit__", leave_assert_raises)
