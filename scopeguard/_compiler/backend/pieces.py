"""What a lowering builds new code from. Only the renderer turns it into text."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.syntax.source import Span


class Copy(NamedTuple):
    """A span of the source, with the edits inside it applied."""

    span: Span
    indentation: str | None = None  # that its later lines share, if not that of its first


class Break(NamedTuple):
    """A new line, `depth` levels in from the line on which its `Code` began."""

    depth: int


class Code(NamedTuple):
    """New text around copies. Tracebacks and coverage place the new text at `anchor`."""

    parts: tuple["Piece", ...]
    anchor: Span


Piece = str | Copy | Break | Code


class Edit(NamedTuple):
    span: Span
    code: Code
    statements: tuple[ast.stmt, ...] = ()  # those that it replaces, where it replaces whole ones


def leaves(code: Code) -> Iterator[str | Copy | Break]:
    for part in code.parts:
        if isinstance(part, Code):
            yield from leaves(part)
        else:
            yield part
