"""Builds `Code` from text with holes, so that a lowering reads like its output."""

import ast
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from string import Formatter
from typing import NamedTuple

from scopeguard._compiler.backend.layout import Layout
from scopeguard._compiler.backend.pieces import Break, Code, Copy, Piece
from scopeguard._compiler.syntax.source import Source, Span

Hole = str | Span | Copy | Code | ast.expr | Sequence[ast.stmt] | None


class _Slot(NamedTuple):
    name: str
    style: str


@cache
def _parse(template: str) -> list[tuple[int, list[str | _Slot]]]:
    lines = []
    for line in textwrap.dedent(template).strip("\n").splitlines():
        text = line.lstrip(" ")
        parts: list[str | _Slot] = []
        for literal, name, style, _ in Formatter().parse(text):
            parts += [literal] if literal else []
            parts += [_Slot(name, style or "")] if name else []
        lines.append(((len(line) - len(text)) // 4, parts))
    return lines


def fill(
    template: str, anchor: Span, holes: Mapping[str, Hole], source: Source, layout: Layout
) -> Code:
    """See `Plan.code`."""
    pieces: list[Piece] = []
    for depth, parts in _parse(template):
        line: list[Piece] = []
        for part in parts:
            if isinstance(part, str):
                line.append(part)
            else:
                line.extend(_pieces(holes[part.name], part.style, source, layout))
        if line:
            pieces += [Break(depth), *line] if pieces else line
    return Code(tuple(pieces), anchor)


def _pieces(hole: Hole, style: str, source: Source, layout: Layout) -> Iterator[Piece]:
    if isinstance(hole, ast.expr):
        span = source.span(hole)
        if style != "bare" and layout.needs_parentheses(hole, as_operand=style == "operand"):
            yield Code(("(", Copy(span), ")"), span)
        else:
            yield Copy(span)
    elif isinstance(hole, Span):
        yield Copy(hole)
    elif not hole or (isinstance(hole, Code) and not hole.parts):
        return
    elif isinstance(hole, (str, Copy, Code)):
        yield hole
    else:
        yield layout.block(hole)
