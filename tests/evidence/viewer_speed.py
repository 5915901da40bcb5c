"""How long the page of a 10,000-line file keeps the browser busy, with a scope every five lines.

Times are CPU time of the page's main thread, so other load on the machine hardly counts.
"""

import tempfile
from pathlib import Path

from tests.modes import scopeguard
from tests.viewer.browser import chromium
from tests.viewer.samples import READER

NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
REPEATS = 20


def write_page(folder):
    header, _, function = READER.partition("\n")
    Path(folder, "long.py").write_text(f"{header}\n{function * 2_000}")
    scopeguard("diff", "long.py", "--html", "long.html", cwd=folder).check_returncode()
    return Path(folder, "long.html")


def measure(page, address):
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration") * 1000

    def slowest(action):
        times = []
        for turn in range(REPEATS):
            before = busy()
            action(turn)
            page.evaluate(NEXT_FRAME)
            times.append(busy() - before)
        return max(times)

    page.goto(address)
    page.evaluate(NEXT_FRAME)
    yield "to the first screen", busy()
    page.wait_for_function("() => !listing.undrawn.size", polling=500, timeout=300_000)
    yield "to draw every row, in slices", busy()
    yield "pointing at a line", slowest(lambda turn: page.mouse.move(900, 150 + 25 * turn))
    yield "next line", slowest(lambda _: page.keyboard.press("j"))
    yield "next site", slowest(lambda _: page.keyboard.press("n"))
    scroll = "turn => { code.scrollTop = code.scrollHeight * turn / 20 }"
    yield "a jump of the scroll bar", slowest(lambda turn: page.evaluate(scroll, turn))
    yield "switching the theme", slowest(lambda _: page.keyboard.press("t"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        target = write_page(folder)
        print(f"{target.stat().st_size / 1e6:.1f} MB; an action's time is its slowest of {REPEATS}")
        for name, milliseconds in measure(browser.new_page(), target.as_uri()):
            print(f"{milliseconds:8.0f} ms  {name}")
