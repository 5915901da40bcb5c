"""Ordinary NumPy code, fused with no edit: `scopeguard run --region __main__ heat.py`."""

import numpy as np
from numpy.typing import NDArray

import scopeguard


def diffuse(plate: NDArray[np.float64], rate: float) -> NDArray[np.float64]:
    """The inside of the plate, after one step of the heat equation."""
    centre = plate[1:-1, 1:-1]
    around = plate[2:, 1:-1] + plate[:-2, 1:-1] + plate[1:-1, 2:] + plate[1:-1, :-2]
    return centre + rate * (around - 4.0 * centre)


scopeguard.compare(diffuse, np.random.default_rng(0).random((1000, 1000)), 0.1)
