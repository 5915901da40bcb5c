"""What a second rewrite must leave alone, beyond the golden cases."""

from tests.modes import lower


def test_a_star_import_does_not_hide_the_first_rewrite():
    first = lower("def show(rows):\n    for row in rows: print(row)\nfrom os import *", watch=True)
    assert first.changed
    assert not lower(first.text, watch=True).changed
