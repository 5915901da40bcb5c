"""Finds NumPy's C interface. The arena imports this when the first region opens."""

import importlib

import numpy


def find() -> tuple[object, object, bool]:
    """The capsule of C functions, the variable behind `errstate`, and the huge-page setting."""
    core = "numpy.core" if numpy.__version__.startswith("1.") else "numpy._core"
    native = importlib.import_module(f"{core}._multiarray_umath")
    error_state = getattr(native, "_extobj_contextvar", None)  # new in NumPy 2
    return native._ARRAY_API, error_state, native._get_madvise_hugepage()
