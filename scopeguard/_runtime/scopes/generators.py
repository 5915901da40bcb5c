"""The context manager that an `@affine` generator function returns."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FINISHED = object()


class GeneratorManager:
    """Behaves as the object that `contextlib.contextmanager` makes, at a fraction of its cost."""

    generator: Any
    # The call, kept until the generator starts, in case this is used as a decorator instead.
    function: Any
    args: Any
    kwargs: Any

    def __enter__(self) -> Any:
        return self.start()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        if kind is None:
            self.close()
            return False
        return self.throw(kind() if error is None else error, traceback)

    def __call__(self, decorated: Any) -> Any:
        """Run each call of `decorated` in a scope of its own."""
        from contextlib import contextmanager

        return contextmanager(self.function)(*self.args, **self.kwargs)(decorated)

    def __repr__(self) -> str:
        return f"<affine {self.generator!r}>"

    def start(self) -> Any:
        if self.function is None:
            raise RuntimeError("an @affine generator can be entered only once: call it again")
        self.function = self.args = self.kwargs = None
        bound = next(self.generator, _FINISHED)
        if bound is _FINISHED:
            raise RuntimeError("generator didn't yield")
        return bound

    def close(self) -> None:
        """Run the rest of the generator, after a body that did not fail."""
        if self.function is None and next(self.generator, _FINISHED) is not _FINISHED:
            try:
                raise RuntimeError("generator didn't stop")
            finally:
                self.generator.close()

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


def _new_manager(function: Any, args: Any, kwargs: Any) -> GeneratorManager:
    manager = GeneratorManager.__new__(GeneratorManager)
    manager.generator = function(*args, **kwargs) if kwargs else function(*args)
    manager.function = function
    manager.args = args
    manager.kwargs = kwargs
    return manager


def manager_factory(function: Any) -> Any:
    """A function that calls the generator function `function` and returns its manager."""

    def acquire(*args: Any, **kwargs: Any) -> Any:
        return _new_manager(function, args, kwargs)

    return acquire
