"""What only the tokenizer knows of an expression, a simple statement or a header."""

import io
import tokenize
from collections.abc import Iterator

from scopeguard._compiler.syntax.source import LINE_END, Source, TextSpan


def comments_in(source: Source, span: TextSpan) -> Iterator[TextSpan]:
    above = source.line_at(span.start) - 1
    for token in _tokens(source, span):
        if token.type == tokenize.COMMENT:
            end = source.line_end(above + token.start[0])
            yield TextSpan(end - len(token.string), end)


def lines_inside_strings(source: Source, span: TextSpan) -> set[int]:
    """The lines whose indentation is part of a string's value."""
    first = source.line_at(span.start)
    opened, lines = [], set[int]()
    for token in _tokens(source, span):
        name = tokenize.tok_name[token.type]
        if name == "STRING" or name.endswith("STRING_START"):
            opened.append(token.start[0])
        if name == "STRING" or name.endswith("STRING_END"):
            lines.update(range(first + opened.pop(), first + token.end[0]))
    return lines


def _tokens(source: Source, span: TextSpan) -> Iterator[tokenize.TokenInfo]:
    text = LINE_END.sub("\n", source.text[span.start : span.end])
    return tokenize.generate_tokens(io.StringIO(f"({text}\n)").readline)
