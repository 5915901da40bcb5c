"""Every test here runs on the compiled build and on the same source uncompiled."""

import pytest

import scopeguard
import scopeguard.rt
from tests.builds import build_of

PACKAGE = "scopeguard._runtime.containers"
PUBLIC = ("LockedDict", "LockedList", "LockedSet", "lock_count", "locked", "set_verify_locks")


@pytest.fixture(autouse=True, params=["compiled", "uncompiled"])
def build(request, monkeypatch):
    """Points the public names at one build, so tests reach them through `scopeguard`."""
    compiled = request.param == "compiled"
    package = build_of(PACKAGE, compiled)
    for module in (package.locks, package.iterators, package.lists, package.dicts, package.sets):
        assert module.__file__.endswith(".py") != compiled, "run `make native`"
    for name in PUBLIC:
        monkeypatch.setattr(scopeguard, name, getattr(package, name))
    monkeypatch.setattr(scopeguard.rt, "LoopGuard", package.iterators.LoopGuard)
    return request.param
