"""Headless Chromium, for the tests of the page and for its picture."""

import contextlib
import shutil

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    assert CHROMIUM, "no chromium on PATH: install Debian's `chromium` package"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def numbers(page, selector):
    cells = page.locator(f"{selector}[data-line]")
    return cells.evaluate_all("cells => cells.map(cell => Number(cell.dataset.line))")


def cell(page, side, line):
    return page.locator(f'.{side}[data-line="{line}"]')


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def place(page):
    return page.text_content("#path"), *numbers(page, ".cursor .source")
