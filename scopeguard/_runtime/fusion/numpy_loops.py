"""Every use of NumPy's private names. Where one has changed, nothing is fused."""

import importlib
from functools import cache
from typing import Any, NamedTuple

import numpy

from scopeguard._runtime.fusion import _native
from scopeguard._runtime.fusion.interruptions import pass_on_interruption
from scopeguard._runtime.fusion.kernel import Declined

CASTS_BY_VALUE = numpy.__version__.startswith("1.")
_CORE = "numpy.core" if CASTS_BY_VALUE else "numpy._core"


def _from_core(module: str, name: str) -> Any:
    """Taken from where it is defined, since `numpy.where` and the like may be patched."""
    try:
        return getattr(importlib.import_module(f"{_CORE}.{module}"), name)
    except (ImportError, AttributeError) as error:
        pass_on_interruption(error)
        return object()


WHERE = _from_core("multiarray", "where")
CLIP = _from_core("fromnumeric", "clip")
# By identity. Another library's ufuncs may warn, raise or keep state from inside their loops.
_UFUNCS = {
    id(found): found
    for found in _from_core("_multiarray_umath", "__dict__").values()
    if type(found) is numpy.ufunc and found.nout == 1 and found.signature is None
}


def is_elementwise(function: object) -> bool:
    return id(function) in _UFUNCS


def ufunc_named(name: str) -> Any:
    found = _from_core("_multiarray_umath", name)
    if not is_elementwise(found):
        raise Declined
    return found


class UfuncLoop(NamedTuple):
    dtypes: tuple[Any, ...]  # of the operands, and then of the result
    loop: "_native.Loop"
    call_info: object  # owns what the loop points to


@cache  # also keeps every loop alive
def find_loop(ufunc: Any, operands: tuple[str | type, ...]) -> UfuncLoop:
    """Each operand is a dtype's character, or `int`, `float` or `complex` for a weak scalar."""
    given = [numpy.dtype(each) if isinstance(each, str) else each for each in operands]
    try:
        dtypes, call_info = ufunc._resolve_dtypes_and_context((*given, None))
        ufunc._get_strided_loop(call_info)
    except (AttributeError, TypeError, ValueError, RuntimeError) as error:
        pass_on_interruption(error)
        raise Declined from error
    loop = _native.numpy_loop(call_info)
    if loop is None:
        raise Declined
    return UfuncLoop(dtypes, loop, call_info)
