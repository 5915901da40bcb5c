"""The line matcher behind patches and `--ast`."""

import random

import pytest

from scopeguard._cli.matching import LineMatcher


@pytest.mark.parametrize("alphabet", [2, 12, 5_000])
def test_the_edits_turn_one_text_into_the_other(alphabet):
    dice = random.Random(alphabet)
    for _ in range(20):
        before = [dice.randrange(alphabet) for _ in range(dice.randrange(400))]
        after = before.copy()
        for _ in range(dice.randrange(8)):
            place = dice.randrange(len(after) + 1)
            new = [dice.randrange(alphabet) for _ in range(dice.randrange(90))]
            after[place : place + dice.randrange(90)] = new
        rebuilt = []
        for verdict, start, stop, first, beyond in LineMatcher(before, after).get_opcodes():
            rebuilt += before[start:stop] if verdict == "equal" else after[first:beyond]
        assert rebuilt == after


@pytest.mark.parametrize("named", [True, False], ids=["distinct", "identical"])
def test_many_changes_cost_linear_work_and_keep_every_common_line(named):
    class Line(str):
        looks = 0

        def __hash__(self):
            Line.looks += 1
            return super().__hash__()

    def work(functions):
        before, after = [], []
        for number in range(functions):
            common = ["return", "", f"def {number * named}"]
            before += map(Line, [*common, "with", "    body"])
            after += map(Line, [*common, "enter", "try", "    body", "finally", "exit"])
        Line.looks = 0
        blocks = LineMatcher(before, after).get_matching_blocks()
        assert sum(block.size for block in blocks) == 4 * functions
        return Line.looks

    assert work(1_000) < 11 * work(100)
