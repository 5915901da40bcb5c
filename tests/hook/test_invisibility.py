"""Tools that look at running code get the same answers with the hook as without."""

import asyncio
import contextlib
import inspect
import io
import itertools
import json
import pdb
import re
import sys
import textwrap
import traceback

import coverage
import pytest

from scopeguard import LockError, enable
from tests.hook.samples import is_rewritten
from tests.hook.shapes import BODIES, PRELUDE, SITES, STAND_INS, shapes

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]


@pytest.fixture
def twins(project):
    """Imports some functions twice, unhooked and hooked, from files with the same lines."""

    def load(text):
        project.write({"stand_ins.py": STAND_INS})
        project.write({"hooked.py": PRELUDE.format(home="scopeguard") + text})
        # 3.11 itself reports a line that did not run at the end of an `async with`.
        text = text.replace("async with scoped(session())", "with scoped(transaction())")
        project.write({"plain.py": PRELUDE.format(home="stand_ins") + text})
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


def stops_of(function, flag, command):
    """The lines at which pdb stops in a function, and where it returns from."""
    output = io.StringIO()
    debugger = pdb.Pdb(stdin=io.StringIO(f"{command}\n" * 99), stdout=output, nosigint=True)
    debugger.use_rawinput = False
    with contextlib.suppress(KeyError):
        debugger.runcall(function, flag)
    return re.findall(rf"\.py\((\w+)\){function.__name__}\(\)(->)?", output.getvalue())


def lines_of(stops):
    return [line for line, _ in itertools.groupby(line for line, _ in stops)]


@pytest.mark.parametrize("site", ["terminal", "open", "real_with", "own", "guard", "watched"])
def test_pdb_steps_through_the_same_lines(twins, site):
    names, texts = zip(*(each for each in shapes(site) if "raises" not in each.name), strict=True)
    plain, hooked = twins("".join(texts))
    for name, flag in itertools.product(names, (0, 1)):
        expected, actual = (
            lines_of(stops_of(getattr(twin, name), flag, "next")) for twin in (plain, hooked)
        )
        assert expected and actual == expected, name


@pytest.mark.parametrize("site", [site for site in SITES if not site.startswith("async")])
def test_pdb_survives_an_exception_that_leaves_a_site(twins, site):
    _, hooked = twins(dict(shapes(site))["raises_last"])
    stops = stops_of(inspect.unwrap(hooked.raises_last), 1, "next")
    assert stops[-1][1] == "->" and all(line.isdigit() for line, _ in stops)


@pytest.mark.parametrize("site", SITES)
def test_getsource_and_tracebacks(twins, site):
    text = dict(shapes(site))["raises_in_loop"].replace("raise KeyError(1)", "n = 1 + {}['é'] + 2")
    plain, hooked = twins(text)
    assert inspect.getsource(hooked.raises_in_loop).strip() == text.strip()
    places = []
    for twin in (plain, hooked):
        with pytest.raises(KeyError) if site != "swallowing" else contextlib.nullcontext() as error:
            if inspect.iscoroutine(result := twin.raises_in_loop(1)):
                result.send(None)
        frames = traceback.extract_tb(error.tb) if error else []
        ours = (frame for frame in frames if frame.filename == twin.__file__)
        places.append([(f.name, f.lineno, f.colno, f.end_colno, f.line) for f in ours])
    assert places[0] == places[1]
    assert len(places[0]) == (site != "swallowing")


@pytest.mark.parametrize("body", [body for body in BODIES if body != "raises"])
@pytest.mark.parametrize(
    ("site", "failure"),
    [
        ("for _ in range(1):\n        held = own([], list.pop)", IndexError),
        ("items = LockedList([1])\n    for _ in items:\n        list.clear(items)", LockError),
    ],
)
def test_a_failure_in_hidden_cleanup_has_a_line(twins, site, failure, body):
    _, hooked = twins(f"def fail(flag):\n    {site}\n{textwrap.indent(BODIES[body], ' ' * 8)}\n")
    for flag in (0, 1):
        with pytest.raises(failure) as error:
            hooked.fail(flag)
        (frame,) = (f for f in traceback.extract_tb(error.tb) if f.filename == hooked.__file__)
        assert frame.lineno > hooked.fail.__code__.co_firstlineno and frame.line


@pytest.mark.parametrize(
    "site",
    [
        "owner = own('owner', log.append)",
        "for _ in LockedList([log.append('owner')]):",
    ],
)
def test_cleanup_that_cpython_cannot_compile_without_lines_still_runs(project, site):
    indentation = "    " * site.endswith(":")
    text = f"""
        from scopeguard import LockedList, own, region, scoped
        @region
        def leave(log, lock):
            {site}
            {indentation}with scoped(lock): return
    """
    project.write({"leaving.py": text})
    enable("leaving")
    module = project.load("leaving")
    module.leave(log := [], contextlib.nullcontext())
    assert is_rewritten(module) and log == ["owner"]


WAITING = """
import asyncio
async def hang_up(log):
    try:
        await asyncio.sleep(0)
        log.append("waiting")
        await log[0]
    finally:
        log.append("ended")

async def serve(log):
    held = own(log, hang_up)
    if log:
        return "served"
"""


@pytest.mark.parametrize("outcome", ["served", KeyError, asyncio.CancelledError])
def test_a_terminal_that_waits_does_so_on_a_line(twins, outcome):
    _, hooked = twins(WAITING)

    async def main():
        log = [gate := asyncio.Future()]
        task = asyncio.create_task(hooked.serve(log))
        while "waiting" not in log:
            await asyncio.sleep(0)
        task.print_stack(file=(stack := io.StringIO()))
        line = "held = own(" if sys.version_info >= (3, 13) else "async def serve("
        assert line in stack.getvalue()
        if outcome == "served":
            gate.set_result(None)
            assert await task == "served"
        else:
            gate.set_exception(KeyError()) if outcome is KeyError else task.cancel()
            with pytest.raises(outcome):
                await task
        assert log[1:] == ["waiting", "ended"]

    asyncio.run(main())
