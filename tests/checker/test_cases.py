"""Every finding that a case marks, and no other."""

import pytest

from tests.checker import cases

PLAIN = list(cases.read("returns", "uses", "stores"))
BY_HAND = list(cases.read("closes", "libraries"))
SCOPED = list(cases.read("scoped"))


def each(listed):
    return pytest.mark.parametrize("case", listed, ids=lambda case: case.title)


@each(PLAIN + BY_HAND + SCOPED)
def test_check(case):
    assert bool(case.marked) != (": clean: " in case.title)
    assert cases.found(case.text) == case.marked
    for found in cases.diagnostics(case.text, ignore=("SG107",)):
        is_guess = f"{found.code}?" in case.text.splitlines()[found.location.line - 1]
        assert found.severity == ("warning" if is_guess else "error")


@each(SCOPED)
def test_the_hook_finds_the_same_in_scopes(case):
    assert cases.found(case.text, as_check=False) == case.certain


@each([case.under_scoped() for case in PLAIN if not case.title.endswith("(plain)")])
def test_the_hook_finds_the_same_once_the_items_are_scoped(case):
    assert cases.found(case.text, as_check=False, ignore=("SG107",)) == case.certain


def test_the_hook_leaves_plain_with_alone():
    for case in PLAIN:
        assert cases.found(case.text, as_check=False) == [], case.title
