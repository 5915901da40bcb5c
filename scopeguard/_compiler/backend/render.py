"""Turns edits into text and a source map. Indentation and line ends are dealt with only here."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from scopeguard._compiler.backend.layout import Layout
from scopeguard._compiler.backend.pieces import Break, Code, Copy, Edit, leaves
from scopeguard._compiler.backend.source_map import Segment, SourceMap
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source, Span, indentation_of

_STRING_OR_COMMENT = re.compile(
    r"""(?s:('''|\"\"\"|['"])(?:\\.|[^\\])*?\1)|(?P<comment>\#[^\r\n]*)"""
)


class Unrenderable(Exception):
    """The edits cannot be written out faithfully. The message says why."""


def render(module: Module, layout: Layout, edits: list[Edit]) -> SourceMap:
    """Apply edits that nest by their spans. Of two with one span, the earlier is outside."""
    source = module.source
    renderer = _Renderer(source, layout, edits)
    renderer.copy(Copy(Span(0, len(source.text)), ""))
    for index, edit in enumerate(renderer.edits):
        if index not in renderer.applied:
            raise Unrenderable(f"two rewrites overlap at line {module.location(edit.span).line}")
    generated = Source("".join(renderer.chunks), source.path, source.encoding)
    return module.source_map.then(generated, renderer.segments)


def _outermost_first(edit: Edit) -> tuple[int, bool, int, bool]:
    start, end = edit.span
    return start, start != end, -end, not edit.statements


class _Renderer:
    def __init__(self, source: Source, layout: Layout, edits: list[Edit]) -> None:
        self.source = source
        self.layout = layout
        self.edits = sorted(edits, key=_outermost_first)
        self.starts = [edit.span.start for edit in self.edits]
        self.applied: set[int] = set()
        self.open: set[int] = set()
        self.chunks: list[str] = []
        self.segments: list[Segment] = []
        self.length = 0
        self.line = ""  # the output since the last line end, as far as its first code

    def write(self, text: str, origin: Span, *, copied: bool = False) -> None:
        if not text:
            return
        self.chunks.append(text)
        self.segments.append(Segment(self.length, origin, copied))
        self.length += len(text)
        if line_start := max(text.rfind("\n"), text.rfind("\r")) + 1:
            self.line = text[line_start:]
        elif not self.line.strip():
            self.line += text

    def copy(self, piece: Copy) -> None:
        position, end = piece.span
        old = piece.indentation
        if old is None:
            old = self.source.indentation(self.source.line_at(position))
        new = indentation_of(self.line)
        index = bisect_left(self.starts, position)
        while index < len(self.edits) and self.starts[index] <= end:
            span = self.edits[index].span
            done = self.applied if span.start == span.end else self.open
            if span.end <= end and index not in done:
                self.copy_text(position, span.start, old, new)
                self.apply(index)
                position = span.end
            index = bisect_left(self.starts, position, index + 1)
        self.copy_text(position, end, old, new)

    def copy_text(self, start: int, end: int, old: str, new: str) -> None:
        """Copy source text, and change the indentation of its later lines from `old` to `new`."""
        source = self.source
        if old != new:
            for line in range(source.line_at(start) + 1, source.line_at(end) + 1):
                line_start = source.line_starts[line - 1]
                if self.moves_with_block(line, old) and line_start + len(old) <= end:
                    self.write(source.text[start:line_start], Span(start, line_start), copied=True)
                    start = line_start + len(old)
                    self.write(new, Span(start, start))
        self.write(source.text[start:end], Span(start, end), copied=True)

    def moves_with_block(self, line: int, indentation: str) -> bool:
        text = self.source.lines[line - 1]
        if not text.strip() or self.layout.starts_inside_string(line):
            return False
        if text.startswith(indentation) and "\f" not in indentation_of(text):
            return True
        if not text.lstrip().startswith("#") and line in self.layout.logical_lines:
            raise Unrenderable("a block is indented with an uneven mix of white space")
        return False

    def apply(self, index: int) -> None:
        edit = self.edits[index]
        self.applied.add(index)
        self.open.add(index)
        self.code(self.with_comments(edit) if edit.statements else edit.code)
        self.open.remove(index)

    def code(self, code: Code) -> None:
        base = indentation_of(self.line)
        for part in code.parts:
            if isinstance(part, str):
                self.write(part, code.anchor)
            elif isinstance(part, Copy):
                self.copy(part)
            elif isinstance(part, Break):
                indentation = base + self.layout.indent_step * part.depth
                self.write(self.source.newline + indentation, code.anchor)
            else:
                self.code(part)

    def with_comments(self, edit: Edit) -> Code:
        """The edit's code, with the comments that it would drop.

        The last stays at the end of the first line, where `# noqa` and its like still work.
        """
        comments = [Copy(span) for span in self.dropped_comments(edit)]
        code = edit.code
        if comments and code.parts:
            code = _ending_first_line(code, ("  ", comments.pop()))
        above = (part for comment in comments for part in (comment, Break(0)))
        return Code((*above, code), code.anchor)

    def dropped_comments(self, edit: Edit) -> Iterator[Span]:
        position, end = edit.span
        kept = sorted(leaf.span for leaf in leaves(edit.code) if isinstance(leaf, Copy))
        for span in (*kept, Span(end, end)):
            for found in _STRING_OR_COMMENT.finditer(
                self.source.text, position, min(span.start, end)
            ):
                if found["comment"]:
                    yield Span(*found.span())
            position = max(position, span.end)


def _ending_first_line(code: Code, ending: tuple[str | Copy, ...]) -> Code:
    parts = code.parts
    for index, part in enumerate(parts):
        if isinstance(part, Break):
            return code._replace(parts=(*parts[:index], *ending, *parts[index:]))
        if isinstance(part, Code) and any(isinstance(leaf, Break) for leaf in leaves(part)):
            inner = _ending_first_line(part, ending)
            return code._replace(parts=(*parts[:index], inner, *parts[index + 1 :]))
    return code._replace(parts=(*parts, *ending))
