"""SG107 warns of a generator that its consumer may abandon, and not of one that is driven."""

import textwrap

import pytest

from tests.modes import lower

DRIVEN = {
    "a dependency of another module": ("", "yield db", ""),
    "that wraps the resource": ("", "store = Store(session=db)\nyield {'store': store}", ""),
    "that yields nothing": ("", "yield", ""),
    "that commits afterwards": ("", "try: yield db\nexcept OSError: db.undo()\nelse: db.do()", ""),
    "on either branch": ("", "if fresh: yield db\nelse: yield Store(db)", ""),
    "a dependency here": ("", "yield db.begin()", "def view(db=Depends(provide)): ..."),
    "a fixture": ("@framework.anything(scope='module')", "yield db.begin()", "provide()"),
}
ITERATED = {
    "in a loop": ("", "for row in db: yield db", ""),
    "twice": ("", "yield db\nyield db", "Depends(provide)"),
    "delegating": ("@framework.anything", "yield from db", ""),
    "data": ("", "yield db.read()", ""),
    "data from a builtin": ("", "yield list(db)", ""),
    "stepped by hand": ("", "yield db", "db = next(provide())"),
}


def codes(decorator, body, use):
    body = textwrap.indent(body, " " * 8)
    function = f"{decorator}\ndef provide():\n    with scoped(connect()) as db:\n{body}\n"
    found = lower(f"from scopeguard import scoped\n{function}{use}\n").diagnostics
    return {each.code for each in found}


@pytest.mark.parametrize("parts", DRIVEN.values(), ids=DRIVEN)
def test_a_generator_that_a_framework_drives(parts):
    assert codes(*parts) == set()


@pytest.mark.parametrize("parts", ITERATED.values(), ids=ITERATED)
def test_a_generator_that_is_iterated(parts):
    assert "SG107" in codes(*parts)
