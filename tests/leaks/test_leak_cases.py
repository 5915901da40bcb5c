"""Every leak that a case marks, and no other."""

import pytest

from tests.leaks import cases

CASES = list(cases.read("paths", "ownership", "variations", "false_alarms"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_check(case):
    assert bool(case.marked) != (": clean: " in case.title)
    assert cases.found(case.text) == case.marked
