"""What an import needs from the compiler, as plain data that a cache can hold."""

from types import CodeType
from typing import NamedTuple


class Finding(NamedTuple):
    """A diagnostic, ready to raise or to warn with. It names no file, since trees move."""

    message: str
    excerpt: str
    place: tuple[int, int, str, int, int]  # as `SyntaxError` takes it, less the file
    is_error: bool
    is_borrow: bool


class Compiled(NamedTuple):
    code: CodeType
    sites: dict[str, int]  # how many of each kind were lowered
    findings: list[Finding]
    declined: str | None = None  # why the whole module runs as written
