"""Every leak that a case marks, and no other."""

import pytest

from scopeguard._settings import Settings
from tests.leaks import cases

CASES = list(cases.read("paths", "ownership", "variations", "false_alarms", "doubts"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_check(case):
    assert bool(case.marked) != (": clean: " in case.title)
    assert cases.found(case.text, cases.EVERY_LEAK) == case.marked


@pytest.mark.parametrize("select", [("SG",), ("SG5",), ("SG50",)])
def test_no_prefix_selects_a_doubtful_leak(select):
    for case in cases.read("doubts"):
        sure = [each for each in case.marked if each[0] != "SG507"]
        assert cases.found(case.text, Settings(select=select)) == sure
