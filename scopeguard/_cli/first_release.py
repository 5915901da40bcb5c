"""Recognises the output of release 0.1.0, which kept no record of what it wrote.

Today's output differs from it, so the two cannot be compared. But a rewrite holds nothing of its
own: apart from a fixed vocabulary, the lines that it changed have the words of the source's.
"""

import keyword
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from scopeguard._compiler.syntax.source import Source, SourceError

_GENERATED = re.compile(r"\b_sg\w*(\.\w+)*")
_RELEASE = re.compile(r"del [\w, ]+|(\w+ = )+None")
_WORD = re.compile(r"\w+|[=!<>]=|[^\w\s()\[\],:;.=\"'\\]")
_MARKERS = {"scopeguard", "scoped", "own", "move", "drop", "region", "guarded", "@"}
_VOCABULARY = {*keyword.kwlist, "scopeguard", "rt", "BaseException", "#", "noqa", "E722"}
_IN_CALLS = {"callable", "type", "row", "1", "move", "drop", "calling", "returning"}
_KEYWORD_ARGUMENTS = {"stepwise", "in_place", "method", "is_async"}


def is_rewrite_of(output: Path, source: Path) -> bool:
    """Whether `output` can be made again from `source`, so that replacing it loses nothing."""
    try:
        before, after = (_lines(path) for path in (source, output))
    except SourceError:
        return False
    removed, added = list((before - after).elements()), list((after - before).elements())
    if "scopeguard" not in _words([*removed, *added]):
        return False
    # A line that calls the runtime or releases locals may repeat a name from elsewhere.
    calls = {line for line in added if _GENERATED.search(line) or _RELEASE.fullmatch(line)}
    new = _words(set(added) - calls) - _words(removed)
    new |= _words(calls) - _words(before) - _IN_CALLS - _KEYWORD_ARGUMENTS
    imports = [line for line in before if "scopeguard" in _WORD.findall(line)]
    gone = _words(removed) - _words(added) - _words(imports)
    return new <= _VOCABULARY and gone <= _MARKERS | _VOCABULARY


def _lines(path: Path) -> Counter[str]:
    return Counter(filter(None, map(str.strip, Source.read(path).lines)))


def _words(lines: Iterable[str]) -> set[str]:
    return {word for line in lines for word in _WORD.findall(_GENERATED.sub(" ", line))}
