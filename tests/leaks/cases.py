"""The cases in `data/`, which are model-written and model-labelled."""

import re
from pathlib import Path

from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings
from tests.checker.cases import IMPORTS, Case

PATH = "/nowhere/case.py"
EVERY_LEAK = Settings(select=("SG", "SG507"))


def read(*names):
    for name in names:
        text = (Path(__file__).parent / "data" / f"{name}.txt").read_text(encoding="utf-8")
        for section in re.split(r"(?m)^=== ", text)[1:]:
            title, code = section.split("\n", 1)
            yield Case(f"{name}: {title}", IMPORTS + code)


def leaks(text, settings=None):
    found = Session(settings or Settings()).check(Source(text, PATH))
    return [each for each in found if each.code.startswith("SG5")]


def found(text, settings=None):
    """The code and the line of each leak."""
    lines = text.splitlines()
    return [(each.code, lines[each.location.line - 1].strip()) for each in leaks(text, settings)]
