"""Syntax trees are many objects and little garbage, so collecting among them is time lost."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_COLLECT_AFTER = 200_000


@contextmanager
def collector_held_back() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0] and _COLLECT_AFTER)  # 0 means never
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
