"""Report mode, and the listing of swallowed errors, under `scopeguard run` and pytest."""

import json
import multiprocessing
import tempfile
from pathlib import Path

import pytest

from tests.hook.test_pytest_plugin import run_pytest
from tests.modes import dedent

SHOP = """
    import till

    def prune(items):
        for item in items:
            items.remove(item)
        return items

    def settle(items):
        for item in items:
            till.take(items, item)
"""
TILL = """
    def take(items, item):
        items.remove(item)
"""
PRUNE = "import shop\nfor _ in range(3):\n    print(shop.prune([1, 2]))\n"


@pytest.fixture(autouse=True)
def shop(project):
    project.write({"shop.py": SHOP, "till.py": TILL})


def reported(project, program, *options, **more):
    project.write({"main.py": program})
    return project.run("--guard", "shop,till", *options, "main.py", **more)


def records(project):
    return json.loads((project.root / "loops.json").read_text())


def test_the_program_runs_as_it_does_unwatched_and_each_pair_is_shown_once(project):
    result = reported(project, PRUNE + "shop.settle([1, 2])", "--report")
    assert (result.returncode, result.stdout) == (0, project.python("main.py").stdout)
    *logged, report = result.stderr.split("\n", 2)
    assert all(line.startswith("scopeguard: list changed during iteration") for line in logged)
    assert report == dedent("""
        shop.py:4:5: list changed during iteration, which makes this loop skip an item (3 times)
            4 |     for item in items:
              |     ^^^^^^^^^^^^^^^^^^
            5 |         items.remove(item)
              |         ------------------ changed here
           help: loop over a copy, or make the change after the loop

        shop.py:9:5: list changed during iteration, which makes this loop skip an item (1 time)
            9 |     for item in items:
              |     ^^^^^^^^^^^^^^^^^^
           till.py:2:5: changed here
            2 |     items.remove(item)
              |     ^^^^^^^^^^^^^^^^^^
           help: loop over a copy, or make the change after the loop

        scopeguard: 2 findings
    """)


def test_python_raises_its_own_errors_and_repeats_take_no_memory(project):
    program = """
        import collections, sys
        def attempt(items):
            try:
                for item in items:
                    items.clear()
            except RuntimeError as error:
                return type(error), error.args, error.__context__, error.__traceback__.tb_next
        for kind in set, collections.deque, dict.fromkeys, collections.OrderedDict.fromkeys:
            print(attempt(kind("ab")))
        before = sys.getallocatedblocks()
        for _ in range(2000):
            attempt({1, 2})
        print(sys.getallocatedblocks() - before < 500)
    """
    project.write({"main.py": program})
    result = project.run("--guard", "__main__", "--report", "main.py")
    assert result.stdout == project.python("main.py").stdout and result.stdout.endswith("True\n")
    assert "(2004 times)" in result.stderr.replace(",", "")


def test_the_findings_of_threads_and_exit_handlers_fail_the_run_on_request(project):
    program = """
        import atexit, os, shop, threading
        os.chdir("/")
        def late():
            threading.main_thread().join()
            shop.prune([1, 2])
        threading.Thread(target=late).start()
        atexit.register(shop.prune, [1, 2])
    """
    assert reported(project, program, "--report-fail", "--report-json=loops.json").returncode == 1
    (record,) = records(project)
    assert record["loop"] == {"path": str(project.root / "shop.py"), "line": 4}
    assert (record["count"], record["change"]["line"], record["swallowed"]) == (2, 5, False)


def test_a_clean_run_says_how_much_was_watched(project):
    result = reported(project, "import shop", "--report-fail", "--report-json=loops.json")
    assert (result.returncode, result.stderr) == (0, "scopeguard: no findings in 2 watched loops\n")
    assert records(project) == []


def test_the_json_file_is_never_the_program_and_never_lost_in_silence(project):
    assert reported(project, PRUNE, "--report-json", "shop.py").returncode == 2
    result = reported(project, PRUNE, "--report-json", "shop.py/loops.json")
    assert result.returncode == 2 and "cannot write" in result.stderr
    assert (project.root / "shop.py").read_text() == dedent(SHOP)


def test_a_service_hears_of_each_new_finding_through_logging(project):
    settings = '[tool.scopeguard]\nguard = ["shop"]\nreport = true\nreport-json = "loops.json"'
    start = """
        import logging, sys, scopeguard.install
        logging.basicConfig(stream=sys.stdout, format="%(name)s %(levelname)s %(finding).8s")
    """
    project.write({"pyproject.toml": settings, "main.py": dedent(start) + PRUNE})
    result = project.python("main.py")
    assert result.stdout == "scopeguard WARNING {'loop':\n" + "[2]\n" * 3
    assert "(3 times)" in result.stderr and records(project)[0]["count"] == 3


@pytest.mark.parametrize(
    "method",
    [
        pytest.param(method, marks=() if method == "fork" else pytest.mark.slow)
        for method in multiprocessing.get_all_start_methods()
    ],
)
def test_children_are_gathered_though_their_pool_kills_them(project, method):
    program = f"""
        import multiprocessing, shop
        if __name__ == "__main__":
            shop.prune([1, 2])
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                pool.map(shop.prune, [[1, 2] for _ in range(7)], chunksize=1)
    """
    # Not under `tmp_path`, which can be too long a path for the fork server's socket.
    with tempfile.TemporaryDirectory() as temporary:
        stderr = reported(project, program, "--report", env={"TMPDIR": temporary}).stderr
        assert stderr.count("(8 times)") == 1 and stderr.endswith("1 finding\n"), stderr
        assert list(Path(temporary).glob("scopeguard-*")) == []


def test_a_swallowed_error_is_listed_and_one_that_ended_the_program_is_not(project):
    program = """
        import shop
        try:
            shop.prune([1, 2])
        except Exception:
            pass
        shop.settle([1, 2])
    """
    result = reported(project, program)
    traceback, listing = result.stderr.split("shop.py:4:5: swallowed LockError: ")
    assert result.returncode == 1 and "in settle" in traceback
    assert listing.endswith("scopeguard: 1 LockError swallowed, in 1 place\n")


@pytest.mark.slow
def test_an_error_that_a_pool_hands_to_its_parent_was_not_swallowed(project):
    program = """
        import multiprocessing, shop
        if __name__ == "__main__":
            with multiprocessing.Pool(1) as pool:
                pool.apply(shop.prune, [[1, 2]])
    """
    stderr = reported(project, program).stderr
    assert "LockError" in stderr and "swallowed" not in stderr


@pytest.mark.parametrize("workers", ["", pytest.param("-p xdist -n 2", marks=pytest.mark.slow)])
def test_pytest_names_the_first_test_and_counts_them_all(project, workers):
    tests = """
        import pytest, shop

        def test_clean(): pass

        @pytest.mark.parametrize("number", range(5))
        def test_prune(number, caplog):
            assert shop.prune([1, 2]) == [2] and not caplog.records
    """
    project.write({"test_shop.py": tests})
    options = "--scopeguard-guard=shop --scopeguard-report-fail --scopeguard-report-json=loops.json"
    result = run_pytest(project, *options.split(), *workers.split())
    assert "6 passed" in result.stdout and result.returncode == 1
    assert result.stdout.count("(5 times)") == 1
    assert "first hit in: test_shop.py::test_prune[0]" in result.stdout
    assert [(r["count"], r["test"]) for r in records(project)] == [
        (5, "test_shop.py::test_prune[0]")
    ]


def test_pytest_lists_only_the_errors_that_no_test_expected_or_failed_with(project):
    tests = """
        import contextlib, unittest, pytest, shop
        from scopeguard import LockError

        def test_fails():
            shop.prune([1, 2])

        def test_expects():
            with pytest.raises(LockError):
                shop.prune([1, 2])
            pytest.raises(Exception, shop.prune, [1, 2])
            unittest.TestCase().assertRaises(LockError, shop.prune, [1, 2])

        def test_swallows():
            with pytest.raises(KeyError):
                with contextlib.suppress(Exception):
                    shop.settle([1, 2])
                raise KeyError
    """
    project.write({"test_shop.py": tests})
    stdout = run_pytest(project, "--scopeguard-guard=shop", "-Wignore").stdout
    assert "1 failed, 2 passed" in stdout and "1 LockError swallowed, in 1 place" in stdout
    assert "shop.py:9:5: swallowed" in stdout and "test_shop.py::test_swallows" in stdout
