"""Views of an array that already exists."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike, NDArray

from scopeguard._runtime.soa.layout import lost_meaning
from scopeguard._runtime.soa.loans import lend_array
from scopeguard._runtime.soa.table import Table, table_over
from scopeguard._runtime.soa.view import View

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class ReadSpan(View, NDArrayOperatorsMixin):
    """Shared access to an array. NumPy's functions and operators take it as that array."""

    __module__ = "scopeguard.soa"
    __slots__ = ()

    @property
    def array(self) -> NDArray[Any]:
        """The same memory as a NumPy array, which must not outlive the view."""
        return self._array(0)

    @overload
    def __getitem__(self, index: slice) -> Self: ...
    @overload
    def __getitem__(self, index: object) -> Any: ...
    def __getitem__(self, index: Any) -> object:
        if isinstance(index, slice):
            return self._slice(index)
        found = self._array(0)[index]
        return found.item() if isinstance(found, np.number | np.bool_) else found

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in self._positions())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self._array(0)
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        outputs = options.get("out", ())
        for target in inputs[:1] if method == "at" else outputs:
            if isinstance(target, ReadSpan):
                target._loan.check_store()
                _check_meaning(inputs)
        if outputs:
            options["out"] = tuple(map(_unwrapped, outputs))
        result = getattr(ufunc, method)(*map(_unwrapped, inputs), **options)
        return outputs[0] if len(outputs) == 1 else result

    def _store(self, index: Any, value: ArrayLike) -> None:
        self._loan.check_store()
        _check_meaning(value)
        self._arrays[0][index] = _unwrapped(value)

    if not TYPE_CHECKING:
        __setitem__ = _store  # refuses with a BorrowError that says why


class WriteSpan(ReadSpan):
    """Exclusive access to an array. Stores go straight to it, by NumPy's rules."""

    __module__ = "scopeguard.soa"
    __slots__ = ()

    def __setitem__(self, index: object, value: ArrayLike) -> None:
        self._store(index, value)


def _check_meaning(value: object) -> None:
    if lost := lost_meaning(value):
        raise TypeError(f"a span holds bare values, so it cannot take {lost}")


def _unwrapped(value: object) -> object:
    return value._array(0) if isinstance(value, ReadSpan) else value


class Span:
    """An existing array, lent out by the rules of a table. `span` makes one."""

    __module__ = "scopeguard.soa"
    __slots__ = ("_array",)

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    def read(self) -> ReadSpan:
        """A shared view. Raises `BorrowError` while a write view of this memory is live."""
        return ReadSpan((self._array,), lend_array(self._array, False))

    def write(self) -> WriteSpan:
        """An exclusive view. Raises `BorrowError` while any other view of this memory is live."""
        return WriteSpan((self._array,), lend_array(self._array, True))

    def __len__(self) -> int:
        return len(self._array)

    def __repr__(self) -> str:
        return f"<Span of {self._array.dtype}, shape {self._array.shape}>"


@overload
def span(array: NDArray[np.number[Any] | np.bool_]) -> Span: ...
@overload
def span(array: NDArray[np.void]) -> Table[Any]: ...  # type: ignore[overload-overlap, unused-ignore]
@overload
def span(array: "NDArray[Any] | ReadableBuffer") -> Span: ...
def span(array: Any) -> Span | Table[Any]:
    """Lend out an existing array or buffer, without copying it.

    The views of a structured array have its fields as columns, like those of a table.
    """
    if not isinstance(array, np.ndarray):
        try:
            array = memoryview(array)
        except TypeError:
            given = type(array).__name__
            raise TypeError(f"span() takes a NumPy array or a buffer, not {given}") from None
    _check_meaning(array)
    array = np.asarray(array).view()  # its shape is then ours alone
    if array.ndim == 0:
        raise ValueError("span() takes an array with at least one dimension")
    return table_over(array) if array.dtype.names else Span(array)
