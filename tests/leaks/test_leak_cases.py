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


@pytest.mark.parametrize(
    "lines",
    [
        ["s = open(p)", "if s.read(): return 1", "return 2  # here"],
        ["s = open(p)", "if s.read(): return 1", "print(2)  # here"],
        ["s = socket.create_connection(p)", "s.sendall(b'?')", "s.recv(1)  # here", "s.close()"],
    ],
)
def test_the_label_is_on_the_likeliest_way_out(lines):
    text = "\n    ".join(["import socket\ndef f(p):", *lines])
    (leak,) = cases.leaks(text)
    (label,) = leak.labels
    assert text.splitlines()[label.location.line - 1].endswith("# here")
