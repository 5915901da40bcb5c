"""Syntax trees are many objects and little garbage, so collecting among them is time lost."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_held_back(allocations: int = 200_000) -> Iterator[None]:
    """The more allocations between collections, the less time in all, and the longer each pause."""
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0] and allocations)  # 0 means never
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def make_all_objects_old() -> None:
    """Otherwise the collector walks them all twice, as soon as it is no longer held back."""
    gc.freeze()
    gc.unfreeze()
