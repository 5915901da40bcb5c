"""What the page puts on the clipboard is the real text."""

from pathlib import Path

import pytest

from tests.viewer.browser import cell, press
from tests.viewer.samples import FILLER, READER

pytestmark = pytest.mark.slow

AWKWARD = (
    READER
    + 'TEXT = """one\n\n  \n\ttwo\xa0🙂 \x1b\\x1b\u202e\f \n"""\n'
    + FILLER
    + READER.partition("\n")[2].replace("first_line", "again")
    + "END = 1"
)


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def select(page, side, start, end):
    """Each end is a line and a column, as drawn."""
    page.evaluate(
        """([side, ...ends]) => {
            const points = ends.flatMap(([line, column]) => {
                const cell = document.querySelector(`.${side}[data-line="${line}"]`);
                const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
                while (texts.nextNode().length < column) column -= texts.currentNode.length;
                return [texts.currentNode, column];
            });
            getSelection().setBaseAndExtent(...points);
        }""",
        [side, start, end],
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_the_button_and_select_all_copy_what_rewrite_writes(view, cli, newline):
    saved = AWKWARD.replace("\n", newline)
    page = view(saved)
    assert page.locator(".fold:not([open])").count()
    assert cli("rewrite", "app.py").status == 0
    written = Path("app.py").read_bytes()
    assert written != saved.encode()
    page.click("#copy-generated")
    assert clipboard(page).encode() == written
    page.click("#copy-source")
    assert clipboard(page) == saved
    press(page, "Control+a", "Control+c")
    assert clipboard(page).encode() == written


@pytest.mark.parametrize("width", [1400, 820])
def test_a_drag_across_a_fold_copies_the_lines_between(view, cli, width):
    page = view(AWKWARD, width=width)
    page.set_viewport_size({"width": width, "height": 1600})
    first, last = (
        page.locator(".generated", has_text=text).bounding_box() for text in ("def first", "END")
    )
    page.mouse.move(first["x"] + 5, first["y"] + 10)
    page.mouse.down()
    page.mouse.move(last["x"] + 400, last["y"] + 10, steps=3)
    page.mouse.up()
    press(page, "Control+c")
    cli("rewrite", "app.py")
    written = Path("app.py").read_bytes().decode()
    assert clipboard(page) == written[written.index("def first") :]


def test_a_selection_may_end_inside_a_line(view):
    page = view(AWKWARD, "--context", "all")
    select(page, "source", (7, 4), (10, len("\ttwo 🙂 \\x1b\\x") + 1))  # UTF-16 counts 🙂 as two
    press(page, "Control+c")
    assert clipboard(page) == ' = """one\n\n  \n\ttwo\xa0🙂 \x1b\\x'
    cell(page, "source", 3).click(click_count=3)
    press(page, "Control+c")
    assert clipboard(page).rstrip("\n") == "def first_line(path):"


def test_a_note_can_be_copied_too(view):
    page = view(READER)
    page.locator(".note b").dblclick(position={"x": 5, "y": 5})
    press(page, "Control+c")
    assert clipboard(page) == "scope"
