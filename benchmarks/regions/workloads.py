"""Work where an arena has little to gain and something to lose. Each takes the same inputs as a
kernel, or ignores them."""

import numpy as np


def three_operations(x, y, z):
    return (x * y + z).sum()


def zeros_filled(x, y, z):
    counts = np.zeros(len(x))
    counts += x
    return counts.sum()


def zeros_sparse(x, y, z):
    counts = np.zeros(len(x))
    counts[:: len(x) // 8] = 1.0
    return counts[0]


def many_sparse_zeros(x, y, z):
    tables = [np.zeros(len(x)) for _ in range(20)]
    for table in tables:
        table[0] = 1.0
    return len(tables)


def grow_by_resize(x, y, z):
    grown = np.empty(256)
    for step in range(1, 65):
        grown.resize(len(x) * step // 64, refcheck=False)
    return grown[-1:].size


def grow_two_by_turns(x, y, z):
    first, second = np.empty(256), np.empty(256)
    for step in range(1, 65):
        first.resize(len(x) * step // 64, refcheck=False)
        second.resize(len(x) * step // 64, refcheck=False)
    return first.size


def grow_by_append(x, y, z):
    grown = np.empty(0)
    for _ in range(32):
        grown = np.append(grown, x[: len(x) // 32])
    return grown.size


def long_loop(x, y, z):
    for _ in range(300):
        x = np.sqrt(x * y + z)
    return x.sum()


def small_result(x, y, z):
    """2 KB, so that the result itself is in the arena."""
    return (x * y + z).reshape(-1, 256).sum(axis=0)


def tiny_result(x, y, z):
    return (x * y + z).reshape(-1, 4)[0] * 2
