"""Which columns a record type has, and which values each column takes."""

import dataclasses
import operator
import typing
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, SupportsComplex, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import NDArray

_BUILTIN_DTYPES: dict[object, type[np.generic]] = {float: np.float64, int: np.int64, bool: np.bool_}
_FIELD_TYPES = "float, int, bool or a sized NumPy number type such as numpy.float32"


_PLAIN_SCALARS = frozenset({float, int, bool})


def lost_meaning(value: object) -> str | None:
    """What `value` is, if bare numbers cannot stand for it. NumPy would store them regardless."""
    kind = type(value)
    if kind in _PLAIN_SCALARS or kind is np.ndarray:
        return None
    if isinstance(value, list | tuple):
        if _PLAIN_SCALARS.issuperset(map(type, value)):
            return None
        return next(filter(None, map(lost_meaning, value)), None)
    if isinstance(value, np.generic):
        return None
    is_array = isinstance(value, np.ndarray)
    if is_array and _has_masked_cells(getattr(value, "mask", False)):
        return "masked values; say what stands for them, with `.filled(value)`"
    for name in ("unit", "units"):  # astropy's name, and that of pint and unyt
        if (is_array or hasattr(kind, name)) and getattr(value, name, None) is not None:
            return "a quantity with a unit; convert it, and take its bare number"
    return None


def _has_masked_cells(mask: Any) -> bool:
    mask = np.asarray(mask)
    if mask.dtype.names:
        return any(_has_masked_cells(mask[name]) for name in mask.dtype.names)
    return mask.dtype.kind == "b" and bool(mask.any())


def _to_bool(value: SupportsIndex) -> bool:
    return bool(value if isinstance(value, np.bool_) else operator.index(value))


def _to_int(value: SupportsIndex) -> int:
    return int(value) if isinstance(value, np.bool_) else operator.index(value)


def _to_float(value: SupportsFloat) -> SupportsFloat:
    if type(value) is float or type(value) is np.longdouble:
        return value
    if isinstance(value, str | bytes | bytearray | memoryview | np.complexfloating):
        raise TypeError  # float() would parse the text, or drop the imaginary part
    return float(value)


def _to_complex(value: SupportsComplex) -> SupportsComplex:
    if isinstance(value, str):
        raise TypeError
    return value if isinstance(value, np.number) else complex(value)


class _Conversion(NamedTuple):
    convert: Callable[[Any], object]
    takes: str  # the dtype kinds that are stored without losing their meaning


_KINDS = {
    "b": _Conversion(_to_bool, "biu"),
    "i": _Conversion(_to_int, "biu"),
    "u": _Conversion(_to_int, "biu"),
    "f": _Conversion(_to_float, "biuf"),
    "c": _Conversion(_to_complex, "biufc"),
}


class Field:
    """One column. Unlike NumPy, it never truncates, parses, wraps or unmasks what it stores."""

    __slots__ = ("_kind", "_range", "dtype", "label", "name")

    def __init__(self, title: str, name: str, dtype: np.dtype[Any]) -> None:
        self.name = name
        self.label = f"{title}.{name}"
        self.dtype = dtype
        if dtype.kind not in _KINDS:
            raise TypeError(f"field {self.label} has dtype {dtype}; use {_FIELD_TYPES}")
        self._kind = _KINDS[dtype.kind]
        limits = np.iinfo(dtype) if dtype.kind in "iu" else None
        self._range = range(limits.min, limits.max + 1) if limits else None

    def scalar(self, value: object) -> object:
        """`value`, ready to be stored in one cell."""
        if type(value) not in _PLAIN_SCALARS:
            self._check_meaning(value)
            # float() would parse an array of text, and count the ticks of a date.
            if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "mMSU":
                raise self._wrong_type(value.dtype.type.__name__)
        try:
            number = self._kind.convert(value)
        except TypeError:
            raise self._wrong_type(type(value).__name__) from None
        if self._range is not None and number not in self._range:
            raise OverflowError(f"{number} does not fit {self.label}, which holds {self.dtype}")
        return number

    def cells(self, value: object, count: int) -> object:
        """`value`, ready to be stored in a column of `count` cells."""
        self._check_meaning(value)
        array: NDArray[Any] = np.asarray(value)
        if array.ndim == 0:
            return self.scalar(array[()])
        if array.shape != (count,):
            raise ValueError(f"{self.label} has {count} rows here, not shape {array.shape}")
        if count and array.dtype != self.dtype:
            if array.dtype.kind not in self._kind.takes:
                raise self._wrong_type(f"an array of {array.dtype}")
            if self._range is not None:
                self.scalar(array.min())
                self.scalar(array.max())
        return array

    def _check_meaning(self, value: object) -> None:
        if lost := lost_meaning(value):
            raise self._wrong_type(lost)

    def _wrong_type(self, given: str) -> TypeError:
        return TypeError(f"{self.label} holds {self.dtype}, so it cannot store {given}")


class RecordLayout(NamedTuple):
    title: str
    fields: tuple[Field, ...]
    record: type[Any] | None  # None for a structured array, whose rows copy out as tuples

    def build(self, values: tuple[object, ...]) -> object:
        """A record with these values. Like `copy.copy`, this does not run `__init__`."""
        if self.record is None or issubclass(self.record, tuple):
            return tuple.__new__(self.record or tuple, values)
        record = object.__new__(self.record)
        for field, value in zip(self.fields, values, strict=True):
            object.__setattr__(record, field.name, value)
        return record


def layout_of_record(record: type) -> RecordLayout:
    title = record.__name__
    fields = tuple(
        Field(title, name, _dtype_of(f"{title}.{name}", hint))
        for name, hint in _field_hints(record).items()
    )
    if not fields:
        raise TypeError(f"{title} has no annotated fields, so there are no columns to allocate")
    return RecordLayout(title, fields, record)


def layout_of_dtype(dtype: np.dtype[Any]) -> RecordLayout:
    fields = tuple(Field("record", name, dtype[name]) for name in dtype.names or ())
    return RecordLayout("record", fields, None)


def _field_hints(record: type) -> dict[str, object]:
    try:
        hints = typing.get_type_hints(record)
    except NameError as error:
        raise TypeError(f"cannot resolve the field types of {record.__name__}: {error}") from None
    if dataclasses.is_dataclass(record):
        return {field.name: hints[field.name] for field in dataclasses.fields(record)}
    return {
        name: hint
        for name, hint in hints.items()
        if hint is not ClassVar and typing.get_origin(hint) is not ClassVar
    }


def _dtype_of(label: str, hint: object) -> np.dtype[Any]:
    while isinstance(hint, typing.NewType):
        hint = hint.__supertype__
    if isinstance(hint, type):
        scalar = _BUILTIN_DTYPES.get(hint, hint)
        if scalar in np.sctypeDict.values() and np.dtype(scalar).kind in _KINDS:
            return np.dtype(scalar)
        hint = hint.__name__
    raise TypeError(f"field {label} has type {hint}; use {_FIELD_TYPES}")
