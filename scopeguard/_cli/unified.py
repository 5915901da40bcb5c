"""Prints a change as a patch, which `git apply -p0` and `patch -p0` accept."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from scopeguard._cli.encoding import encoded_like
from scopeguard._cli.matching import LineMatcher
from scopeguard._compiler.syntax.source import Source
from scopeguard._terminal import printable

_CONTEXT = 3
_NEEDS_ESCAPE = re.compile(rb'[\x00-\x1f\x7f"\\]|^ | $')


def print_patch(before: Source, after: Source, comments: Iterable[str] = ()) -> None:
    """A pipe gets the very bytes of the two files, and a terminal gets text that is safe to show.

    The comments come first, where both tools skip them.
    """
    sys.stdout.writelines(f"# {printable(comment)}\n" for comment in comments)
    if after.text == before.text:
        return
    name = _name_in_patch(before.path)
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        for line in _patch(os.fsencode(name), before.text.encode(), after.text.encode()):
            print(printable(line.rstrip(b"\r\n").decode(errors="backslashreplace")))
    else:
        lines = _patch(os.fsencode(name), before.encode(), encoded_like(before, after.text))
        sys.stdout.flush()
        sys.stdout.buffer.writelines(lines)


def _name_in_patch(path: str) -> str:
    """Neither tool follows a symlink or `..`, so a file elsewhere is named from the root."""
    real, here = Path(os.path.realpath(path)), Path(os.path.realpath("."))
    if real.is_relative_to(here):
        return real.relative_to(here).as_posix()
    print(f"# apply this file's part in {real.anchor}")
    return real.relative_to(real.anchor).as_posix()


def _patch(name: bytes, before: bytes, after: bytes) -> Iterator[bytes]:
    # To both tools, only a line feed ends a line.
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    yield b"--- %s\n" % _quoted(name)
    yield b"+++ %s\n" % _quoted(name)
    for hunk in LineMatcher(old, new).get_grouped_opcodes(_CONTEXT):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        yield b"@@ -%s +%s @@\n" % (_range(old_start, old_end), _range(new_start, new_end))
        for tag, old_start, old_end, new_start, new_end in hunk:
            yield from _marked(b" " if tag == "equal" else b"-", old[old_start:old_end])
            if tag != "equal":
                yield from _marked(b"+", new[new_start:new_end])


def _quoted(name: bytes) -> bytes:
    """As git writes a name: a tab ends one that has a space."""
    if _NEEDS_ESCAPE.search(name):
        return b'"%s"' % _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], name)
    return name + b"\t" if b" " in name else name


def _range(start: int, end: int) -> bytes:
    if end - start == 1:
        return b"%d" % end
    return b"%d,%d" % (start + 1 if end > start else start, end - start)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        if line.endswith(b"\n"):
            yield mark + line
        else:
            yield mark + line + b"\n"
            yield b"\\ No newline at end of file\n"
