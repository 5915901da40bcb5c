"""Which findings are reported: what the settings and `# scopeguard: ignore[CODE]` leave of them."""

import io
import re
import tokenize
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.checks.leaks.doubts import DOUBTFUL
from scopeguard._compiler.reports import Diagnostic, Location
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

UNUSED_IGNORE = "SG003"
_ON_REQUEST = (UNUSED_IGNORE, DOUBTFUL)  # no prefix selects these

_IGNORE = re.compile(r"#\s*scopeguard:\s*ignore\b(?:\[([^]]*)])?")
_LINE_ENDS = (tokenize.NEWLINE, tokenize.NL)


class _IgnoreComment(NamedTuple):
    location: Location
    codes: list[str]
    lines: range  # of the statement or header that it is in; empty if it stands alone


def reported(
    found: list[Diagnostic], source: Source, settings: Settings, *, complete: bool
) -> list[Diagnostic]:
    """`complete` is for `check`, which looks for everything.

    Only there do `select` and `warnings-as-errors` apply, and can a comment be called unused.
    """
    wants_unused = complete and UNUSED_IGNORE in settings.select
    comments = list(_comments(source)) if found or wants_unused else []
    ignored = {(line, code) for each in comments for line in each.lines for code in each.codes}
    left = [each for each in found if (each.location.line, each.code) not in ignored]
    if not complete:
        return [each for each in left if not settings.ignores(each.code, source.path)]
    if wants_unused:
        left += _unused(comments, {(each.location.line, each.code) for each in found})
    return [_promoted(each, settings) for each in left if is_selected(each.code, source, settings)]


def is_selected(code: str, source: Source, settings: Settings) -> bool:
    is_asked_for = code not in _ON_REQUEST or code in settings.select
    return is_asked_for and settings.selects(code, source.path)


def _promoted(diagnostic: Diagnostic, settings: Settings) -> Diagnostic:
    if diagnostic.severity == "warning" and settings.makes_error(diagnostic.code):
        return diagnostic._replace(severity="error", stops_import=False)
    return diagnostic


def _unused(comments: list[_IgnoreComment], found: set[tuple[int, str]]) -> Iterator[Diagnostic]:
    for location, codes, lines in comments:
        idle = [code for code in codes if not any((line, code) in found for line in lines)]
        if not codes:
            cause, remedy = "it names no code", "name one, as in `# scopeguard: ignore[SG101]`"
        elif not lines:
            cause, remedy = "it is on a line of its own", "move it to the end of the statement"
        elif idle and UNUSED_IGNORE not in codes:
            cause = f"this statement has no {' or '.join(idle)}"
            remedy = "remove the comment" if idle == codes else f"remove {', '.join(idle)} from it"
        else:
            continue
        yield Diagnostic(UNUSED_IGNORE, "warning", location, f"unused ignore: {cause}", remedy)


def with_ignore_comment(source: Source, diagnostic: Diagnostic) -> Source | None:
    """The source with a comment that silences this finding, on the first line that can take one."""
    if diagnostic.code == UNUSED_IGNORE:
        return None
    ends = (token.start[0] for token in _tokens(source) if token.type in _LINE_ENDS)
    line = next((line for line in ends if line >= diagnostic.location.line), 0)
    if not 0 < line <= len(source.lines):
        return None
    place, added = source.line_end(line), f"  # scopeguard: ignore[{diagnostic.code}]"
    for comment in _comments(source):
        if comment.location.line == line:
            place = source.line_starts[line - 1] + comment.location.end_column - bool(comment.codes)
            added = f", {diagnostic.code}" if comment.codes else f"[{diagnostic.code}]"
    return Source(source.text[:place] + added + source.text[place:], source.path, source.encoding)


def _tokens(source: Source) -> Iterator[tokenize.TokenInfo]:
    return tokenize.generate_tokens(io.StringIO("\n".join(source.lines)).readline)


def _comments(source: Source) -> Iterator[_IgnoreComment]:
    if not _IGNORE.search(source.text):
        return
    first = None  # the line on which the current statement began
    pending: list[_IgnoreComment] = []
    for token in _tokens(source):
        line, column = token.start
        if token.type == tokenize.COMMENT:
            if match := _IGNORE.search(token.string):
                location = Location(line, column + match.start(), line, column + match.end())
                codes = (match[1] or "").upper().replace(",", " ").split()
                comment = _IgnoreComment(location, codes, range(0))
                if first is None:
                    yield comment
                else:
                    pending.append(comment)
        elif token.type == tokenize.NEWLINE and first is not None:
            yield from (each._replace(lines=range(first, line + 1)) for each in pending)
            first, pending = None, []
        elif first is None and token.string.strip():
            first = line
