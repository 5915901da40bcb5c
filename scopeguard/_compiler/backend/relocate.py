"""Moves the nodes of generated code to the user's own lines and columns."""

import ast
from itertools import chain
from typing import Any

from scopeguard._compiler.backend.source_map import SourceMap
from scopeguard._compiler.syntax.index import Index
from scopeguard._compiler.syntax.source import TextSpan
from scopeguard._compiler.syntax.statements import COMPOUND


def relocate(tree: ast.Module, source_map: SourceMap) -> None:
    copied = _copied_lines(source_map)
    placed = (nodes for kind, nodes in Index(tree).by_type.items() if kind._attributes)
    for node in chain.from_iterable(placed):
        first, last = copied.get(node.lineno), copied.get(node.end_lineno)
        if first and last:
            start = first[0], node.col_offset + first[1]
            end = last[0], node.end_col_offset + last[1]
            if start <= end and start[1] >= 0 and end[1] >= 0:
                node.lineno, node.col_offset = start
                node.end_lineno, node.end_col_offset = end
                continue
        _trace(node, source_map)


def _copied_lines(source_map: SourceMap) -> dict[int, tuple[int, int]]:
    """Each line that is one piece of the source, as most are: its line there, and its shift."""
    generated, copied = source_map.generated, {}
    for number, (start, text) in enumerate(
        zip(generated.line_starts, generated.lines, strict=True)
    ):
        indent = len(text) - len(text.lstrip(" \t"))
        segment = source_map.segment_at(start + indent)
        if segment.copied and source_map.segment_at(start + len(text) - 1) is segment:
            offset = segment.origin.start + start + indent - segment.start
            line, column = source_map.original.position(offset)
            copied[number + 1] = line, column - indent
    return copied


def _trace(node: Any, source_map: SourceMap) -> None:
    generated, original = source_map.generated, source_map.original
    size = len(generated.text)
    start, end = generated.span(node)
    start = min(max(start, 0), size)  # 3.11 can place a node in an f-string outside the text
    span = TextSpan(start, min(max(start, end), size))
    start, end = source_map.origin(span)
    if type(node) in COMPOUND:  # it may end in cleanup that belongs to a line above it
        start = source_map.origin(TextSpan(span.start, span.start)).start
        end = max(start, end)
    node.lineno, node.col_offset = original.position(start)
    node.end_lineno, node.end_col_offset = original.position(min(end, len(original.text)))
