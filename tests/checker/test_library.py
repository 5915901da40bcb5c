"""The table of library facts, against the libraries themselves."""

import concurrent.futures
import contextlib
import io
import mmap
import pkgutil
import shelve
import socket
import sqlite3
import tarfile
import zipfile

import pytest

from scopeguard._compiler.checks.borrows import library
from scopeguard._compiler.checks.borrows.kinds import Kind
from tests.checker import cases

# Not in every version, build or system.
OPTIONAL = """
    compression. dbm.gnu dbm.ndbm dbm.sqlite3 select.epoll os.memfd_create fcntl. typing.override
    builtins.exit builtins.quit pytest.RaisesGroup"""


def test_each_listed_name_exists():
    tables = (value for name, value in vars(library).items() if name.isupper())
    names = {name for table in tables if isinstance(table, dict | frozenset) for name in table}
    names.update(name for rule in library.RULES for name in rule.names.split())
    dotted = [
        name.partition(":")[0] for name in names if isinstance(name, str) and name.find(".") > 0
    ]
    assert len(dotted) > 300
    for name in dotted:
        if not name.startswith(tuple(OPTIONAL.split())):
            pkgutil.resolve_name(name.removesuffix(".*").removesuffix("()"))


def test_each_named_kind_exists():
    named = {rule.gives for rule in library.RULES}
    for kind in library.KINDS.values():
        named.update((kind.enters, *kind.results.values(), *kind.attributes.values()))
    assert {name for name in named if name and not isinstance(name, Kind)} <= library.KINDS.keys()


@pytest.mark.parametrize(
    ("manager", "uses"),
    [
        ("open(path)", "r.read(); r.tell(); r.fileno(); next(r); r.name; r.mode; r.close()"),
        ("io.StringIO()", "r.getvalue(); r.write('a'); r.closed"),
        ("zipfile.ZipFile(path, 'w')", "r.writestr('a', ''); r.open('a'); r.namelist()"),
        ("tarfile.open(path, 'w')", "r.getnames(); r.add(path); r.name"),
        ("shelve.open(path + 'x')", "r['a']; len(r); list(r); r.close()"),
        ("sqlite3.connect(':memory:')", "r.execute('select 1'); r.cursor(); r.close()"),
        ("contextlib.closing(sqlite3.connect(':memory:'))", "r.execute('select 1'); r.commit()"),
        ("socket.socket()", "r.getsockname(); r.settimeout(1); r.fileno(); r.family"),
        ("mmap.mmap(-1, 8)", "r[0]; len(r); r.find(b'a'); bytes(r); r.closed"),
        ("memoryview(b'a')", "r[0]; r.tobytes(); len(r); r.release()"),
        ("futures.ThreadPoolExecutor()", "r.submit(int); r.map(int, '1'); r.shutdown()"),
    ],
)
def test_a_use_is_reported_just_when_it_fails(manager, uses, tmp_path):
    (tmp_path / "data").touch()
    modules = (contextlib, io, mmap, shelve, socket, sqlite3, tarfile, zipfile)
    names = {module.__name__: module for module in modules}
    names |= {"futures": concurrent.futures, "path": str(tmp_path / "data")}
    block = f"with {manager} as r: pass\n"
    exec(block, names)
    for use in uses.split("; "):
        try:
            exec(use, names)
        except (ValueError, OSError, RuntimeError, sqlite3.ProgrammingError):
            expected = [("SG106", use)]
        else:
            expected = []
        assert cases.found(cases.IMPORTS + block + use) == expected
