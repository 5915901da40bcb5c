"""Redraws docs/images/viewer.png: the page of the examples, with one site lit."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.modes import scopeguard
from tests.viewer.browser import chromium

ROOT = Path(__file__).parents[2]
PICTURE = ROOT / "docs/images/viewer.png"


def screenshot(folder):
    target = Path(folder, "examples.html")
    scopeguard("diff", ".", "--html", target, cwd=ROOT / "examples").check_returncode()
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1480, "height": 760})
        page.goto(f"{target.as_uri()}#tour.py")
        page.locator(".row", has_text="def read_strikes").evaluate(
            "row => { row.style.scrollMargin = 0; row.scrollIntoView(); }"
        )
        page.locator(".note + .row .source").first.hover()
        return page.screenshot()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        image = Image.open(io.BytesIO(screenshot(folder)))
    image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)
    print(f"wrote {PICTURE.relative_to(ROOT)}, {PICTURE.stat().st_size // 1024} KB")
