# cython: binding=False, always_allow_keywords=False
"""Drives an `@affine` generator: through a context manager, or bare in a lowered scope."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_FINISHED = object()


class GeneratorManager:
    """Behaves as the object that `contextlib.contextmanager` makes, at a fraction of its cost."""

    generator: Any
    # The call, kept until the generator starts, in case this is used as a decorator instead.
    function: Any
    args: Any
    kwargs: Any

    def __enter__(self) -> Any:
        if self.function is None:
            raise RuntimeError("an @affine generator can be entered only once: call it again")
        self.function = self.args = self.kwargs = None
        bound = next(self.generator, _FINISHED)
        if bound is _FINISHED:
            did_not_yield()
        return bound

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        if kind is None:
            if next(self.generator, _FINISHED) is not _FINISHED:
                did_not_stop(self.generator)
            return False
        try:
            return self.throw(kind() if error is None else error, traceback)
        finally:
            del error  # as in `throw`

    def __call__(self, decorated: Any) -> Any:
        """Run each call of `decorated` in a scope of its own."""
        from contextlib import contextmanager

        return contextmanager(self.function)(*self.args, **self.kwargs)(decorated)

    def __repr__(self) -> str:
        return f"<affine {self.generator!r}>"

    def throw(self, error: Any, traceback: Any) -> bool:
        """Raise `error` at the yield. True if the generator swallows it."""
        try:
            self.generator.throw(error)
        except BaseException as outcome:
            if outcome is not error and not _wraps_stop_iteration(outcome, error):
                if isinstance(outcome, StopIteration):
                    return True
                raise
            # The generator let it through, and should not show in its traceback.
            object.__setattr__(error, "__traceback__", traceback)
            return False
        finally:
            del error  # on 3.12 and 3.13 its traceback keeps this frame, through the generator's
        try:
            raise RuntimeError("generator didn't stop after throw()")
        finally:
            self.generator.close()


def _wraps_stop_iteration(outcome: BaseException, error: BaseException) -> bool:
    """Whether `outcome` is what PEP 479 makes of `error` as it leaves a generator."""
    return (
        isinstance(error, StopIteration)
        and isinstance(outcome, RuntimeError)
        and outcome.__cause__ is error
    )


def did_not_yield() -> NoReturn:
    raise RuntimeError("generator didn't yield")


def did_not_stop(generator: Any) -> NoReturn:
    try:
        raise RuntimeError("generator didn't stop")
    finally:
        generator.close()


def new_manager(generator: Any, function: Any, args: Any, kwargs: Any) -> Any:
    manager = GeneratorManager.__new__(GeneratorManager)
    manager.generator = generator
    manager.function = function
    manager.args = args
    manager.kwargs = kwargs
    return manager
