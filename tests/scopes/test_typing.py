"""mypy infers what a scope binds, and the generated code checks as its source does."""

from pathlib import Path

import pytest

from tests.modes import lower, python, write_files

LIBRARY = """
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, overload
from scopeguard import affine

T = TypeVar("T")

class Link:
    def close(self) -> None: ...

def connect() -> Link:
    return Link()

def give_back(link: Link) -> None: ...

@affine
def generic(value: T) -> Iterator[T]:
    yield value

@overload
def pick(value: int) -> AbstractContextManager[int]: ...
@overload
def pick(value: str) -> AbstractContextManager[str]: ...
def pick(value: Any) -> Any: ...
"""

PROGRAM = """
import asyncio, os, tempfile, threading
from collections.abc import AsyncIterator, Callable, Iterator
from typing import assert_type
from scopeguard import affine, noraise, scoped
from library import Link, connect, generic, give_back, pick

@affine("release")
class Lease:
    def release(self) -> None: ...

@affine("aclose")
class Stream:
    async def aclose(self) -> None: ...

@affine
def local() -> Iterator[tuple[int, str]]:
    yield 1, ""

@affine
async def session() -> AsyncIterator[bytes]:
    yield b""

@noraise
def release(link: Link) -> None: ...

def files(path: str) -> str:
    with scoped(open(path)) as f, scoped(os.open(path, 0), os.close) as fd:
        assert_type(fd, int)
        return f.read()

def managers(lock: threading.Lock) -> int:
    with scoped(lock) as got, scoped(tempfile.TemporaryDirectory()) as folder, scoped(Link()) as a:
        assert_type((got, folder, a), tuple[bool, str, Link])
        return 1

def declared() -> int:
    with scoped(Lease()) as lease, scoped(local()) as (n, s), scoped(local()), scoped(Lease()):
        assert_type((lease, n, s), tuple[Lease, int, str])
        return n + 1

def imported() -> int:
    with scoped(generic(1.0)) as x, scoped(connect()) as link, scoped(pick("")) as s:
        assert_type((x, link, s), tuple[float, Link, str])
        return 1

def terminals(end: Callable[[Link], None] | None) -> int:
    with scoped(Link(), release):
        n = 1
    with scoped(Link(), end) as a, scoped(Link(), lambda it: it.close()) as b:
        assert_type((a, b), tuple[Link, Link])
        return n

def one_name_for_two_types(path: str) -> None:
    with scoped(open(path)) as f:
        assert_type(f.read(), str)
    with scoped(open(path, "rb")) as f:
        assert_type(f.read(), bytes)

async def waits(lock: asyncio.Lock) -> int:
    async with scoped(Link(), release):
        pass
    async with scoped(Link(), give_back) as a, scoped(Lease()) as b, scoped(local()) as c:
        assert_type((a, b, c), tuple[Link, Lease, tuple[int, str]])
    async with scoped(lock), scoped(Stream()) as stream, scoped(session()) as data:
        assert_type((stream, data), tuple[Stream, bytes])
        return 1

def wrong() -> None:
    with scoped(3, give_back):  # type: ignore[arg-type]
        pass
"""


@pytest.mark.slow
def test_source_and_output_pass_mypy_strict(tmp_path):
    translation = lower(PROGRAM.partition("def wrong")[0])
    left = [each.advice for each in translation.decisions if not (each.lowered or each.is_settled)]
    assert left == ["give this one a name of its own"] * 2
    assert not lower(translation.text).changed
    files = {"library.py": LIBRARY, "source.py": PROGRAM, "output.py": translation.text}
    write_files(tmp_path, files)
    root = {"MYPYPATH": str(Path(__file__).parents[2])}
    result = python(
        "-m", "mypy", "--strict", "--follow-imports=silent", ".", cwd=tmp_path, env=root
    )
    assert result.returncode == 0, result.stdout + result.stderr
