"""Turns a file's new text into bytes, and keeps the bytes of the text that was there before.

Some encodings have two spellings of one character: cp932 reads both `87 90` and `81 e0` as ≒.
"""

import codecs
import io
from collections import defaultdict, deque

from scopeguard._cli.matching import LineMatcher
from scopeguard._compiler.syntax.source import Source, SourceError


def encoded_like(source: Source, text: str) -> bytes:
    """Raises `SourceError` where the file's encoding cannot hold the text."""
    try:
        if source.encode() == source.text.encode(source.encoding):
            return text.encode(source.encoding)
        data = _with_old_spellings(source, text)
        if data.decode(source.encoding) == text:
            return data
    except UnicodeError:
        pass
    raise SourceError(source.path, f"cannot save the new text as {source.encoding}; use UTF-8")


def _with_old_spellings(source: Source, text: str) -> bytes:
    saved = source.encode().splitlines(keepends=True)
    old, new = (io.StringIO(each, newline="").readlines() for each in (source.text, text))
    matcher = LineMatcher([line.lstrip() for line in old], [line.lstrip() for line in new])
    parts = []
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if old[old_start:old_end] == new[new_start:new_end]:
            parts += saved[old_start:old_end]
        else:
            before, after = b"".join(saved[old_start:old_end]), "".join(new[new_start:new_end])
            parts.append(_respelled(after, before, source.encoding))
    return b"".join(parts)


def _respelled(text: str, model: bytes, encoding: str) -> bytes:
    """Each character as the model spells it, taking the model's spellings in their order."""
    spellings: dict[str, deque[bytes]] = defaultdict(deque)
    decoder, start = codecs.getincrementaldecoder(encoding)(), 0
    for end in range(1, len(model) + 1):
        if character := decoder.decode(model[end - 1 : end]):
            if model[start:end].decode(encoding, "replace") != character:
                return text.encode(encoding)  # its meaning depends on the bytes before it
            spellings[character].append(model[start:end])
            start = end
    return b"".join(
        spellings[each].popleft() if spellings[each] else each.encode(encoding) for each in text
    )
