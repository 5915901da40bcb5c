"""One side of a comparison: its lines, cut into runs of one look."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, NamedTuple

from pygments.lexers.python import PythonLexer  # type: ignore[import-untyped]
from pygments.token import Token  # type: ignore[import-untyped]

from scopeguard._compiler.syntax.source import Source, TextSpan
from scopeguard._terminal import printable

_SYNTAX = {
    Token: "",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.String: "string",
    Token.Number: "number",
    Token.Comment: "comment",
    Token.Name.Function: "definition",
    Token.Name.Class: "definition",
    Token.Name.Decorator: "definition",
    Token.Name.Builtin: "builtin",
    Token.Name.Exception: "builtin",
}
_SYNTAX_NAMES = list(dict.fromkeys(_SYNTAX.values()))

# A character's look is one byte: an index into `_SYNTAX_NAMES`, and these flags.
_DIFFERS = 0x10
_FLAGGED = 0x20
_SAME_BYTES = re.compile(rb"(.)\1*", re.DOTALL)


class Run(NamedTuple):
    text: str  # with control characters spelled out
    syntax: str
    differs: bool  # the other side does not have it
    flagged: bool  # a diagnostic points at it


class Pane:
    def __init__(
        self,
        source: Source,
        *,
        differing: Iterable[TextSpan] = (),
        flagged: Iterable[TextSpan] = (),
        highlight: bool = True,
    ) -> None:
        # As an editor counts them: a final line end starts no new line.
        self.lines = source.lines if source.lines[-1] else source.lines[:-1]
        self.source = source
        self._marks = {_DIFFERS: list(differing), _FLAGGED: list(flagged)}
        self._highlight = highlight

    def runs(self, number: int) -> list[Run]:
        text, offset = self.lines[number - 1], self.source.line_starts[number - 1]
        looks = self._looks[offset : offset + len(text)]
        indentation = len(text) - len(text.lstrip())
        looks[:indentation] = bytes(indentation)
        return [
            _run(text[same.start() : same.end()], same[1][0])
            for same in _SAME_BYTES.finditer(looks)
        ]

    @cached_property
    def _looks(self) -> bytearray:
        text = self.source.text
        looks = bytearray(len(text))
        if self._highlight:
            lexed = text.replace("\r", "\n")  # the lexer knows one line end; this keeps the offsets
            for start, token, value in PythonLexer().get_tokens_unprocessed(lexed):
                if look := _syntax_index(token):
                    looks[start : start + len(value)] = bytes([look]) * len(value)
        for flag, spans in self._marks.items():
            with_flag = bytes(look | flag for look in range(256))
            for start, end in spans:
                looks[start:end] = looks[start:end].translate(with_flag)
        return looks


def _run(text: str, look: int) -> Run:
    syntax = _SYNTAX_NAMES[look % _DIFFERS]
    return Run(printable(text), syntax, bool(look & _DIFFERS), bool(look & _FLAGGED))


@cache
def _syntax_index(token: Any) -> int:
    while token not in _SYNTAX:
        token = token.parent
    return _SYNTAX_NAMES.index(_SYNTAX[token])
