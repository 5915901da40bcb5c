"""The text of one file, and the three ways to name a place in it.

`ast` counts columns in UTF-8 bytes, people count characters, and edits use offsets into the text.
"""

import ast
import re
import tokenize
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from os import PathLike, fspath
from typing import Any, Literal, NamedTuple, Self

from scopeguard._compiler.reports import Location

# Not str.splitlines(), which also breaks at form feeds and Unicode separators.
LINE_END = re.compile(r"\r\n|\r|\n")

# "exhausted" is out of memory or stack. Another try may succeed, so it is never a result to keep.
Fault = Literal["unreadable", "unparsable", "exhausted"]


class TextSpan(NamedTuple):
    """Offsets into a source's text."""

    start: int
    end: int


class SourceError(Exception):
    """A file cannot be read, decoded or parsed. Its text is one line that names the file."""

    def __init__(
        self, path: str, cause: str, line: int = 0, column: int = 0, kind: Fault = "unreadable"
    ) -> None:
        super().__init__(path, cause, line, column, kind)
        self.kind = kind
        self.path = path
        self.cause = cause
        self.line = line  # 0 where the fault has no place
        self.column = column  # from 1

    @classmethod
    def from_syntax_error(cls, path: str, error: SyntaxError) -> Self:
        cause = f"syntax error: {error.msg}"
        return cls(path, cause, error.lineno or 0, error.offset or 1, "unparsable")

    def __str__(self) -> str:
        place = f":{self.line}:{self.column}" if self.line else ""
        return f"{self.path}{place}: {self.cause}"


class Source:
    """Text with its line ends as saved, so that `encode` gives the same bytes back."""

    def __init__(self, text: str, path: str = "<string>", encoding: str = "utf-8") -> None:
        self.text = text
        self.path = path
        self.encoding = encoding
        self._saved: bytes | None = None

    @classmethod
    def from_bytes(cls, data: bytes, path: str) -> Self:
        try:
            encoding, _ = tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)
            source = cls(data.decode(encoding), path, encoding)
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise SourceError(path, f"cannot decode: {error}") from error
        source._saved = data
        return source

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        try:
            with open(path, "rb") as file:
                return cls.from_bytes(file.read(), fspath(path))
        except OSError as error:
            raise SourceError(fspath(path), f"cannot read: {error.strerror}") from error

    def encode(self) -> bytes:
        return self.text.encode(self.encoding) if self._saved is None else self._saved

    def parse(self) -> ast.Module:
        text = LINE_END.sub("\n", self.text) if "\r" in self.text else self.text
        try:
            return ast.parse(text, self.path)
        except SyntaxError as error:
            raise SourceError.from_syntax_error(self.path, error) from error
        except ValueError as error:
            raise SourceError(self.path, f"syntax error: {error}", kind="unparsable") from error
        except (RecursionError, MemoryError, SystemError) as error:
            # The parser raises MemoryError for both, and SystemError for some failed allocations.
            cause = "nested too deeply for Python's parser, or out of memory"
            raise SourceError(self.path, cause, kind="exhausted") from error

    @cached_property
    def newline(self) -> str:
        first = LINE_END.search(self.text)
        return first[0] if first else "\n"

    @cached_property
    def line_starts(self) -> list[int]:
        if "\r" in self.text:
            return [0, *(end.end() for end in LINE_END.finditer(self.text))]
        return [0, *accumulate([len(line) + 1 for line in self.lines[:-1]])]

    @cached_property
    def lines(self) -> list[str]:
        """Each line without its end. Line 1 is at index 0."""
        return LINE_END.split(self.text) if "\r" in self.text else self.text.split("\n")

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def line_end(self, line: int) -> int:
        return self.line_starts[line - 1] + len(self.lines[line - 1])

    def indentation(self, line: int) -> str:
        return indentation_of(self.lines[line - 1])

    def offset(self, line: int, byte_column: int) -> int:
        text = self.lines[line - 1]
        if not text.isascii():
            byte_column = len(text.encode()[:byte_column].decode(errors="ignore"))
        return self.line_starts[line - 1] + byte_column

    def position(self, offset: int) -> tuple[int, int]:
        """The line and byte column of an offset, as `ast` gives them."""
        line = self.line_at(offset)
        text, column = self.lines[line - 1], offset - self.line_starts[line - 1]
        return line, column if text.isascii() else len(text[:column].encode())

    def span(self, node: ast.AST) -> TextSpan:
        placed: Any = node  # typeshed has no common base for nodes that have a position
        return TextSpan(
            self.offset(placed.lineno, placed.col_offset),
            self.offset(placed.end_lineno, placed.end_col_offset),
        )

    def segment(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def location(self, span: TextSpan) -> Location:
        first, last = self.line_at(span.start), self.line_at(span.end)
        starts = self.line_starts
        return Location(first, span.start - starts[first - 1], last, span.end - starts[last - 1])


def indentation_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t\f"))]
