"""What `check --fix` writes, what it leaves alone, and that fixed code behaves."""

import subprocess
import sys
import tempfile

import pytest

from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings
from tests.leaks import cases

CASES = list(cases.read("fixes"))


def each(is_fixed):
    chosen = [case for case in CASES if (": none: " not in case.title) == is_fixed]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.title)


def fixed(text, settings=None, **options):
    return Session(settings or Settings()).fixed(Source(text, cases.PATH), **options).text


@each(True)
def test_a_fix_ends_the_leak(case):
    before, after = case.text.split("---\n")
    assert all(leak.fix for leak in cases.leaks(before, cases.EVERY_LEAK))
    assert fixed(before, cases.EVERY_LEAK) == cases.IMPORTS + after
    assert cases.leaks(cases.IMPORTS + after, cases.EVERY_LEAK) == []


@each(False)
def test_an_unsafe_fix_is_neither_offered_nor_made(case):
    leaks = cases.leaks(case.text, cases.EVERY_LEAK)
    assert len(leaks) >= case.text.count("\ndef ")
    assert [leak for leak in leaks if leak.fix] == []
    assert fixed(case.text, cases.EVERY_LEAK) == case.text


TWO = "def f(p):\n    return open(p).read()\ndef g(p):\n    return open(p).read(){}\n"


def test_one_finding_can_be_fixed_alone():
    text = TWO.format("")
    assert [line for _, line in cases.found(fixed(text, only=cases.leaks(text)[1]))] == [
        "return open(p).read()"
    ]
    assert fixed(text, only=cases.leaks(text)[1]).startswith("def f(p):\n    return open")


def test_what_is_ignored_is_not_fixed():
    assert fixed(TWO.format("  # scopeguard: ignore[SG501]")).count("with") == 1
    assert fixed(TWO.format(""), Settings(ignore=("SG5",))) == TWO.format("")
    assert fixed(TWO.format(""), Settings(select=("SG1",))) == TWO.format("")


def test_a_doubtful_leak_is_fixed_only_on_request():
    text = 'import os\ndef f(p):\n    s = open(p)\n    os.chdir("work")\n    s.close()\n'
    assert fixed(text) == text
    assert "with open(p) as s:" in fixed(text, cases.EVERY_LEAK)


def test_closing_is_imported_below_the_docstring_and_future_imports():
    head = '#!/usr/bin/env python\n"""Stock."""\nfrom __future__ import annotations\n'
    body = "import sqlite3\ndef f(p):\n    with sqlite3.connect(p) as db:\n        db.commit()\n"
    assert fixed(head + body).startswith(f"{head}from contextlib import closing\nimport sqlite3\n")
    assert fixed(f"{body}closing = 5\n") == f"{body}closing = 5\n"


def test_the_encoding_line_ends_and_tabs_stay():
    data = "# coding: latin-1\r\ndef f(p):\r\n\treturn 'é' + open(p).read()\r\n".encode("latin-1")
    result = Session(Settings()).fixed(Source.from_bytes(data, cases.PATH))
    assert result.encode() == data.replace(
        b"\treturn", b"\twith open(p) as file:\r\n\t\treturn"
    ).replace(b"open(p).read", b"file.read")


BEHAVING = """
import os, socket, threading
from concurrent.futures import ThreadPoolExecutor

def listens(dial):
    server = socket.socket(socket.AF_UNIX)
    server.bind("door")
    server.listen()
    return dial("door")

def dial(path):
    line = socket.socket(socket.AF_UNIX)
    line.connect(path)
    return line

def writes(fd):
    stream = open(fd, "w")
    stream.write("a")
    return os.write(fd, b"b")

class Worker:
    def __init__(self, settings, done):
        self.threads = ThreadPoolExecutor(1)
        self.threads.submit(done.wait)
        self.depth = settings["depth"]

    def close(self):
        self.threads.shutdown()

listens(dial).close()
print(writes(os.open("notes", os.O_WRONLY | os.O_CREAT)))
done = threading.Event()
try:
    Worker({}, done).close()
except KeyError as error:
    print(error)
done.set()
"""


def test_a_fixed_program_does_the_same_without_warnings(tmp_path):
    def run(text):
        command = [sys.executable, "-I", "-X", "dev", "-c", text]
        with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
            return subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=120)

    text = fixed(BEHAVING)
    before, after = run(BEHAVING), run(text)
    assert "shutdown(wait=False)" in text
    assert before.stdout == after.stdout == b"1\n'depth'\n"
    assert (before.stderr.count(b"ResourceWarning: unclosed"), after.stderr) == (2, b"")
