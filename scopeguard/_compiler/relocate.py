"""Moves the nodes of generated code to the user's own lines and columns."""

import ast
from typing import Any

from scopeguard._compiler.analysis.index import CHILD_FIELDS
from scopeguard._compiler.analysis.statements import COMPOUND
from scopeguard._compiler.source import Span
from scopeguard._compiler.source_map import SourceMap


def relocate(tree: ast.Module, source_map: SourceMap) -> None:
    generated, original = source_map.generated, source_map.original
    size = len(generated.text)
    nodes: list[Any] = [tree]
    for node in nodes:
        for field in CHILD_FIELDS[type(node)]:
            value = getattr(node, field)
            children = value if type(value) is list else (value,)
            nodes.extend(child for child in children if isinstance(child, ast.AST))
        if hasattr(node, "lineno"):
            start, end = generated.span(node)
            # 3.11 can place a node in an f-string outside the text.
            start = min(max(start, 0), size)
            span = Span(start, min(max(start, end), size))
            start, end = source_map.origin(span)
            if type(node) in COMPOUND:  # it may end in cleanup that belongs to a line above it
                start = source_map.origin(Span(span.start, span.start)).start
                end = max(start, end)
            node.lineno, node.col_offset = original.position(start)
            node.end_lineno, node.end_col_offset = original.position(min(end, len(original.text)))
