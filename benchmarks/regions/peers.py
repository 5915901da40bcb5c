"""Regions and their peers, each served by a worker process with its own allocator settings."""

import ctypes.util
import functools
import inspect
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from scopeguard._compiler.pipeline import translate
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings

REGION, WRAPPER, STOCK, WARMED_UP = "region", "region, not rewritten", "stock", "stock, warmed up"
GLIBC, TCMALLOC, OUT, NUMEXPR = "tuned glibc", "tcmalloc", "out=", "numexpr"

_NEVER_GIVE_BACK = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=68719476736"
_FORMS = {WARMED_UP: "warmed up", OUT: "out=", NUMEXPR: "numexpr"}
_PRELOADS = {REGION: ["scopeguard.rt"], WRAPPER: ["scopeguard.rt"], NUMEXPR: ["numexpr"]}


@functools.cache
def available():
    """The peers for kernels. tcmalloc is Debian's libtcmalloc-minimal4."""
    every = (REGION, STOCK, WARMED_UP, GLIBC, TCMALLOC, OUT, NUMEXPR)
    return [peer for peer in every if peer != TCMALLOC or _tcmalloc()]


def _tcmalloc():
    return ctypes.util.find_library("tcmalloc_minimal")


@functools.cache
def source_for(peer, function):
    if peer not in (REGION, WRAPPER):
        return ""
    definition = textwrap.dedent(inspect.getsource(function))
    text = f"import numpy as np\nfrom scopeguard import region\n@region\n{definition}"
    arena_alone = Settings(fuse=False)
    return translate(Source(text), arena_alone, tidy=True).text if peer == REGION else text


def compiled(peer, function):
    """The function as a region, in this process."""
    namespace = {}
    exec(source_for(peer, function), namespace)
    return namespace[function.__name__]


class Workers:
    def __init__(self):
        self._running = {}

    def close(self):
        for worker in self._running.values():
            worker.communicate()

    def ask(self, peer, measurement, function, size, **options):
        subject = {
            "form": _FORMS.get(peer, "plain"),
            "name": function.__name__,
            "size": size,
            "source": source_for(peer, function),
        }
        worker = self._running.get(peer) or self._running.setdefault(peer, _start(peer))
        request = {"measurement": measurement, "subject": subject, "options": options}
        print(json.dumps(request), file=worker.stdin, flush=True)
        reply = json.loads(worker.stdout.readline())
        if "error" in reply:
            raise RuntimeError(f"{peer}, {function.__name__} on {size} bytes: {reply['error']}")
        return reply

    def best(self, peers, rounds, *request, **options):
        """Each peer's fastest reply. They take turns, so that noise falls on all alike."""
        replies = [{p: self.ask(p, *request, **options) for p in peers} for _ in range(rounds)]
        return {p: min((each[p] for each in replies), key=lambda r: r["ns"]) for p in peers}


def _start(peer):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "NUMEXPR_NUM_THREADS": "1"}
    if peer == GLIBC:
        environment["GLIBC_TUNABLES"] = _NEVER_GIVE_BACK
    elif peer == TCMALLOC:
        environment["LD_PRELOAD"] = _tcmalloc()
    return subprocess.Popen(
        [sys.executable, "-m", "benchmarks.regions.worker", *_PRELOADS.get(peer, ())],
        cwd=Path(__file__).parents[2],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
