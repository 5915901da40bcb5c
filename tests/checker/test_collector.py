"""`check` spares the garbage collector a walk over its trees, and loses no garbage by that."""

import gc
import weakref

from scopeguard._compiler.collector import collector_held_back, make_all_objects_old


class Cycle:
    def __init__(self):
        self.itself = self


def test_garbage_that_was_made_old_waits_for_a_full_collection():
    with collector_held_back():
        garbage = weakref.ref(Cycle())
        make_all_objects_old()
        gc.collect(0)
        assert garbage() is not None
    gc.collect()
    assert garbage() is None
