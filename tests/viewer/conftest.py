import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from scopeguard._cli.main import main
from tests.viewer.browser import CHROMIUM, chromium


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory. Calling it writes a file there, with its line ends as given."""
    monkeypatch.chdir(tmp_path)

    def write(text, name="app.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


@pytest.fixture
def cli(project, capsys, monkeypatch):
    """Runs the command in this process: into a pipe, or on a colourless terminal of `columns`."""

    def run(*arguments, columns=None):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: columns is not None)
        monkeypatch.setenv("COLUMNS", str(columns or 200))
        monkeypatch.setenv("NO_COLOR", "1")
        monkeypatch.setenv("TERM", "xterm")
        return Outcome(main(arguments), *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def tab():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("no chromium on PATH: install Debian's `chromium` package to test the page")
    with chromium() as browser:
        page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        page.set_default_timeout(60_000)
        yield page


@pytest.fixture
def view(tab, project, cli):
    """Opens the page of some files. Any error, dialog or request for more fails the test."""
    address = Path("page.html").absolute().as_uri()
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url.startswith(address) or faults.append(request.url),
    }

    def open_page(files, *options, width=1400, scheme="light"):
        for name, text in ({"app.py": files} if isinstance(files, str) else files).items():
            project(text, name)
        cli("diff", ".", "--html", "page.html", *options)
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        tab.mouse.move(0, 0)
        tab.goto(address)
        if tab.evaluate("localStorage.length"):  # the theme that an earlier test chose
            tab.evaluate("localStorage.clear()")
            tab.reload()
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults
