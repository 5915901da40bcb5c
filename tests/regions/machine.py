"""A state machine that does everything twice: in regions, and with NumPy's own allocator.

It runs in a process of its own, since poisoning cannot be switched off again.
"""

import contextvars
import sys
from collections import Counter

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from scopeguard import region, region_stats, set_region_cap, trim_regions
from tests.regions.support import Counters

SMALLEST = 1024
sizes = st.one_of(
    st.integers(1, 9000),
    st.integers(1, 300_000),
    st.sampled_from([1023, 1024, 4032, 4096, 8128, 65536, 3 << 20]),
)
places = st.integers(0, 1000)
has_arrays = precondition(lambda self: self.entries)
seen = Counter()


def outside(function, *arguments, **keywords):
    return contextvars.Context().run(function, *arguments, **keywords)


class Entry:
    """An array, its twin from outside, and the generation that should own it, if any."""

    def __init__(self, array, twin, owner):
        self.array, self.twin, self.owner = array, twin, owner


class Arena(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.open, self.entries = [], []
        self.endings = Counter()
        self.counters = Counters()
        self.cap = region_stats().cap_bytes

    def add(self, array, twin):
        owner = self.open[-1] if self.open and array.nbytes >= SMALLEST else None
        self.entries.append(Entry(array, twin, owner))

    def pick(self, place):
        return self.entries[place % len(self.entries)]

    @rule()
    def enter(self):
        self.open.append(region())
        self.open[-1].__enter__()

    @precondition(lambda self: self.open)
    @rule(place=st.one_of(st.just(-1), places))
    def leave(self, place):
        block = self.open.pop(place % len(self.open))
        block.__exit__(None, None, None)
        ending = "retires" if any(e.owner is block for e in self.entries) else "rewinds"
        self.endings[ending] += 1
        seen[ending] += 1

    @rule(size=sizes, seed=st.integers(0, 250))
    def allocate(self, size, seed):
        twin = outside(np.random.default_rng(seed).integers, 0, 250, size, np.uint8)
        self.add(twin.copy(), twin)

    @rule(size=sizes)
    def allocate_zeros(self, size):
        self.add(np.zeros(size, np.uint8), outside(np.zeros, size, np.uint8))

    @has_arrays
    @rule(place=places)
    def compute(self, place):
        def kernel(x):
            return (np.cumsum(x[::-1] * 3) % 251).astype(np.uint8)

        entry = self.pick(place)
        self.add(kernel(entry.array), outside(kernel, entry.twin))

    @has_arrays
    @rule(place=places, size=sizes)
    def resize(self, place, size):
        entry = self.pick(place)
        entry.array.resize(size, refcheck=False)
        entry.twin.resize(size, refcheck=False)
        seen["resizes"] += entry.owner is not None

    @has_arrays
    @rule(place=places)
    def free(self, place):
        self.entries.remove(self.pick(place))

    @rule(cap=st.sampled_from([None, 0, 8192, 1 << 20, 1 << 28]))
    def limit(self, cap):
        if cap is None:
            trim_regions()
        else:
            set_region_cap(cap)

    @invariant()
    def arrays_equal_their_twins(self):
        assert all(each.array.tobytes() == each.twin.tobytes() for each in self.entries)

    @invariant()
    def counters_are_as_predicted(self):
        assert self.counters.endings == (self.endings["rewinds"], self.endings["retires"])
        assert self.counters.live_bytes == sum(e.array.nbytes for e in self.entries if e.owner)
        assert region_stats().retained_bytes <= region_stats().cap_bytes

    def teardown(self):
        self.entries.clear()
        while self.open:
            self.leave(-1)
        set_region_cap(self.cap)
        assert self.counters.live_bytes == 0


if __name__ == "__main__":
    options = {"derandomize": True, "database": None, "deadline": None, "stateful_step_count": 60}
    run_state_machine_as_test(Arena, settings=settings(max_examples=int(sys.argv[1]), **options))
    print(seen["rewinds"], seen["retires"], seen["resizes"])
