"""The cases in `data/`, which are model-written and model-labelled.

A comment with a code marks the line of each finding, and a question mark after it marks a guess.
`(plain)` ends the title of a case that `scoped` would judge differently.
"""

import ast
import re
from pathlib import Path
from typing import NamedTuple

from scopeguard._compiler.checks.diagnose import diagnose
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

IMPORTS = """\
import asyncio, atexit, codecs, collections, contextlib, csv, dataclasses, functools, glob, gzip
import heapq, io, itertools, json, logging, mmap, multiprocessing, os, pathlib, pickle, re, shelve
import shutil, socket, sqlite3, struct, subprocess, sys, tarfile, tempfile, threading, time, types
import typing, urllib.request, warnings, zipfile
import numpy as np, pytest
from concurrent import futures
from multiprocessing import shared_memory
from unittest import mock
from xml.etree import ElementTree
from scopeguard import affine, drop, move, scoped, soa
"""


class Case(NamedTuple):
    title: str
    text: str

    @property
    def marked(self):
        return [
            (code, line.strip())
            for line in self.text.splitlines()
            for code in re.findall(r"# (SG\d+)", line)
        ]

    @property
    def certain(self):
        return [(code, line) for code, line in self.marked if f"{code}?" not in line]

    def under_scoped(self):
        """The same code, with each `with` item inside `scoped`."""
        source = Source(self.text)
        items = (node for node in ast.walk(source.parse()) if isinstance(node, ast.withitem))
        text = self.text
        for start, end in sorted((source.span(item.context_expr) for item in items), reverse=True):
            text = f"{text[:start]}scoped({text[start:end]}){text[end:]}"
        return self._replace(text=text)


def read(*names):
    for name in names:
        text = (Path(__file__).parent / "data" / f"{name}.txt").read_text(encoding="utf-8")
        for section in re.split(r"(?m)^=== ", text)[1:]:
            title, code = section.split("\n", 1)
            yield Case(f"{name}: {title}", IMPORTS + code)


def diagnostics(text, *, as_check=True, ignore=()):
    """As `check` finds them, or else as the hook does."""
    module = Module(Source(text, "/nowhere/case.py"))
    return diagnose(module, Settings(ignore=("SG5", *ignore)), everything=as_check)


def found(text, **options):
    """The code and the line of each diagnostic."""
    lines = text.splitlines()
    return [
        (each.code, lines[each.location.line - 1].strip()) for each in diagnostics(text, **options)
    ]
