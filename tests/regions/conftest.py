import gc

import pytest

from tests.regions.support import Counters, in_region


@pytest.fixture
def counters():
    """The collector is off, so that nothing passes only because a cycle happened to be freed."""
    gc.disable()
    yield Counters()
    gc.enable()


@pytest.fixture(autouse=True)
def no_region_is_left_open():
    yield
    assert not in_region()
