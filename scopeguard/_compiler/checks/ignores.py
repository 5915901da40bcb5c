"""`# scopeguard: ignore[CODE]` comments."""

import io
import re
import tokenize

from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.syntax.source import Source

_IGNORE = re.compile(r"#\s*scopeguard:\s*ignore\[([^]]*)]")


def without_ignored(diagnostics: list[Diagnostic], source: Source) -> list[Diagnostic]:
    """A comment counts on any line of the statement, or header, that a finding starts in."""
    if not diagnostics or not _IGNORE.search(source.text):
        return diagnostics
    ignored = _ignored_codes(source)
    return [each for each in diagnostics if (each.location.line, each.code) not in ignored]


def _ignored_codes(source: Source) -> set[tuple[int, str]]:
    ignored: set[tuple[int, str]] = set()
    first = None
    codes: list[str] = []
    for token in tokenize.generate_tokens(io.StringIO("\n".join(source.lines)).readline):
        if token.type == tokenize.COMMENT:
            if first is not None and (match := _IGNORE.search(token.string)):
                codes += match[1].upper().replace(",", " ").split()
        elif token.type == tokenize.NEWLINE and first is not None:
            lines = range(first, token.start[0] + 1)
            ignored.update((line, code) for code in codes for line in lines)
            first, codes = None, []
        elif first is None and token.string.strip():
            first = token.start[0]
    return ignored
