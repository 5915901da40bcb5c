"""`scopeguard.compare`: one call, measured with regions off and on."""

import copy
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from scopeguard._runtime.fusion import controls
from scopeguard._runtime.regions.backend import arena
from scopeguard._runtime.regions.decorator import region

_SECONDS = 1.5  # enough for the JIT to have started
_LEAST_CALLS, _MOST_CALLS = 4, 1000


class Measurement(NamedTuple):
    seconds: float
    page_faults: int
    fused: int
    declined: int


class RegionComparison(NamedTuple):
    """The fastest call on each side. `same_bits` is None if the results cannot be compared."""

    off: Measurement
    on: Measurement
    same_bits: bool | None

    @property
    def speedup(self) -> float:
        return self.off.seconds / self.on.seconds

    def _ipython_display_(self) -> None:
        """It has been printed already."""


def compare(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> RegionComparison:
    """Print the time and page faults of a call with regions off and on, and if the bits agree.

    The function is called many times, each on a deep copy of the arguments. The bits are those of
    its result and of the arguments afterwards. Other threads see regions go off meanwhile.
    """
    in_region = region(lambda *a, **k: function(*a, **k))
    off: list[Measurement] = []
    on: list[Measurement] = []
    deadline = time.perf_counter() + _SECONDS
    # The sides take turns, so that a slow spell of the machine falls on both.
    while len(on) < _LEAST_CALLS or (len(on) < _MOST_CALLS and time.perf_counter() < deadline):
        with _regions_off():
            off.append(_measure(function, args, kwargs)[0])
        on.append(_measure(in_region, args, kwargs)[0])
    with _regions_off():
        _, expected = _measure(function, args, kwargs)
    _, found = _measure(in_region, args, kwargs)
    comparison = RegionComparison(min(off), min(on), _same_bits(expected, found))
    print(_table(comparison))
    return comparison


@contextmanager
def _regions_off() -> Iterator[None]:
    mode, was_enabled = controls.set_fusion_mode(controls.OFF), arena.set_enabled(False)
    try:
        yield
    finally:
        controls.set_fusion_mode(mode)
        arena.set_enabled(was_enabled)


def _measure(
    function: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Measurement, object]:
    """One call, and all that it may have computed."""
    try:
        args, kwargs = copy.deepcopy((args, kwargs))
    except TypeError as error:
        error.add_note("compare() copies its arguments; pass a lambda that holds this one")
        raise
    before = _counters()
    result = function(*args, **kwargs)
    spent = (b - a for a, b in zip(before, _counters(), strict=True))
    return Measurement(*spent), (result, args, kwargs)


def _counters() -> tuple[Any, ...]:
    try:
        from resource import RUSAGE_SELF, getrusage
    except ImportError:  # Windows
        return time.perf_counter(), 0, *controls.gate.counts()
    return time.perf_counter(), getrusage(RUSAGE_SELF).ru_minflt, *controls.gate.counts()


def _same_bits(a: Any, b: Any) -> bool | None:
    from numpy import ndarray  # not above, where `from scopeguard import *` would load it

    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, dict):
        a, b = [*a.items()], [*b.items()]
    if isinstance(a, list | tuple):
        parts = [len(a) == len(b), *map(_same_bits, a, b)]
        return False if False in parts else None if None in parts else True
    if type(a) is ndarray and a.dtype.kind in "fc" and a.dtype == b.dtype:
        a, b = _with_one_nan(a), _with_one_nan(b)
    try:
        return pickle.dumps(a) == pickle.dumps(b)
    except (pickle.PicklingError, TypeError, AttributeError):
        return None


def _with_one_nan(array: Any) -> tuple[object, ...]:
    """A NaN's payload is not among the bits that are promised."""
    from numpy import nan, where

    parts = (array.real, array.imag) if array.dtype.kind == "c" else (array,)
    return array.shape, [where(part != part, nan, part).tobytes() for part in parts]


def _table(comparison: RegionComparison) -> str:
    lines = [f"{'':12}{'time':>12}{'page faults':>13}{'fused':>7}{'declined':>10}"]
    sides = {"off": comparison.off, "on": comparison.on}
    for label, (seconds, faults, fused, declined) in sides.items():
        lines.append(f"regions {label:4}{seconds * 1e3:9.3f} ms{faults:13,}{fused:7}{declined:10}")
    verdict = {
        True: "the bits agree",
        False: "the bits DIFFER (does the function give the same result twice?)",
        None: "the results cannot be compared",
    }[comparison.same_bits]
    lines.append(f"{comparison.speedup:.2f} times as fast, and {verdict}")
    if not comparison.on.fused and not comparison.on.declined:
        lines.append("Nothing was offered for fusion, which needs the import hook or a rewrite.")
    return "\n".join(lines)
