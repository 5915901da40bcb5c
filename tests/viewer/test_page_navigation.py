"""Getting about in the page: addresses, the filter, and keys after scrolling."""

import pytest

from tests.viewer.browser import cell, numbers, place, press, texts
from tests.viewer.samples import FILLER, FUSED, PLAIN_ESCAPE, READER, TWO_SITES

pytestmark = pytest.mark.slow

NAMES = {
    "a.py": "def load_all(): ...\ndef reload(): ...\n",
    "pkg/b é.py": TWO_SITES + "class Store:\n    def load(self): ...\n",
    "pkg/loading.py": "",
}
WRAPPING = "".join(f"text_{number} = '{'word ' * 60}'\n" for number in range(70))
MANY_SITES = READER + (WRAPPING + READER.partition("\n")[2]) * 5


def visit(page, fragment):
    page.goto(f"{page.url.partition('#')[0]}#{fragment}")
    page.evaluate("new Promise(done => setTimeout(done))")


def after_layout(page):
    page.evaluate("""async () => {
        for (let turn = 0; turn < 4; turn += 1) await new Promise(requestAnimationFrame);
    }""")


def cursor_is_on_screen(page):
    after_layout(page)
    box, screen = (page.locator(each).bounding_box() for each in (".cursor", "#code"))
    return screen["y"] <= box["y"] < screen["y"] + screen["height"]


def test_a_link_a_reload_and_back_return_to_a_line(view):
    page = view(NAMES)
    visit(page, "pkg/b é.py:15")  # it is folded
    assert place(page) == ("pkg/b é.py", 15) and cursor_is_on_screen(page)
    press(page, "n")
    assert page.url.endswith("#pkg/b%20%C3%A9.py:29")
    page.reload()
    assert place(page) == ("pkg/b é.py", 29)
    page.go_back()
    page.wait_for_selector('.cursor .source[data-line="15"]')
    press(page, "j", "j")
    page.wait_for_url("**/*.py:17")


def test_a_line_that_only_the_generated_side_has_has_an_address(view):
    page = view(READER)
    page.locator(".source:not([data-line]) + .generated").first.click()
    line = numbers(page, ".cursor .generated")
    page.reload()
    assert numbers(page, ".cursor .generated") == line != []


@pytest.mark.parametrize(
    ("fragment", "words"),
    [("gone.py:3", "no file “gone.py”"), ("a.py:99", "a.py has no line 99"), ("%", "no file “%”")],
)
def test_an_address_that_matches_nothing_says_so(view, fragment, words):
    page = view(NAMES)
    assert not page.is_visible("#lost")
    visit(page, fragment)
    assert words in page.text_content("#lost:visible")
    page.click("#files a")
    assert not page.is_visible("#lost")


def test_the_filter_finds_functions_with_exact_names_first(view):
    page = view(NAMES)
    page.fill("#filter", "load")
    assert texts(page, "#matches a > .name") == [
        "Store.load",
        "load_all",
        "pkg/loading.py",
        "reload",
    ]
    press(page, "Enter")
    assert place(page) == ("pkg/b é.py", 33)
    press(page, "/", "ArrowDown", "Enter")
    assert place(page) == ("a.py", 1)


def test_no_match_is_said_and_escape_shows_all_again(view):
    page = view(NAMES)
    listed = texts(page, "nav a:visible")
    page.fill("#filter", "<nothing>")
    assert texts(page, "nav a:visible") == []
    assert page.text_content("#tally") == "No match for “<nothing>”"
    press(page, "Escape")
    assert (page.input_value("#filter"), texts(page, "nav a:visible")) == ("", listed)


def test_every_site_is_on_screen_after_expand_all(view):
    page = view(MANY_SITES)
    page.click("#expand")
    for key, turns in (("n", range(6)), ("p", range(4, -1, -1))):
        for turn in turns:
            press(page, key)
            assert cursor_is_on_screen(page)
            assert place(page) == ("app.py", 4 + 75 * turn)
    press(page, "n", "n", "e")
    assert cursor_is_on_screen(page)


def test_the_keys_go_on_from_where_the_reader_has_scrolled(view):
    page = view(READER + (FILLER * 3 + READER.partition("\n")[2]) * 5, "--context", "all")
    press(page, "n")
    for key, line in (("n", 199), ("p", 134), ("j", 150)):
        for _ in range(2):  # the first scroll is by guessed heights
            cell(page, "source", 150).evaluate(
                "cell => { code.scrollTop += cell.getBoundingClientRect().top - code.offsetTop }"
            )
            after_layout(page)
        press(page, key)
        assert place(page) == ("app.py", line)


@pytest.mark.parametrize("options", [(), ("--ast",)], ids=["code", "trees"])
def test_every_site_and_finding_is_shown(view, options):
    page = view({"app.py": TWO_SITES, "plain.py": FILLER + PLAIN_ESCAPE}, *options)
    assert page.text_content("#summary") == "2 files: 2 sites lowered, 1 error"
    sites = [text.strip() for text in texts(page, ".note + .row .source")]
    assert [site[:3].lower() for site in sites] == ["wit", "for"]
    press(page, "]", "n")
    assert "error SG101" in page.text_content(".note")
    assert "return" in page.text_content(".cursor .source").lower()


def test_the_page_says_what_was_fused_and_what_stopped_the_rest(view):
    page = view(FUSED)
    assert "3 operations" in texts(page, ".note.lowered")[1]
    assert "force(a)" in page.text_content(".note.unlowered")
    # The last site keeps its line, and its note stands above what was put in front of that.
    assert "_sg.fuse(" in texts(page, ".note + .row .generated")[-1]
    press(page, *"nnnn")
    assert place(page) == ("app.py", 8)


def test_a_line_that_is_marked_as_a_change_has_one_reason(view, cli):
    text = (
        "def move(old, new):\n    new.append(old.pop())\n    for each in new:\n        yield each"
    )
    page = view(text, "--guard", "app")
    marked = page.text_content(".note.marked + .row .generated")
    assert marked.strip() == "_sg.appending(new).append(_sg.changing(old).pop())"
    [note] = texts(page, ".note.marked")
    assert "watched loop" in note
    press(page, "n")  # marks are too many to stop at
    assert place(page) == ("app.py", 3)
    assert "# app.py:2: change: " in cli("diff", "app.py", "--guard", "app").out


def test_the_filter_stays_in_sight_in_a_long_list(view):
    page = view({f"module_{number:02}.py": "" for number in range(60)})
    page.click("#files li:last-child a")
    assert page.evaluate("document.querySelector('nav').scrollTop") > 0
    assert page.locator("#filter").bounding_box()["y"] >= page.locator("nav").bounding_box()["y"]


@pytest.mark.parametrize("width", [820, 1400])
def test_every_line_starts_at_one_margin_however_deep(view, width):
    nested = "".join(f"{'    ' * depth}if x:\n" for depth in range(9)) + "    " * 9 + "pass"
    page = view(READER + nested, "--context", "all", width=width)
    starts = page.locator(".generated:not(:empty)").evaluate_all("""cells => cells.map(cell => {
        const range = new Range();
        range.selectNodeContents(cell);
        return Math.round(range.getClientRects()[0].left);
    })""")
    assert len(starts) > 10 and len(set(starts)) == 1


def test_the_chosen_theme_outlasts_a_reload(view):
    page = view(READER)
    press(page, "t")
    page.reload()
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"


@pytest.mark.parametrize("width", [820, 1110])
def test_nothing_breaks_inside_a_word(view, width):
    chain = "configuration.database_settings.connection_parameters(timeout_seconds=limits.default)"
    name = "application_package/subsystem_directory/a_module_with_a_very_long_name_indeed.py"
    page = view({name: READER.replace("file.readline()", chain)}, width=width)
    broken = page.evaluate("""() => {
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        const found = [];
        while (texts.nextNode()) {
            for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
                const range = new Range();
                range.setStart(texts.currentNode, word.index);
                range.setEnd(texts.currentNode, word.index + word[0].length);
                const tops = [...range.getClientRects()].map((box) => box.top);
                if (new Set(tops).size > 1) found.push(word[0]);
            }
        }
        return found;
    }""")
    assert broken == []
