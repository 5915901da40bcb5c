"""How soon `scopeguard server` answers an edit of a long file in a large project.

The peer is the 200 ms that we allow. Each figure is the median of the edits. The time on the clock
is what a person waits; the server's CPU time tells how much of that was other load on the machine.
"""

import statistics
import sysconfig
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import psutil

from benchmarks.harness import Ratio
from tests.server.client import Editor

BUDGET = 200
EDITS = 15
FILES = {  # all of about 2,000 lines; None is the standard library
    None: ("subprocess.py", "asyncio/base_events.py", "logging/__init__.py"),
    "networkx": ("networkx/classes/graph.py",),
    "pandas": ("pandas/io/excel/_base.py",),
}


def measure() -> Iterator[Ratio]:
    for package, names in FILES.items():
        spec = package and find_spec(package)
        folder = Path(spec.origin).parents[1] if spec else Path(sysconfig.get_path("stdlib"))
        with Editor(folder) as editor:
            for name in names:
                yield from _edits(editor, name)


def _edits(editor: Editor, name: str) -> Iterator[Ratio]:
    text = (editor.folder / name).read_text(encoding="utf-8")
    server = psutil.Process(editor.process.pid)

    def timed(turn: int) -> tuple[float, float]:
        start, busy = time.perf_counter(), sum(server.cpu_times()[:2])
        found = editor.edit(name, f"{text}\nwith open('{turn}') as f:\n    pass\nf.read()\n")
        assert found[-1].code == "SG106"
        return (time.perf_counter() - start) * 1000, (sum(server.cpu_times()[:2]) - busy) * 1000

    opening, *edits = map(timed, range(EDITS + 1))
    clock, cpu = map(statistics.median, zip(*edits, strict=True))
    case = f"{name}, {text.count(chr(10)):,} lines"
    yield Ratio(f"{case}: opening it, CPU", opening[1], BUDGET, unit="ms")
    yield Ratio(f"{case}: an edit, CPU", cpu, BUDGET, target=1, unit="ms")
    yield Ratio(f"{case}: an edit, on the clock", clock, BUDGET, target=1, unit="ms")
