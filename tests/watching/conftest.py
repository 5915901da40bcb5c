"""Every test that takes `build` runs on the compiled runtime and on the same source uncompiled."""

import pytest

import scopeguard.rt
from tests.builds import build_of

PACKAGE = "scopeguard._runtime.watching"
COMPILED = ("calls", "changes", "cursors", "list_watches", "loops", "sources", "watches")


@pytest.fixture(params=["compiled", "uncompiled"])
def build(request, monkeypatch):
    """Points `scopeguard.rt` at one build, and returns its package."""
    compiled = request.param == "compiled"
    package = build_of(PACKAGE, compiled)
    for name in COMPILED:
        assert getattr(package, name).__file__.endswith(".py") != compiled, "run `make native`"
    for name in package.generated.__all__:
        monkeypatch.setattr(scopeguard.rt, name, getattr(package.generated, name))
    return package
