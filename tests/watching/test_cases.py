"""Whole programs, in `data/`: those with a bug, and correct ones that resemble them.

A case is `=== name` and then a module. In `caught.txt`, `# loop` and `# change` mark the lines
that the error must name; `# call` marks a call during which a library makes the change. With
neither, it must admit that it knows no line.
"""

import re
import traceback
from pathlib import Path

import pytest

from scopeguard import LockError
from tests.modes import load

IMPORTS = "import asyncio, bisect, heapq, threading; from collections import *\n"


def cases(name):
    text = (Path(__file__).parent / "data" / name).read_text(encoding="utf-8")
    parts = re.split(r"(?m)^=== (.*)\n", text)[1:]
    named = zip(parts[::2], parts[1::2], strict=True)
    return [pytest.param(IMPORTS + source, id=title) for title, source in named]


def run(source, mode):
    """`unwatched(text, **names)` stands for a library that is not watched."""
    namespace = {"unwatched": lambda text, **names: exec(text, names)}
    return load(source, mode, watch=True, namespace=namespace)


def marked(lines, mark):
    return [str(number) for number, line in enumerate(lines, 1) if re.search(f"#.* {mark}", line)]


@pytest.mark.parametrize("source", cases("caught.txt"))
def test_a_bug_is_caught_and_its_lines_named(source, lowered_mode, build):
    with pytest.raises(LockError) as caught:
        run(source, lowered_mode)
    message = str(caught.value)
    (path,) = set(re.findall(r"sample_\d+\.py", message))
    lines = traceback.linecache.getlines(path)
    assert re.findall(r"loop at \S+:(\d+)", message) == marked(lines, "loop")
    assert re.findall(r"change at \S+:(\d+)", message) == marked(lines, "change")
    assert re.findall(r"call at \S+:(\d+)", message) == marked(lines, "call")
    for harm in re.findall(r"#.* (skip|repeat)s", source):
        assert f"would {harm} an item" in message


@pytest.mark.parametrize("source", cases("harmless.txt"))
def test_correct_code_runs_as_it_does_unwatched(source, lowered_mode, build):
    module = run(source, lowered_mode)
    assert any(decision.outcome == "watched" for decision in module.__translation__.decisions)
    assert module.result == run(source, "plain").result
