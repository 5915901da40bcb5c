"""Each kind of site, with each way out of it, in each kind of place: a function apiece."""

import itertools
import textwrap
from typing import NamedTuple

PRELUDE = """\
import contextlib, os, threading
from dataclasses import dataclass
from scopeguard import LockedDict, LockedList, affine, noraise, region, scoped, soa
from {home} import drop, guarded, own

@affine("release")
class Lease:
    def release(self):
        pass

@affine
def transaction():
    try:
        yield 1
    finally:
        pass

@affine
async def session():
    try:
        yield 1
    finally:
        pass

@noraise
def release(value):
    pass

@dataclass
class Point:
    x: float

points = soa.allocate(Point, 2)
"""

# Stands in for the markers that cannot run unhooked, and adds no frame or line of its own.
STAND_INS = """\
def guarded(function): return function
def own(value, terminal=None): return value
def drop(value): pass
"""

SITES = {
    "terminal": "with scoped(1, release) as held:\n    BODY",
    "any_terminal": "with scoped([], list.clear):\n    BODY",
    "open": "with scoped(open(os.devnull)) as held:\n    BODY",
    "affine_class": "with scoped(Lease()) as held:\n    BODY",
    "generator": "with scoped(transaction()) as held:\n    BODY",
    "real_with": "with scoped(threading.Lock()), scoped(1, release):\n    BODY",
    "swallowing": "with scoped(1, release), scoped(contextlib.suppress(KeyError)):\n    BODY",
    "two": "with scoped(1, release) as a, scoped(threading.Lock()), region():\n    BODY",
    "tall": "with (\n    scoped(open(os.devnull)) as a,\n    scoped(1, release),\n):\n    BODY",
    "tall_call": "with scoped(\n    open(os.devnull)\n) as held:\n    BODY",
    "nested": "with scoped(1, release) as a:\n    with scoped(Lease()) as b:\n        BODY",
    "async": "async with scoped(session()) as held:\n    BODY",
    "own": "held = own(Lease())\nBODY",
    "own_dropped": "held = own(1, release)\nif flag:\n    drop(held)\nBODY",
    "async_own": "held = own(Lease())\nBODY",
    "async_own_loop": "for item in (1, 2):\n    held = own(Lease())\n    BODY",
    "region_block": "with region():\n    BODY",
    "region": "@region\nlocal = [flag]\nBODY",
    "view": "with scoped(points.write()) as rows:\n    for i in range(len(rows)):\n"
    "        rows[i].x += 1\n        BODY",
    "guard": "items = LockedList([1, 2])\nfor item in items:\n    BODY",
    "guard_else": "d = LockedDict(a=1)\nfor item in d.values():\n    BODY\nelse:\n    n = 3",
    "guard_tall": "items = LockedList([1])\nfor item in enumerate(\n    items\n):\n    BODY",
    "watched": "@guarded\nitems = [1, 2]\nfor item in items:\n    items[0] = 1\n    BODY",
    "watched_tall": "@guarded\nitems = [\n    n\n    for n in (\n        1, 2\n    )\n]\n"
    "(items\n    .append(1))\nBODY",
}

BODIES = {
    "falls": "n = 1",
    "branches": "if flag:\n    n = 1",
    "returns": "if flag:\n    return 1",
    "always_returns": "return flag",
    "raises": "if flag:\n    raise KeyError(1)\nn = 1",
    "breaks": "if flag:\n    break",
    "continues": "if flag:\n    continue\nn = 1",
    "chooses": "return 1 if flag else 2",
    "matches": "match flag:\n    case 1:\n        n = 1",
    "handles": "try:\n    [0][flag]\nexcept IndexError:\n    n = 1",
    "finishes": "try:\n    n = 1\nfinally:\n    n = 2",
    "whiles": "while flag:\n    if flag:\n        break",
    "loops": "for n in range(flag):\n    pass",
}

PLACES = {
    "last": "SITE",
    "followed": "SITE\nn = 2",
    "in_loop": "for _ in range(2):\n    SITE",
    "in_try": "try:\n    SITE\nexcept KeyError:\n    n = 2",
}


class Shape(NamedTuple):
    name: str
    text: str


def shapes(site):
    decorator, _, rest = SITES[site].partition("\n")
    decorator, lines = (f"{decorator}\n", rest) if decorator[0] == "@" else ("", SITES[site])
    keyword = "async def" if site.startswith("async") else "def"
    for body, place in itertools.product(BODIES, PLACES):
        if body in ("breaks", "continues") and place != "in_loop" and "for item" not in lines:
            continue
        name = f"{body}_{place}"
        block = _filled(PLACES[place], "SITE", _filled(lines, "BODY", BODIES[body]))
        yield Shape(name, f"{decorator}{keyword} {name}(flag):\n{textwrap.indent(block, '    ')}\n")


def _filled(template, hole, text):
    (line,) = (line for line in template.splitlines() if line.strip() == hole)
    return template.replace(line, textwrap.indent(text, line.removesuffix(hole)))
