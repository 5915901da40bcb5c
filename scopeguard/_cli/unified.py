"""A unified diff of a translation, which `patch -p0` accepts."""

import difflib
import io
from collections.abc import Iterator

from scopeguard._compiler.pipeline import Translation
from scopeguard._terminal import printable


def unified_diff(translation: Translation, context: int = 3) -> Iterator[str]:
    """Its lines, each with its own end. Control characters are spelled out."""
    path = translation.source.path
    before, after = (
        io.StringIO(text, newline="").readlines()
        for text in (translation.source.text, translation.text)
    )
    for line in difflib.unified_diff(before, after, path, path, n=context):
        text = line.rstrip("\r\n")
        yield printable(text) + (line[len(text) :] or "\n\\ No newline at end of file\n")
