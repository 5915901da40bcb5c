"""Reading and writing one cell of a memoryview, as plain Python.

A compiled module gets `c_cells.pxd` under this module's name, so keep the two alike. The caller
has checked the position, and that the format is one of `FORMATS` in `columns.py`.
"""

from typing import Any


def load(memory: Any, position: int) -> Any:
    return memory[position]


def store(memory: Any, position: int, value: Any) -> bool:
    """Store `value` if it is plainly fit for the cell, and say whether it was."""
    kind = memory.format
    if kind in "df":
        fits = type(value) is float or (type(value) is int and abs(value) < 2**63)
        fits = fits and (kind == "d" or -3.4e38 < value < 3.4e38)  # NumPy warns of an overflow
    else:
        fits = type(value) is (bool if kind == "?" else int)
    if fits:
        try:
            memory[position] = value
        except ValueError:
            return False
    return fits


def small_index(index: int) -> int:
    """The index itself. In C, one too large for the machine becomes one that no view has."""
    return index
