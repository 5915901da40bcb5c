"""The `--html` page, in headless Chromium."""

import pytest

from tests.modes import lower
from tests.viewer.browser import cell, numbers, place, press, texts
from tests.viewer.samples import ESCAPE, PLAIN_LOOP, READER, TWO_SITES, UNLOWERED, with_body

pytestmark = pytest.mark.slow

PROJECT = {"a.py": TWO_SITES, "b.py": PLAIN_LOOP, "pkg/c.py": UNLOWERED, "pkg/d.py": READER}


def generated_from(text, line):
    origins = lower(text).source_map.line_origins()
    return [number for number, origin in enumerate(origins, 1) if origin.line == line]


def test_the_two_sides_are_the_source_and_the_generated_code(view):
    page = view(TWO_SITES, "--context", "all")
    assert texts(page, ".source[data-line]") == TWO_SITES.splitlines()
    assert texts(page, ".generated[data-line]") == lower(TWO_SITES).text.splitlines()
    assert texts(page, '.source[data-line="3"] .keyword') == ["def"]


def test_the_list_has_each_file_with_its_counts(view):
    page = view(PROJECT | {"bad.py": "x = = 1"})
    assert texts(page, "#files .name") == ["a.py", "pkg/c.py", "pkg/d.py"]
    assert texts(page, "#files .lowered") == ["2", "1"]
    assert texts(page, "#files .unlowered") == ["2"]
    assert texts(page, "#quiet .name") == ["b.py"]
    assert texts(page, "#problems li") == ["bad.py:1:5: syntax error: invalid syntax"]
    assert page.text_content("#summary") == "4 files: 3 sites lowered, 2 left as written"


def test_a_file_has_an_address(view):
    page = view(PROJECT)
    page.click("text=c.py")
    page.wait_for_selector("#path:has-text('pkg/c.py')")
    page.reload()
    assert place(page) == ("pkg/c.py",)
    page.go_back()
    page.wait_for_selector("#path:has-text('a.py')")


@pytest.mark.parametrize("side", ["source", "generated"])
def test_pointing_at_a_line_lights_up_its_counterpart(view, side):
    page = view(TWO_SITES)
    generated = generated_from(TWO_SITES, 4)
    far = cell(page, "generated", generated[-2])
    background = "cell => getComputedStyle(cell).backgroundColor"
    unlit = far.evaluate(background)
    cell(page, side, 4 if side == "source" else generated[-1]).hover()
    assert numbers(page, ".lit .source") == [4]
    assert numbers(page, ".lit .generated") == generated
    assert far.evaluate(background) != unlit
    assert page.text_content("#status").startswith(f"Source line 4 → generated {generated[0]}")
    page.hover("h1")
    assert numbers(page, ".lit .cell") == []


def test_reasons_stand_above_their_sites(view):
    page = view(TWO_SITES)
    assert numbers(page, ".note + .row .source") == [4, 29]
    for note, decision in zip(texts(page, ".note"), lower(TWO_SITES).decisions, strict=True):
        assert f"{decision.outcome} {decision.reason}".replace("`", "") in note


def test_a_diagnostic_stands_at_the_code_that_it_points_at(view):
    page = view(ESCAPE)
    assert numbers(page, ".note.error + .row .source") == [5]
    assert page.text_content(".note.error").startswith("error SG101 ")
    assert texts(page, ".source .flagged") == ["file"]
    assert page.is_visible("#caveat")


def test_unchanged_code_is_folded(view):
    page = view(TWO_SITES)
    hidden = cell(page, "source", 15)
    assert not hidden.is_visible()
    page.click("text=17 unchanged lines")
    hidden.wait_for()
    page.click("text=17 unchanged lines")
    hidden.wait_for(state="hidden")
    page.click("text=Expand all")
    hidden.wait_for()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_until_it_is_switched(view, scheme):
    page = view(READER, scheme=scheme)
    white = "getComputedStyle(document.body).backgroundColor === 'rgb(255, 255, 255)'"
    assert page.evaluate(white) == (scheme == "light")
    press(page, "t")
    assert page.evaluate(white) == (scheme == "dark")


def test_keys_walk_the_sites_of_every_file(view):
    page = view(PROJECT)
    sites = [("a.py", 4), ("a.py", 29), ("pkg/c.py", 4), ("pkg/c.py", 7), ("pkg/d.py", 4)]
    for site in (*sites, sites[-1]):
        press(page, "n")
        assert place(page) == site
    for site in reversed(sites[:-1]):
        press(page, "p")
        assert place(page) == site
    assert numbers(page, ".lit .generated") == generated_from(TWO_SITES, 4)


def test_keys_walk_lines_and_folds(view):
    page = view(TWO_SITES)
    press(page, "n", "n", "k", "ArrowUp", "k")
    assert place(page) == ("app.py", 26)
    press(page, "k")
    assert page.text_content(".cursor") == "17 unchanged lines"
    press(page, "Enter", "j", "ArrowDown")
    assert place(page) == ("app.py", 10)
    press(page, "Enter")
    assert page.text_content(".cursor") == "17 unchanged lines"
    assert not cell(page, "source", 10).is_visible()


def test_keys_choose_files(view):
    page = view(PROJECT)
    press(page, "]", "]", "]")
    assert place(page) == ("b.py",)
    press(page, "[", "[")
    assert place(page) == ("pkg/c.py",)
    press(page, "/", "/", "d", ".", "p")
    assert texts(page, "nav a:visible .name") == ["pkg/d.py"]
    press(page, "Enter", "j")
    assert place(page) == ("pkg/d.py", 1)


def test_the_keys_are_listed(view):
    page = view(READER)
    press(page, "?")
    assert page.is_visible("dialog")
    press(page, "Escape")
    assert not page.is_visible("dialog")


def test_a_selection_copies_one_side_only(view):
    page = view(TWO_SITES)
    start, end = (cell(page, "source", line).bounding_box() for line in (3, 6))
    page.mouse.move(start["x"] + 60, start["y"] + 10)
    page.mouse.down()
    page.mouse.move(end["x"] + 400, end["y"] + 10, steps=3)
    page.mouse.up()
    selected = page.evaluate("getSelection().toString()")
    assert [line for line in selected.splitlines() if line] == TWO_SITES.splitlines()[2:6]


def test_source_text_stays_text(view):
    markup = "</script><script>alert(1)</script><!--<script><img src=x onerror=alert(2)> &lt; $data"
    name = "<img src=x onerror=alert(3)>&amp;\"'#%41 $style.py"
    page = view({name: with_body(f'print("{markup}")', f"# {markup} \u2028 \u202e\x1b 🙂")})
    assert cell(page, "source", 6).text_content().strip() == f'print("{markup}")'
    assert cell(page, "source", 7).text_content().strip() == f"# {markup} \u2028 \\u202e\\x1b 🙂"
    assert place(page) == (name,)
    assert page.title() == f"{name} · scopeguard diff"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_narrow_window_has_one_column(view):
    page = view(TWO_SITES, width=420)
    source, generated = (
        page.locator(f".changed .{side}").first for side in ("source", "generated")
    )
    assert source.bounding_box()["x"] == generated.bounding_box()["x"]
    assert page.evaluate("document.documentElement.scrollWidth") == 420


def test_the_page_can_show_the_trees(view):
    page = view(READER, "--ast")
    assert "With(" in "".join(texts(page, ".changed .source"))
    assert "Try(" in "".join(texts(page, ".changed .generated"))


def test_a_long_file_opens_before_it_is_all_drawn(view, tab):
    function = READER.partition("\n")[2] + "    pass\n" * 20
    text = "from scopeguard import scoped\n" + function * 400
    page = view(text, "--context", "all")
    assert len(text.splitlines()) > 10_000
    # In one task, so that no slice of background drawing can come between.
    drawn_at_first, last_site = page.evaluate("""() => {
        listing.close();
        listing = new Listing(listing.file);
        const drawn = document.querySelectorAll(".row").length;
        listing.jump(-1, true);
        return [drawn, document.querySelector(".cursor .source").dataset.line];
    }""")
    assert 0 < drawn_at_first < 5_000
    assert int(last_site) == 4 + 25 * 399
    page.wait_for_selector(".block:empty", state="detached")
    assert numbers(page, ".source") == list(range(1, 10_002))
    box = page.locator(".cursor").bounding_box()
    assert 0 < box["y"] < 800
