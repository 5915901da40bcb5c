"""What becomes of a marker's import once the marker is consumed."""

import pytest

from tests.modes import load, lower

USE = "def f(p):\n    with scoped(open(p)) as f:\n        f.read()\n"
RUNTIME = "from scopeguard import rt as _sg\n"


def head(imports, **options):
    return lower(imports + USE, **options).text.partition("def f")[0].replace(RUNTIME, "")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from scopeguard import scoped\n", ""),
        ("from scopeguard import scoped  # why\n", "# why\n"),
        ("from scopeguard import scoped, soa\n", "from scopeguard import soa\n"),
        ("from scopeguard import own, scoped\n", "from scopeguard import own\n"),
        (
            "from scopeguard import (\n    own,  # ours\n    scoped,  # gone\n)\n",
            "# gone\nfrom scopeguard import (\n    own,  # ours\n)\n",
        ),
        ("if True:\n    from scopeguard import scoped\n", "if True:\n    pass\n"),
        ("import os; from scopeguard import scoped\n", "import os\n"),
    ],
)
def test_it_is_removed(before, after):
    assert head(before).replace("\n\n", "\n").lstrip("\n") == after


@pytest.mark.parametrize(
    "imports",
    [
        "from scopeguard import scoped as scoped\n",
        "from scopeguard import *\n",
        "from scopeguard import scoped\n__all__ = ['scoped']\n",
        "from scopeguard import scoped\n'''>>> with scoped(x): pass'''\n",
        "from scopeguard import scoped\nalias = scoped\n",
        "from scopeguard import scoped\nnames = lambda: globals()\n",
    ],
)
def test_it_stays_where_something_may_still_need_it(imports):
    assert head(imports) == imports


def test_it_stays_in_a_packages_init():
    assert "import scoped" in head("from scopeguard import scoped\n", path="pkg/__init__.py")


def test_it_stays_under_the_hook():
    assert hasattr(load("from scopeguard import scoped\n" + USE, "hooked"), "scoped")
