import pytest

import scopeguard
import scopeguard.rt
from tests.builds import build_of

PACKAGE = "scopeguard._runtime.scopes"


@pytest.fixture(params=["compiled", "uncompiled"])
def build(request, monkeypatch):
    """Gives the programs that a test loads one build of the runtime."""
    compiled = request.param == "compiled"
    package = build_of(PACKAGE, compiled, shared=("failures",))  # both record alike
    for module in (package.scope, package.generators, package.asynchronous):
        assert module.__file__.endswith(".py") != compiled, "run `make native`"
    for name in ("affine", "scoped"):
        monkeypatch.setattr(scopeguard, name, getattr(package, name))
    for name in package.generated.__all__:
        monkeypatch.setattr(scopeguard.rt, name, getattr(package.generated, name))
