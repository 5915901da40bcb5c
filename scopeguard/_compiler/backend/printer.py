"""Prints the transformed tree, and notes where each token came from.

libcst lays the code out. We listen to its code generator, which is not public: this is the only
file that depends on it.
"""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import libcst as cst
from libcst._nodes.internal import CodegenState, visit_required

from scopeguard._compiler.backend.code import Code
from scopeguard._compiler.backend.source_map import Segment, SourceMap
from scopeguard._compiler.syntax.source import Source, TextSpan, indentation_of
from scopeguard._compiler.syntax.tokens import lines_inside_strings

# For a node of the user's, the source of its own tokens. For a new one, the code that made it.
Origins = dict[cst.CSTNode, list[TextSpan] | Code]
FROM_THE_MARGIN = "\f"  # in a block's indentation, cancels that of the blocks around it
_UNRECORDED = nullcontext()


@dataclass(frozen=True)
class Verbatim(cst.BaseExpression):
    """The user's text for an expression or a whole statement, around the edits inside it."""

    span: TextSpan
    parts: Sequence[TextSpan | str | cst.BaseExpression]
    lpar: Sequence[cst.LeftParen] = ()
    rpar: Sequence[cst.RightParen] = ()

    def _safe_to_use_with_word_operator(self, position: object) -> bool:
        return True

    def _visit_and_replace_children(self, visitor: cst.CSTVisitorT) -> "Verbatim":
        parts = [
            visit_required(self, "parts", part, visitor) if isinstance(part, cst.CSTNode) else part
            for part in self.parts
        ]
        return replace(self, parts=parts)

    def _codegen_impl(self, state: CodegenState) -> None:
        assert isinstance(state, MappingPrinter)
        with self._parenthesize(state):
            state.add_verbatim(self)


class TokenListener(CodegenState):
    def __init__(self) -> None:
        super().__init__(default_indent="", default_newline="")

    def run(self, tree: cst.Module) -> None:
        self.default_indent, self.default_newline = tree.default_indent, tree.default_newline
        self.tokens.append("")  # or libcst would take the module for empty, and add a line
        tree._codegen(self)

    def record_syntactic_position(self, node: cst.CSTNode, **ends: object) -> Any:
        return _UNRECORDED


class MappingPrinter(TokenListener):
    def __init__(self, source: Source, origins: Origins) -> None:
        super().__init__()
        self._source = source
        self._origins = origins
        self._own_tokens: list[Iterator[TextSpan] | None] = []  # of each node being printed
        self._makers: list[Code] = []
        self._segments: list[Segment] = []
        self._length = 0
        self._copied_to = 0
        self._indentation = ""  # held back until the next token shows where it belongs
        self._line = ""  # the output since the last line end, as far as its first code

    def print(self, tree: cst.Module) -> SourceMap:
        source = self._source
        self.run(tree.with_changes(default_newline=source.newline))
        text = "".join(self.tokens)
        if not source.text.endswith(("\n", "\r")):
            text = text.removesuffix(source.newline)
        segments = [each for each in self._segments if each.start < len(text)]
        return SourceMap(source, Source(text, source.path, source.encoding), segments)

    def before_codegen(self, node: cst.CSTNode) -> None:
        origin = self._origins.get(node)
        self._own_tokens.append(iter(origin) if isinstance(origin, list) else None)
        if isinstance(origin, Code):
            self._makers.append(origin)

    def after_codegen(self, node: cst.CSTNode) -> None:
        self._own_tokens.pop()
        if self._makers and isinstance(self._origins.get(node), Code):
            self._makers.pop()

    def add_indent_tokens(self) -> None:
        self._indentation = "".join(self.indent_tokens).rpartition(FROM_THE_MARGIN)[2]

    def add_token(self, value: str) -> None:
        if value:
            own = self._own_tokens[-1]
            span = next(own, None) if own else None
            if span is None:
                self._add_new(value)
            elif span.end > len(self._source.text):  # the last line end, which the source lacks
                self._add_new(self.default_newline)
            else:
                self._copy(*span)

    def add_verbatim(self, node: Verbatim) -> None:
        """libcst cannot see its later lines, so they are shifted here as far as its first was."""
        source = self._source
        first, last = map(source.line_at, node.span)
        old = source.indentation(first).rpartition("\f")[2]
        new = indentation_of(self._line + self._indentation).rpartition("\f")[2]
        is_shifted = first != last and old != new
        fixed = lines_inside_strings(source, node.span) if is_shifted else set()
        for part in node.parts:
            if isinstance(part, str):
                self._add_new(part)
            elif not isinstance(part, TextSpan):
                part._codegen(self)
            else:
                start, end = part
                later = range(source.line_at(start), source.line_at(end)) if is_shifted else ()
                for index in later:
                    text = source.lines[index]
                    if index + 1 not in fixed and text.strip() and text.startswith(old):
                        self._copy(start, source.line_starts[index])
                        start = source.line_starts[index] + len(old)
                        self._indentation = new
                self._copy(start, end)

    def _copy(self, start: int, end: int) -> None:
        if start == end:
            return
        text = self._source.text
        if indentation := self._indentation:
            self._indentation = ""
            if text.endswith(indentation, 0, start):
                start -= len(indentation)
            else:
                self._write(
                    indentation, Segment(self._length, TextSpan(start, start), copied=False)
                )
        last = self._segments[-1] if self._segments else None
        segment = Segment(self._length, TextSpan(start, end), copied=True)
        if last and last.copied and last.origin.end == start:
            segment = Segment(
                self._segments.pop().start, TextSpan(last.origin.start, end), copied=True
            )
        self._write(text[start:end], segment)
        self._copied_to = end

    def _add_new(self, text: str) -> None:
        text, self._indentation = self._indentation + text, ""
        if self._makers:
            anchor, cleanup = self._makers[-1].anchor, self._makers[-1].cleanup
        else:
            anchor, cleanup = TextSpan(self._copied_to, self._copied_to), None
        last = self._segments[-1] if self._segments else None
        is_same = last and not last.copied and last.origin == anchor and last.cleanup is cleanup
        self._write(text, None if is_same else Segment(self._length, anchor, False, cleanup))

    def _write(self, text: str, segment: Segment | None) -> None:
        if segment:
            self._segments.append(segment)
        self.tokens.append(text)
        self._length += len(text)
        if line_start := max(text.rfind("\n"), text.rfind("\r")) + 1:
            self._line = text[line_start:]
        elif not self._line.strip():
            self._line += text
