"""Where each character of generated text came from."""

from bisect import bisect_right
from enum import Enum, auto
from typing import NamedTuple

from scopeguard._compiler.syntax.source import Source, TextSpan


class Cleanup(Enum):
    """A pass's mark on a `try` or `with` that has no `with` of the user's to stand on."""

    REGION = auto()
    OWNERS = auto()
    GUARD = auto()


class Segment(NamedTuple):
    """Generated text from `start` to the next segment: a copy of `origin`, or new text for it."""

    start: int
    origin: TextSpan
    copied: bool
    cleanup: Cleanup | None = None


class LineOrigin(NamedTuple):
    line: int
    changed: bool  # in more than its indentation


class SourceMap:
    def __init__(self, original: Source, generated: Source, segments: list[Segment]) -> None:
        self.original = original
        self.generated = generated
        self.segments = segments
        self._starts = [segment.start for segment in segments]

    @classmethod
    def identity(cls, source: Source) -> "SourceMap":
        return cls(source, source, [Segment(0, TextSpan(0, len(source.text)), copied=True)])

    def segment_at(self, offset: int) -> Segment:
        return self.segments[bisect_right(self._starts, offset) - 1]

    def origin(self, span: TextSpan) -> TextSpan:
        """The span of the user's source that a span of generated text stands for."""
        first, last = self.segment_at(span.start), self.segment_at(max(span.end - 1, span.start))
        start = first.origin.start + (span.start - first.start if first.copied else 0)
        end = last.origin.start + span.end - last.start if last.copied else last.origin.end
        if start <= end:
            return TextSpan(start, end)
        # The pieces were reordered, so one end has to speak for the whole.
        return (
            last.origin if first.copied and not last.copied else TextSpan(start, first.origin.end)
        )

    def line_origins(self) -> list[LineOrigin]:
        """For each generated line, the line of the user's source that it belongs to."""
        origins = []
        for start, text in zip(self.generated.line_starts, self.generated.lines, strict=True):
            code = start + len(text) - len(text.lstrip())
            line = self.original.line_at(self.origin(TextSpan(code, code)).start)
            same = self.segment_at(code).copied
            origins.append(
                LineOrigin(line, not same or text.strip() != self.original.lines[line - 1].strip())
            )
        return origins
