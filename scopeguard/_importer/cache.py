"""Rewritten modules on disk, under names that neither Python nor pytest will load.

An entry is a checksum followed by marshalled data. The checksum covers the source, the compiler
and the data, so an entry that is stale, torn or damaged is a miss, and is never unmarshalled.
"""

import marshal
import os
import sys
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from types import CodeType

from scopeguard._importer.compiled import Compiled, Finding

_CHECKSUM_SIZE = 8


class CacheEntry:
    """The place for one source file, compiled with one set of options.

    The options are part of the file name, so that pytest, `-O` and ordinary runs don't evict each
    other.
    """

    def __init__(self, path: str, source: bytes, options: tuple[object, ...]) -> None:
        variant = source_hash(ascii((*options, sys.flags.optimize)).encode()).hex()[:8]
        stem = cache_from_source(path, optimization="").removesuffix(".pyc")
        self._location = f"{stem}-scopeguard-{variant}.pyc"
        self._key = source_hash(source) + _compiler_stamp()
        self._files = SourceFileLoader("", path)

    def read(self) -> Compiled | None:
        try:
            stored = self._files.get_data(self._location)
        except OSError:
            return None
        checksum, data = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        if checksum != source_hash(self._key + data):
            return None
        code, sites, findings, declined = marshal.loads(data)
        if code.co_filename != self._files.path:
            code = _moved(code, self._files.path)
        return Compiled(code, sites, [Finding(*finding) for finding in findings], declined)

    def write(self, compiled: Compiled) -> None:
        # A script with no ending is in a folder of commands, or is a pipe.
        if sys.dont_write_bytecode or not self._files.path.endswith(".py"):
            return
        code, sites, findings, declined = compiled
        try:
            data = marshal.dumps((code, sites, [tuple(finding) for finding in findings], declined))
            # A private source must not become readable through its bytecode.
            mode = os.stat(self._files.path).st_mode & 0o666 | 0o200
        except (OSError, ValueError):  # in an archive, or nested too deeply to marshal
            return
        # This makes the folders, writes atomically, and gives up quietly where it cannot.
        self._files.set_data(self._location, source_hash(self._key + data) + data, _mode=mode)


def _moved(code: CodeType, path: str) -> CodeType:
    constants = (_moved(c, path) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=path, co_consts=tuple(constants))


@cache
def _compiler_stamp() -> bytes:
    """Identifies the compiler without importing it.

    The version alone would miss an edit in a checkout, and an install from another commit.
    """
    package = sys.modules["scopeguard"]  # it offers `enable`, so importing it would be a circle
    home = os.path.dirname(package.__file__ or "")
    # An installer writes every file anew, so there the top ones speak for the rest.
    is_deep = os.path.basename(os.path.dirname(home)) not in ("site-packages", "dist-packages")
    stamps: list[object] = [package.__version__, MAGIC_NUMBER, "" if is_deep else home]
    for part in ("_compiler", "_importer"):
        if os.path.isdir(folder := os.path.join(home, part)):
            stamps += sorted(_file_stamps(folder, is_deep))
    return source_hash(marshal.dumps(stamps, 2))  # later versions depend on reference counts


def _file_stamps(folder: str, is_deep: bool) -> list[tuple[str, int, int]]:
    """Name, time and size, which is how Python itself tells that a module has changed."""
    stamps = []
    for entry in os.scandir(folder):
        if (name := entry.name).endswith((".py", ".toml")):
            status = entry.stat()
            stamps.append((name, int(status.st_mtime), status.st_size))
        elif is_deep and name != "__pycache__" and entry.is_dir():
            stamps += _file_stamps(entry.path, is_deep)
    return stamps
