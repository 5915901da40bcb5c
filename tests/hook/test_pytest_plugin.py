import re

import pytest

from tests.hook.samples import ESCAPING, OWNING, PLAIN, SCOPED
from tests.modes import dedent

pytestmark = pytest.mark.slow

CONFTEST = dedent(OWNING) + dedent("""
    import pytest

    @pytest.fixture
    def check():
        def check(expected):
            assert work(2) == expected
        return check
""")

TESTS = """
    import shop
    from scopeguard import own, scoped

    def test_hooked(check):
        held = own(2, id)
        assert shop.work(held) == 4
        check(4)

    def test_introspection():
        with scoped([1, 2], print) as found:
            assert found == [1, 3]

    def test_introspection_in_conftest(check):
        check(5)
"""
NO_AUTOLOAD = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
SUITE = {"shop/__init__.py": OWNING, "shop/tests/__init__.py": ""}
SUITE |= {"shop/tests/conftest.py": CONFTEST, "shop/tests/test_shop.py": TESTS}


def run_pytest(project, *options):
    """With this plugin alone, since loading others is most of the time of a short run."""
    plugins = ("-p", "scopeguard.pytest_plugin", "-p", "no:cacheprovider")
    return project.python("-m", "pytest", "-Werror", *plugins, *options, env=NO_AUTOLOAD)


def summary_of(result):
    return [line for line in result.stdout.splitlines() if line.startswith("scopeguard:")]


@pytest.mark.parametrize(
    "options",
    ["--import-mode=prepend", "--import-mode=append", "--import-mode=importlib", "-p xdist -n 2"],
)
def test_conftest_tests_and_code_are_rewritten_with_introspection(project, options):
    project.write(SUITE)
    result = run_pytest(project, *options.split())
    assert "2 failed, 1 passed" in result.stdout
    assert "At index 1 diff: 2 != 3" in result.stdout
    assert "assert 4 == 5" in result.stdout
    assert "test_shop.py:11: AssertionError" in result.stdout
    assert summary_of(result) == ["scopeguard: rewrote 3 modules (3 owners, 1 scope)"]


def test_pytests_own_settings_are_part_of_the_cache_key(project):
    report = "def pytest_assertion_pass(orig):\n    print('passed:', orig)"
    project.write(SUITE | {"conftest.py": report})
    assert "At index 1" not in run_pytest(project, "--assert=plain").stdout
    default = run_pytest(project, "-s").stdout
    assert "At index 1" in default and "passed:" not in default
    with_hook = run_pytest(project, "-s", "-o", "enable_assertion_pass_hook=true").stdout
    assert "passed: shop.work(held) == 4" in with_hook


def test_installing_the_package_is_enough(project):
    project.write(SUITE)
    result = project.python("-m", "pytest", "-k", "hooked")
    assert result.returncode == 0
    assert len(summary_of(result)) == 1


@pytest.mark.parametrize(
    "line", ["import scopeguard.install", "pytest_plugins = ['scopeguard.pytest_plugin']"]
)
def test_a_conftest_can_turn_it_on_where_autoloading_is_off(project, line):
    project.write(SUITE | {"conftest.py": line})
    result = project.python("-m", "pytest", env=NO_AUTOLOAD)
    assert "2 failed, 1 passed" in result.stdout and "At index 1" in result.stdout


def test_a_registered_helper_keeps_its_introspection(project):
    register = "import pytest\npytest.register_assert_rewrite('helper')\n"
    project.write({"conftest.py": f"{register}import helper\n{register}", "helper.py": CONFTEST})
    project.write({"test_a.py": "from helper import check\ndef test_a(check): check(5)"})
    assert "assert 4 == 5" in run_pytest(project).stdout


def test_guard_option(project):
    test = "import shop\ndef test_prune(): shop.prune([1, 2, 3])"
    project.write({"shop.py": PLAIN, "test_shop.py": test})
    result = run_pytest(project, "--scopeguard-guard=shop", "--scopeguard-guard=sohp")
    assert "shop.py:2: LockError" in result.stdout and "_runtime" not in result.stdout
    assert summary_of(result) == [
        "scopeguard: rewrote 1 module (1 loop)",
        "scopeguard: --scopeguard-guard sohp watched nothing: there is no such module",
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--scopeguard-guard=sohp", "there is no such module"),
        (
            "--scopeguard-guard=shop -p typeguard --typeguard-packages=shop",
            "shop.cart ran as written, because another import hook loads it, with typeguard",
        ),
        (
            "--scopeguard-guard=shop -p typeguard --typeguard-packages=shop -p xdist -n 1",
            "another import hook",
        ),
    ],
)
def test_a_guard_that_watched_nothing_fails_the_run(project, options, cause):
    test = "from shop import cart\ndef test_prune(): cart.prune([1, 2, 3])"
    project.write({"shop/__init__.py": "", "shop/cart.py": PLAIN, "test_shop.py": test})
    result = run_pytest(project, "-Wignore", *options.split())
    assert "1 passed" in result.stdout and result.returncode == pytest.ExitCode.USAGE_ERROR
    assert "watched nothing" in summary_of(result)[-1] and cause in summary_of(result)[-1]


def test_pytest_under_scopeguard_run_keeps_the_guard(project):
    test = "import shop\ndef test_prune(): shop.prune([1, 2, 3])"
    project.write({"shop.py": PLAIN, "test_shop.py": test})
    words = ("--guard", "shop", "-m", "pytest", "-p", "scopeguard.pytest_plugin")
    result = project.run(*words, env=NO_AUTOLOAD)
    assert (result.returncode, result.stderr) == (1, "") and "LockError" in result.stdout


@pytest.mark.parametrize(("setting", "released"), [("", True), ("straight-line = true", False)])
def test_straight_line_is_off_unless_the_settings_say_otherwise(project, setting, released):
    test = """
        from scopeguard import noraise, scoped

        log = []

        @noraise
        def release(value):
            log.append(value)

        @noraise
        def step():
            log.pop()  # a broken promise

        def hold():
            with scoped(1, release):
                step()

        def test_hold():
            try:
                hold()
            except IndexError:
                print("released:", log == [1])
    """
    project.write({"test_hold.py": test, "pyproject.toml": f"[tool.scopeguard]\n{setting}"})
    assert f"released: {released}" in run_pytest(project, "-s").stdout


def test_a_spawned_child_is_hooked(project):
    test = """
        import multiprocessing, shop

        def test_child():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.map(shop.work, [2]) == [4]
    """
    project.write({"shop.py": OWNING, "test_child.py": test})
    assert "1 passed" in run_pytest(project).stdout


def test_a_compile_error_is_a_collection_error(project):
    project.write({"test_leak.py": ESCAPING, "test_fine.py": SCOPED})
    result = run_pytest(project)
    assert result.returncode == pytest.ExitCode.INTERRUPTED
    assert "ScopeError: SG101" in result.stdout and "help:" in result.stdout


def test_wrong_settings_are_a_usage_error(project):
    project.write({"pyproject.toml": "[tool.scopeguard]\ngaurd = []"})
    result = run_pytest(project)
    assert result.returncode == pytest.ExitCode.USAGE_ERROR
    assert "unknown key 'gaurd'" in result.stderr and "Traceback" not in result.stderr


def test_a_project_that_does_not_use_it_notices_nothing(project):
    test = """
        import multiprocessing.spawn, sys, shop

        def test_plain():
            ours = ("scope" "guard._compiler", "scope" "guard.rt", "libcst", "numpy")
            print(type(__loader__), type(shop.__loader__), [m for m in ours if m in sys.modules])
            print(multiprocessing.spawn.get_preparation_data.__qualname__)
            assert [1] == [2]
    """
    project.write({"shop.py": PLAIN, "test_plain.py": test})
    off = project.python("-m", "pytest", "-q", env=NO_AUTOLOAD)
    on = run_pytest(project, "-q")
    untimed = [re.sub(r" in \d.*", "", result.stdout) for result in (off, on)]
    assert untimed[0] == untimed[1]
    assert "1 failed" in on.stdout and project.entries() == []


def test_a_run_inside_a_process_removes_its_hook(project):
    script = """
        import multiprocessing.spawn as spawn, pytest, sys
        before = list(sys.meta_path), spawn.get_preparation_data
        pytest.main(["-p", "scopeguard.pytest_plugin", "-k", "hooked"])
        print("restored:", before == (sys.meta_path, spawn.get_preparation_data))
    """
    project.write(SUITE)
    result = project.python("-c", dedent(script), env=NO_AUTOLOAD)
    assert "1 passed" in result.stdout and "restored: True" in result.stdout
