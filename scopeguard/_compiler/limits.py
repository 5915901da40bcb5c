"""The largest and deepest modules that we rewrite. Past these a module stays as written."""

import mmap
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source

MAX_CHARACTERS = 10_000_000
# Levels of the syntax tree, where each `elif` and each term of a sum is one. CPython 3.12 cannot
# compile a tree object of much more than 750.
MAX_DEPTH = 600

_LIBCST_BYTES_PER_CHARACTER = 800  # the most that we have measured; ordinary code takes 300
_ORDINARY_DEPTH = 60
_FRAMES_PER_LEVEL = 12
_recursion_limit_lock = threading.RLock()


def why_too_large(source: Source) -> str | None:
    if len(source.text) > MAX_CHARACTERS:
        return f"it has more than {MAX_CHARACTERS:,} characters"
    return None


def why_too_deep(module: Module) -> str | None:
    if module.index.depth > MAX_DEPTH:
        return f"its syntax tree is more than {MAX_DEPTH} levels deep"
    return None


def require_room_for_libcst(text: str) -> None:
    """Raise `MemoryError` under a tight `ulimit -v`, where its parser would abort the process."""
    if sys.platform != "win32":
        size = (len(text) + 1) * _LIBCST_BYTES_PER_CHARACTER
        try:
            mmap.mmap(-1, size, mmap.MAP_PRIVATE, prot=0).close()  # addresses only, and no pages
        except OSError:
            raise MemoryError from None


@contextmanager
def room_to_recurse(depth: int) -> Iterator[None]:
    """Let the passes recurse over an unusually deep tree. The usual one changes nothing."""
    if depth <= _ORDINARY_DEPTH:
        yield
        return
    with _recursion_limit_lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + depth * _FRAMES_PER_LEVEL)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
