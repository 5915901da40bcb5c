"""Finds NumPy's C interface. The arena imports this when the first region opens."""

import importlib

import numpy


def find() -> tuple[object, bool]:
    """The capsule of C functions, and whether NumPy itself is allowed huge pages."""
    core = "numpy.core" if numpy.__version__.startswith("1.") else "numpy._core"
    native = importlib.import_module(f"{core}._multiarray_umath")
    return native._ARRAY_API, native._get_madvise_hugepage()
