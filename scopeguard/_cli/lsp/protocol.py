"""Converts findings, places and edits to the protocol's types."""

from itertools import accumulate

from lsprotocol import types
from pygls.workspace import PositionCodec

from scopeguard._cli.matching import LineMatcher
from scopeguard._compiler.reports import Diagnostic, Location
from scopeguard._compiler.syntax.source import Source, TextSpan

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class Converter:
    """For one text. The protocol counts lines from 0, and columns in the client's own units.

    pygls can convert a position too, but it ends a line at a form feed, and editors do not.
    """

    def __init__(self, uri: str, source: Source, codec: PositionCodec) -> None:
        self._uri = uri
        self._source = source
        self._width = codec.client_num_units

    def range(self, where: Location) -> types.Range:
        return types.Range(self._position(*where[:2]), self._position(*where[2:]))

    def _position(self, line: int, column: int) -> types.Position:
        lines = self._source.lines
        index = min(line, len(lines)) - 1  # a syntax error can lie beyond the end
        return types.Position(index, self._width(lines[index][:column]))

    def diagnostic(self, finding: Diagnostic) -> types.Diagnostic:
        return types.Diagnostic(
            range=self.range(finding.location),
            message=finding.message + (f"\nhelp: {finding.help}" if finding.help else ""),
            severity=_SEVERITIES[finding.severity],
            code=finding.code,
            source="scopeguard",
            related_information=[
                types.DiagnosticRelatedInformation(
                    types.Location(self._uri, self.range(where)), text
                )
                for where, text in finding.labels
            ],
        )

    def edit(self, after: Source) -> types.WorkspaceEdit:
        """It replaces only the lines that differ, so that the cursor and other marks stay."""
        old, new = _with_ends(self._source), _with_ends(after)
        offsets = [0, *accumulate(map(len, old))]
        edits = [
            types.TextEdit(
                self.range(self._source.location(TextSpan(offsets[start], offsets[stop]))),
                "".join(new[first:beyond]),
            )
            for verdict, start, stop, first, beyond in LineMatcher(old, new).get_opcodes()
            if verdict != "equal"
        ]
        return types.WorkspaceEdit(changes={self._uri: edits})


def _with_ends(source: Source) -> list[str]:
    starts = source.line_starts
    return [source.text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
