"""Fusion and its peers, each in a worker process of its own."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks.regions import peers as allocators
from benchmarks.regions.peers import GLIBC, NUMEXPR, STOCK, TCMALLOC

FUSED, EVALUATOR, FUSED_TWO = "region", "region, without the JIT", "region, two threads"
NUMEXPR_TWO, NUMBA, PYTHRAN = "numexpr, two threads", "Numba", "Pythran"

# The worker's form of the kernels, and its environment.
_PEERS = {
    FUSED: ("fused", {}),
    EVALUATOR: ("fused", {"SCOPEGUARD_JIT": "0"}),
    FUSED_TWO: ("fused", {"SCOPEGUARD_THREADS": "2"}),
    STOCK: ("plain", {}),
    GLIBC: ("plain", {}),
    TCMALLOC: ("plain", {}),
    NUMEXPR: ("numexpr", {}),
    NUMEXPR_TWO: ("numexpr", {"NUMEXPR_NUM_THREADS": "2"}),
    NUMBA: ("numba", {}),
    PYTHRAN: ("pythran", {}),
}


def is_available(peer):
    form = _PEERS[peer][0]
    if peer == TCMALLOC:
        return peer in allocators.available()
    return form in ("fused", "plain") or find_spec(form) is not None


class Workers:
    def __init__(self):
        self._running = {}

    def close(self):
        while self._running:
            self._running.popitem()[1].communicate()

    def ask(self, peer, case, size):
        worker = self._running.get(peer) or self._running.setdefault(peer, _start(peer))
        print(json.dumps([case, size]), file=worker.stdin, flush=True)
        if not (line := worker.stdout.readline()):
            raise RuntimeError(f"{peer} failed on {case} with {size} bytes")
        return json.loads(line)


def _start(peer):
    form, variables = _PEERS[peer]
    return subprocess.Popen(
        [sys.executable, "-m", "benchmarks.fusion.worker", form],
        cwd=Path(__file__).parents[2],
        env=environment_for(peer) | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def environment_for(peer):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "NUMEXPR_NUM_THREADS": "1"}
    if peer == GLIBC:
        environment["GLIBC_TUNABLES"] = allocators._NEVER_GIVE_BACK
    elif peer == TCMALLOC:
        environment["LD_PRELOAD"] = allocators._tcmalloc()
    return environment
