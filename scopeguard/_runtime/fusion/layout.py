"""Memory order: the one that NumPy would give each result, and the shortest walk over it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

Axes = tuple[int, ...]


class Layout(NamedTuple):
    shape: Axes
    strides: Axes

    def stretched(self, shape: Axes) -> Axes:
        """Its strides when it is broadcast to `shape`."""
        own = (0 if length == 1 else stride for length, stride in zip(*self, strict=True))
        return (0,) * (len(shape) - len(self.shape)) + tuple(own)

    def follows(self, order: Axes, shape: Axes) -> bool:
        """Whether it gives NumPy no reason to put the axes in another order than this."""
        strides = self.stretched(shape)
        moving = [abs(strides[axis]) for axis in order if strides[axis]]
        is_default = order == c_order(shape)  # which NumPy keeps in a tie
        return all(a > b or (a == b and is_default) for a, b in pairwise(moving))

    def fills(self, shape: Axes) -> bool:
        """Whether it moves along every axis of `shape`, so that it alone settles their order."""
        strides = self.stretched(shape)
        return all(stride or length == 1 for length, stride in zip(shape, strides, strict=True))

    def is_contiguous(self, order: Axes, itemsize: int) -> bool:
        packed = contiguous(self.shape, order, itemsize)
        return self.stretched(self.shape) == packed.stretched(self.shape)

    def overlaps_itself(self, itemsize: int) -> bool:
        """May be true of some interleaved layouts that do not."""
        reach = itemsize
        for stride, length in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if length > 1 and stride < reach:
                return True
            reach += stride * (length - 1)
        return False


def c_order(shape: Axes) -> Axes:
    """An order lists the axes from the outermost to the innermost."""
    return tuple(range(len(shape)))


def common_order(shape: Axes, layouts: Sequence[Layout]) -> Axes | None:
    """None if they disagree. NumPy's choice then depends on which temporaries it can reuse."""
    candidates = [c_order(shape)]
    for layout in layouts:
        if layout.fills(shape):
            strides = layout.stretched(shape)
            candidates.append(tuple(sorted(c_order(shape), key=lambda axis: -abs(strides[axis]))))
            break
    agreed = (order for order in candidates if all(each.follows(order, shape) for each in layouts))
    return next(agreed, None)


def contiguous(shape: Axes, order: Axes, itemsize: int) -> Layout:
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = itemsize
        itemsize *= shape[axis]
    return Layout(shape, tuple(strides))


def shortest_walk(shape: Axes, order: Axes, layouts: Iterable[Layout]) -> tuple[Axes, list[Axes]]:
    """The shape and each layout's strides, in `order`, with axes merged wherever all allow it."""
    stretched = [layout.stretched(shape) for layout in layouts]
    lengths: list[int] = []
    columns: list[list[int]] = []
    for axis in order:
        length, column = shape[axis], [strides[axis] for strides in stretched]
        if columns and columns[-1] == [stride * length for stride in column]:
            lengths[-1] *= length
            columns[-1] = column
        elif length > 1:
            lengths.append(length)
            columns.append(column)
    return tuple(lengths), list(zip(*columns, strict=True))
