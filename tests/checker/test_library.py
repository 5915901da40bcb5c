"""The library's rows, against the libraries themselves, and its errors for a project's own."""

import ast
import asyncio
import contextlib
import os
import pkgutil
import sys
import warnings

import pytest

from scopeguard._compiler import library
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import SettingsError, load_settings
from tests.checker import cases

OURS = sorted(library.packages() & {*sys.stdlib_module_names, "numpy", "pytest", "scopeguard"})
# Not in every version, build or system.
OPTIONAL = """
    itertools.batched heapq.heappush_ heapq.heappop_ heapq.heapify_ heapq.heapreplace_
    heapq.heappushpop_
    compression. dbm.gnu dbm.ndbm dbm.sqlite3 select.epoll os.memfd_create fcntl. typing.override
    builtins.exit builtins.quit pytest.RaisesGroup numpy.acos numpy.asin numpy.atan numpy.bitwise_
    numpy.pow"""


def test_every_file_is_read_and_names_only_its_own_package():
    for package in library.packages():
        kinds, rows = library.load().everything_in(package)
        names = [*(kind.name for kind in kinds), *(name for row in rows for name in row.names)]
        strays = [name for name in names if name.partition(".")[0] != package]
        assert names and (package == "python" or not strays), package


def test_the_checker_looks_at_every_method_that_ends_something():
    """A new one goes into the kind `anything`, in python.toml."""
    for package in library.packages():
        for kind in library.load().everything_in(package)[0]:
            if kind.needs or kind.attributes:
                assert kind.ends <= library.load().ending_methods, kind.name


def test_each_listed_name_exists():
    count = 0
    for package in OURS:
        kinds, rows = library.load().everything_in(package)
        of_kinds = tuple(f"{kind.name}." for kind in kinds)
        for name in {name for row in rows for name in row.names}:
            if not name.startswith((*OPTIONAL.split(), *of_kinds)):
                pkgutil.resolve_name(name.removesuffix(".*").removesuffix("()"))
                count += 1
    assert count > 300


def test_only_the_packages_asked_about_are_read(monkeypatch):
    read, real = [], library._table
    monkeypatch.setattr(library, "_table", lambda package: read.append(package) or real(package))
    fresh = library.Library()
    assert fresh.rows("json.load") and fresh.rows("json.dump") and not fresh.rows("shop.open")
    assert read == ["json"]


# How to make a live value `r` of each kind, and what then ends it, if it does not end itself.
SAMPLES = {
    "io.file": ["r = open('text', 'r+')", "r = open('data', 'r+b')", "r = io.BytesIO(b'a\\n')"],
    "io.wrapper": ["r = io.TextIOWrapper(open('data', 'r+b'))"],
    "tempfile.file": ["r = tempfile.NamedTemporaryFile()"],
    "builtins.memoryview": ["r = memoryview(b'ab')"],
    "mmap.mmap": ["r = mmap.mmap(-1, 4096)"],
    "zipfile.ZipFile": ["r = zipfile.ZipFile('new.zip', 'w'); r.writestr('text', 'a')"],
    "tarfile.TarFile": ["r = tarfile.open('old.tar')", "r = tarfile.open('new.tar', 'w')"],
    "shelve.Shelf": ["r = shelve.open('shelf'); r['text'] = 1"],
    "dbm.database": ["r = dbm.dumb.open('dumb'); r['text'] = 'a'"],
    "numpy.NpzFile": ["r = np.load('old.npz')"],
    "wave.file": ["r = wave.open('new.wav', 'wb'); r.setparams((1, 1, 8000, 0, 'NONE', ''))"],
    "sqlite3.Connection": ["r = sqlite3.connect(':memory:')"],
    "sqlite3.Cursor": ["owner = sqlite3.connect(':memory:'); r = owner.execute('select 1')"],
    "socket.socket": ["r, other = socket.socketpair(); other.send(b'a'); r.settimeout(0.01)"],
    "selectors.selector": ["r = selectors.SelectSelector(); r.register(1, 1)"],
    "asyncio.Runner": ["r = asyncio.Runner(); r.get_loop()"],
    "concurrent.futures.Executor": ["r = futures.ThreadPoolExecutor(1)"],
    "multiprocessing.Pool": ["r = multiprocessing.pool.ThreadPool(1)"],
    "client": ["r, other = multiprocessing.Pipe(); other.send(1)"],
}
ARGUMENTS = [
    *["'text'", "int, '1'", "{'text': 1}", "b'a'", "bytearray(1)", "1", "[]", "'select 1'"],
    *["'text', 'a'", "'B'", "1, 1", "int", "asyncio.sleep(0)", ""],
]
SYNTAX = {
    "[]": ["r[0]", "r['text']"],
    "[:]": ["r[:1]"],
    "map": ["r.map(int, '1')"],
    "__iter__": ["list(r)"],
    "__next__": ["next(r)"],
    "__len__": ["len(r)"],
    "__contains__": ["b'a' in r", "'text' in r"],
}


@pytest.fixture
def works(tmp_path, monkeypatch):
    """Whether some code runs on a sample, while it is live or else once it has ended."""
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(f"{cases.IMPORTS}import dbm.dumb, multiprocessing.pool, selectors, wave", names)
    for name in ("text", "data"):
        (tmp_path / name).write_text("a\n")
    exec("with tarfile.open('old.tar', 'w') as t: t.add('text')", names)
    exec("np.savez('old.npz', text=[1])", names)

    def run(kind, sample, code, ended):
        (tmp_path / "data").write_text("a\n")
        (tmp_path / "text").write_text("a\n")
        scope = dict(names)
        exec(sample, scope)
        end = next(getattr(scope["r"], each) for each in kind.ends if hasattr(scope["r"], each))
        try:
            if ended:
                end()
            exec(code, scope)
        except Exception:
            return False
        finally:
            for each in (end, *(scope[name].close for name in ("other", "owner") if name in scope)):
                with contextlib.suppress(Exception):
                    each()
        return True

    with warnings.catch_warnings(action="ignore"):
        yield run
    asyncio.set_event_loop(None)


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_what_is_said_to_need_it_fails_once_it_has_ended(name, works):
    kind, tried = library.load().kind(name), 0
    data = (f"r.{each}" for each, given in kind.attributes.items() if given == "data")
    calls = (SYNTAX.get(each, [f"r.{each}({given})" for given in ARGUMENTS]) for each in kind.needs)
    for spellings in (*calls, *([each] for each in data)):
        for sample in SAMPLES[name]:
            if code := next((each for each in spellings if works(kind, sample, each, False)), None):
                assert not works(kind, sample, code, True), f"{code} still works after {sample}"
                tried += 1
                break
    assert tried >= len(kind.needs) // 5 and tried


# What people do with each once it has ended.
VALID = {
    "io.file": "r.closed; r.close(); repr(r)",
    "io.wrapper": "r.name; r.encoding; r.errors; r.close()",
    "tempfile.file": "r.mode; r.close()",
    "builtins.memoryview": "r.release()",
    "mmap.mmap": "r.closed; r.close()",
    "zipfile.ZipFile": "r.namelist(); r.infolist(); r.getinfo('text'); r.filename; r.comment",
    "tarfile.TarFile": "r.name; r.members; r.close()",
    "shelve.Shelf": "r.close()",
    "dbm.database": "r.close()",
    "numpy.NpzFile": "r.files; r.close()",
    "wave.file": "r.getnchannels(); r.getframerate(); r.getnframes()",
    "sqlite3.Connection": "r.row_factory; r.close()",
    "sqlite3.Cursor": "r.description; r.lastrowid; r.rowcount",
    "socket.socket": "r.fileno(); r.family; r.gettimeout(); r.close()",
    "selectors.selector": "r.get_map(); r.close()",
    "asyncio.Runner": "r.close()",
    "concurrent.futures.Executor": "r.shutdown()",
    "multiprocessing.Pool": "r.join(); r.terminate()",
    "client": "r.closed; r.readable; r.close()",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_what_is_said_to_stay_valid_does(name, works):
    kind = library.load().kind(name)
    for code in VALID[name].split("; "):
        members = [each.attr for each in ast.walk(ast.parse(code)) if type(each) is ast.Attribute]
        assert not any(kind.needs_for(each) or each in kind.attributes for each in members), code
        assert all(works(kind, sample, code, True) for sample in SAMPLES[name]), code


@pytest.mark.parametrize(
    ("manager", "uses"),
    [
        ("open(path)", "r.read(); r.tell(); r.fileno(); next(r); r.name; r.mode; r.close()"),
        ("io.StringIO()", "r.getvalue(); r.write('a'); r.closed"),
        ("zipfile.ZipFile(path, 'w')", "r.writestr('a', ''); r.open('a'); r.namelist()"),
        ("tarfile.open(path, 'w')", "r.getnames(); r.add(path); r.name"),
        ("shelve.open(path + 'x')", "r['a']; len(r); list(r); r.close()"),
        ("sqlite3.connect(':memory:')", "r.execute('select 1'); r.cursor(); r.close()"),
        ("contextlib.closing(sqlite3.connect(':memory:'))", "r.commit(); r.total_changes"),
        ("socket.socket()", "r.getsockname(); r.settimeout(1); r.fileno(); r.family"),
        ("mmap.mmap(-1, 8)", "r[0]; len(r); r.find(b'a'); bytes(r); r.closed"),
        ("memoryview(b'a')", "r[0]; r.tobytes(); len(r); r.nbytes; r.release()"),
        ("futures.ThreadPoolExecutor()", "r.submit(int); r.map(int, '1'); r.shutdown()"),
        ("tempfile.TemporaryDirectory()", "os.listdir(r); os.path.exists(r); open(r + '/a', 'w')"),
        ("subprocess.Popen([sys.executable, '-Sc', ''])", "r.wait(); r.communicate(); r.pid"),
    ],
)
def test_a_use_is_reported_just_when_it_fails(manager, uses, tmp_path):
    (tmp_path / "data").touch()
    names = {"path": str(tmp_path / "data")}
    block = f"{cases.IMPORTS}with {manager} as r: pass\n"
    exec(block, names)
    for use in uses.split("; "):
        try:
            exec(use, names)
        except (ValueError, OSError, RuntimeError, names["sqlite3"].ProgrammingError):
            expected = [("SG106", use)]
        else:
            expected = []
        assert cases.found(block + use) == expected


def session_with(rows, folder):
    (folder / "pyproject.toml").write_text(rows.replace("LIB", "tool.scopeguard.library"))
    return Session(load_settings(os.fspath(folder)))


def test_a_project_declares_its_own_rows(tmp_path):
    rows = """
        [LIB.kinds."shop.Till"]
        ends = ["lock"]
        needs = ["sell"]
        gives = { receipts = "iterator" }
        [[LIB.calls]]
        names = ["shop.open_till"]
        opens = "shop.Till"
    """
    text = (
        "import shop\ndef f():\n    till = shop.open_till()\n    paper = till.receipts()\n"
        "    till.lock()\n    till.total()\n    till.sell()\n    list(paper)\n"
    )
    found = session_with(rows, tmp_path).check(Source(text))
    assert [(each.code, each.location.line) for each in found] == [("SG106", 7), ("SG106", 8)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("[LIB]\nrows = 1", "holds only `kinds` and `calls`"),
        ("[LIB.calls]\nnames = 'a.b'", "must be a list of tables"),
        ("[[LIB.calls]]\nopens = 'io.file'", "row 1 of `calls` needs `names`"),
        ("[[LIB.calls]]\nnames = 'connect'", "write 'connect' in full"),
        ("[[LIB.calls]]\nnames = 'a.b'\nopen = 'io.file'", "unknown key 'open'"),
        ("[[LIB.calls]]\nnames = 'a.b'\nopens = 'io.flie'", "no kind 'io.flie'"),
        ("[[LIB.calls]]\nnames = 'a.b'\nroles = ['fast']", "`roles` takes one of 'never_returns'"),
        ("[[LIB.calls]]\nnames = 'a.b'\nwraps = [0]", "`wraps` needs `gives` or `opens`"),
        ("[LIB.kinds.shop.Till]\nneeds = 'sell'", "put a dotted name in quotes"),
        ("[LIB.kinds.'a.b']\nwith_ends = 'no'", "`with_ends` takes true or false, not 'no'"),
        ("[[LIB.calls]]\nnames = 'a.b'\nopens = '[io.file]'", "no kind '[io.file]'"),
        ("[LIB.kinds.'a.b']\ngives = { a = 3 }", "`gives` takes text"),
        ("[LIB.kinds.'a.b']\nlike = 'a.b'", "`like` itself"),
    ],
)
def test_a_wrong_row_is_explained(rows, cause, tmp_path):
    with pytest.raises(SettingsError) as caught:
        session_with(rows, tmp_path)
    assert str(tmp_path / "pyproject.toml") in str(caught.value) and cause in str(caught.value)
