"""New code as a pass describes it: a template, and what goes into its holes.

This needs no libcst, so a module in which nothing is replaced never pays for importing it.
"""

import ast
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from string import Formatter
from typing import NamedTuple, Union

from scopeguard._compiler.backend.source_map import Cleanup
from scopeguard._compiler.syntax.source import TextSpan

# Python folds this letter to `a`, so no name from a syntax tree can be taken for a hole.
_HOLE = "\N{FEMININE ORDINAL INDICATOR}"

Filling = Union[ast.expr, "Code", Sequence[ast.stmt], Sequence["Code"]]
Hole = str | Filling | None


class Slot(NamedTuple):
    filling: Filling
    style: str  # "operand", "argument", "bare" or "": see `Plan.code`


class Code(NamedTuple):
    """Python text in which the names in `slots` stand for other code."""

    text: str
    slots: Mapping[str, Slot]
    anchor: TextSpan  # where tracebacks and coverage place the new text
    cleanup: Cleanup | None

    def originals(self) -> Iterator[ast.expr | ast.stmt]:
        """The user's expressions and statements in its holes, at any depth."""
        for filling, _ in self.slots.values():
            for each in [filling] if isinstance(filling, (ast.expr, Code)) else filling:
                yield from each.originals() if isinstance(each, Code) else [each]


def format_code(
    template: str, holes: Mapping[str, Hole], anchor: TextSpan, cleanup: Cleanup | None
) -> Code:
    slots: dict[str, Slot] = {}
    lines = []
    for parts in _split(template):
        line = ""
        for literal, name, style in parts:
            line += literal
            hole = holes[name] if name else None
            if isinstance(hole, str):
                line += hole
            elif hole and not (isinstance(hole, Code) and not hole.text):
                slots[marker := f"{_HOLE}{len(slots)}"] = Slot(hole, style)
                line += marker
        if line.strip():
            lines.append(line)
    return Code("\n".join(lines), slots, anchor, cleanup)


@lru_cache(maxsize=512)
def _split(template: str) -> list[list[tuple[str, str | None, str]]]:
    return [
        [(literal, name, style or "") for literal, name, style, _ in Formatter().parse(line)]
        for line in textwrap.dedent(template).split("\n")
    ]
