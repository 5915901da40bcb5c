"""Tools that look at running code get the same answers with the hook as without."""

import contextlib
import inspect
import io
import json
import pdb
import sys
import traceback

import coverage
import pytest

from scopeguard import enable
from tests.hook.samples import is_rewritten
from tests.hook.shapes import PRELUDE, SITES, STAND_INS, shapes

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def twins(project):
    """Imports some functions twice, unhooked and hooked, from files with the same lines."""

    def load(text):
        project.write({"stand_ins.py": STAND_INS})
        for name, home in (("plain", "stand_ins"), ("hooked", "scopeguard")):
            project.write({f"{name}.py": PRELUDE.format(home=home) + text})
        enable("hooked")
        plain, hooked = project.load("plain"), project.load("hooked")
        assert is_rewritten(hooked) and not is_rewritten(plain)
        return plain, hooked

    return load


def call(function, *arguments):
    with contextlib.suppress(KeyError, StopIteration):
        if inspect.iscoroutine(result := function(*arguments)):
            result.send(None)


def coverage_of(module, names, flag):
    measurement = coverage.Coverage(None, branch=True, config_file=False, include=[module.__file__])
    with measurement.collect():
        for name in names:
            call(getattr(module, name), flag)
    measurement.json_report(outfile="coverage.json")
    with open("coverage.json") as file:
        (report,) = json.load(file)["files"].values()
    keys = ("executed_lines", "missing_lines", "executed_branches", "missing_branches")
    return {name: {key: report["functions"][name][key] for key in keys} for name in names}


@pytest.mark.parametrize("site", SITES)
def test_line_and_branch_coverage(twins, site):
    names, texts = zip(*shapes(site), strict=True)
    plain, hooked = twins("".join(texts))
    for flag in (0, 1):
        expected = coverage_of(plain, names, flag)
        assert all(report["executed_lines"] for report in expected.values())
        assert coverage_of(hooked, names, flag) == expected
