from hypothesis import given, settings
from hypothesis import strategies as st

from scopeguard._cli.viewer.alignment import AlignedRow, Stretch, align, guess_origins, stretches
from scopeguard._cli.viewer.comparison import compare_code
from scopeguard._compiler.backend.source_map import LineOrigin
from tests.modes import lower
from tests.viewer.samples import FILLER, READER, with_body

seeded = settings(derandomize=True, deadline=None, max_examples=200)
any_origins = st.lists(st.builds(LineOrigin, st.integers(1, 12), st.booleans()), max_size=30)


def pairs(rows):
    return [(row.source, row.generated) for row in rows]


def copies(*lines):
    return [LineOrigin(line, changed=False) for line in lines]


@seeded
@given(any_origins)
def test_every_line_appears_once_in_order_and_only_beside_its_origin(origins):
    rows = align(12, origins)
    assert [row.source for row in rows if row.source] == list(range(1, 13))
    assert [row.generated for row in rows if row.generated] == list(range(1, len(origins) + 1))
    for row in rows:
        assert row.source in (0, row.origin)
        assert not row.generated or origins[row.generated - 1].line == row.origin
        assert row.changed or (row.source and not origins[row.generated - 1].changed)


@seeded
@given(any_origins, st.sets(st.integers(1, 12), max_size=2), st.integers(0, 3))
def test_folds_hide_no_change_and_no_note(origins, noted, context):
    rows = align(12, origins)
    found = stretches(rows, noted, context)
    assert [index for each in found for index in range(*each[:2])] == list(range(len(rows)))
    for start, stop, folded in found:
        near = rows[max(0, start - context) : stop + context]
        assert not (folded and any(row.changed or row.source in noted for row in near))


def test_a_block_that_is_copied_twice_stands_beside_its_first_copy():
    rows = align(4, copies(1, 2, 3, 2, 3, 4))
    assert pairs(rows) == [(1, 1), (2, 2), (3, 3), (0, 4), (0, 5), (4, 6)]


def test_a_hoisted_line_does_not_drag_the_rest_out_of_line():
    assert pairs(align(4, copies(4, 1, 2, 3))) == [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]


def test_only_a_run_worth_folding_is_folded():
    rows = [AlignedRow(line, line, line, changed=line in (1, 6)) for line in range(1, 12)]
    assert stretches(rows, (), context=1) == [Stretch(0, 7, False), Stretch(7, 11, True)]


def test_origins_are_guessed_through_indentation():
    origins = guess_origins(["a", "b", "c"], ["a", "new", "  b", "changed"])
    assert origins == [(1, False), (1, True), (2, False), (3, True)]


def test_the_users_line_is_not_confused_with_generated_code_that_reads_the_same():
    comparison = compare_code(lower(with_body("try:", "    pass", "finally:", "    pass")))
    tries = [
        row.origin
        for row in comparison.rows
        if row.generated and comparison.generated.lines[row.generated - 1].strip() == "try:"
    ]
    assert tries == [4, 6]
    assert not next(row for row in comparison.rows if row.source == 6).changed


def test_only_the_text_that_was_not_copied_is_marked():
    runs = compare_code(lower(READER)).source.runs(4)
    assert "".join(run.text for run in runs if not run.differs).split() == ["open(path)file"]
    assert [run.syntax for run in runs if run.text in ("with", "open")] == ["keyword", "builtin"]


def test_a_fold_names_the_definition_that_goes_on_after_it():
    padding = "".join(f"    {line}\n" for line in FILLER.splitlines())
    comparison = compare_code(
        lower(READER.replace("def", f"{FILLER}def").replace("    with", f"{padding}    with"))
    )
    [fold] = [each for each in comparison.stretches(1) if each.folded]
    assert comparison.fold_label(fold).endswith(" unchanged lines · def first_line")
