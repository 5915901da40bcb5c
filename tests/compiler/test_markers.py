import ast

import pytest

from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source
from tests.modes import lower

IMPORT = "from scopeguard import scoped\n"
SCOPED = "scopeguard.scoped"


def callee(text):
    """What the call whose argument is HERE refers to."""
    module = Module(Source(text))
    (here,) = (name for name in module.nodes(ast.Name) if name.id == "HERE")
    return module.qualified(module.parent(here).func)


@pytest.mark.parametrize(
    "text",
    [
        IMPORT + "scoped(HERE)",
        "import scopeguard\nscopeguard.scoped(HERE)",
        "import scopeguard.install\nscopeguard.scoped(HERE)",
        "import scopeguard as sg\nsg.scoped(HERE)",
        "from scopeguard import scoped as s\ns(HERE)",
        "from scopeguard import *\nscoped(HERE)",
        "from os import *\nfrom scopeguard import *\nscoped(HERE)",
        IMPORT + "s = scoped\ns(HERE)",
        "def f():\n from scopeguard import scoped\n def g(): scoped(HERE)",
        IMPORT + "class C:\n scoped = 1\n def f(self): scoped(HERE)",
        IMPORT + "def f(scoped=scoped(HERE)): pass",
        IMPORT + "[scoped for scoped in scoped(HERE)]",
        IMPORT + "def f(scoped):\n def g():\n  global scoped\n  scoped(HERE)",
        IMPORT + "lambda: (scoped := 1)\nscoped(HERE)",
    ],
)
def test_a_marker_is_found_by_its_binding(text):
    assert callee(text) == SCOPED


@pytest.mark.parametrize(
    "text",
    [
        "scoped(HERE)",
        "from other import scoped\nscoped(HERE)",
        "from .scopeguard import scoped\nscoped(HERE)",
        IMPORT + "from other import *\nscoped(HERE)",
        IMPORT + "def f(scoped): scoped(HERE)",
        IMPORT + "lambda scoped: scoped(HERE)",
        IMPORT + "[scoped(HERE) for scoped in x]",
        IMPORT + "def scoped(): pass\nscoped(HERE)",
        IMPORT + "def f():\n global scoped\n scoped = 1\nscoped(HERE)",
        IMPORT + "def f():\n [(scoped := y) for y in x]\n scoped(HERE)",
        IMPORT + "def f():\n try: pass\n except E as scoped: pass\n scoped(HERE)",
        IMPORT + "def f():\n match x:\n  case {**scoped}: scoped(HERE)",
        IMPORT + "def f():\n with x as (a, *scoped): scoped(HERE)",
        IMPORT + "def f():\n scoped: int\n scoped(HERE)",
        "def f():\n from scopeguard import scoped\n def g():\n  nonlocal scoped\n  scoped = 1\n"
        " scoped(HERE)",
        "try:\n from scopeguard import scoped\nexcept ImportError:\n scoped = id\nscoped(HERE)",
        "a = b\nb = a\na(HERE)",
    ],
)
def test_its_spelling_is_not_enough(text):
    assert callee(text) != SCOPED


def test_a_builtin_is_known_until_something_may_shadow_it():
    assert callee("open(HERE)") == "builtins.open"
    assert callee("from os import *\nopen(HERE)") is None


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        ("with scoped(p.connect()) as f: return f", ["SG101"]),
        ("with scoped(open(p)) as f: f = None", ["SG104"]),
        ("with region(): yield", ["SG401"]),
        ("f = own(open(p))", ["SG204"]),
        ("with scoped(open(p)) as f: return f.read()", []),
        ("with scoped(p.folder()) as folder: move(folder, p)", []),
        ("print(own(p))", []),
    ],
)
def test_a_later_star_import_stops_the_rewrite_but_not_the_checks(body, codes):
    translation = lower(f"from scopeguard import *\nfrom shutil import *\ndef g(p):\n {body}\n")
    assert [error.code for error in translation.errors] == codes
    assert not translation.changed
