import multiprocessing
import signal
import zipapp

import pytest

from tests.hook.samples import ESCAPING, OWNING, PLAIN, SCOPED
from tests.modes import dedent

pytestmark = pytest.mark.slow

SELF_PORTRAIT = dedent(SCOPED) + dedent("""
    import argparse, pickle, sys, __main__
    print(sys.argv, sys.path[:2], __name__, __file__, __package__, __spec__ and __spec__.name)
    RUNTIME = "_" + "sg"  # the compiler avoids any name that the source spells
    print(sorted(set(globals()) - {RUNTIME}), type(__builtins__), vars(__main__) is globals())
    print(argparse.ArgumentParser().prog, pickle.loads(pickle.dumps(run))(), sys.stdin.read())
    print(RUNTIME in globals(), file=sys.stderr)
""")


def outcome(result):
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["shop/main.py", "-h", "--guard", "x", "--", "-m", ""],
        ["./link", "--"],
        ["-m", "shop.main", "--version"],
        ["-m", "shop", "a b"],
        ["shop"],
        ["shop.pyz", "-x"],
    ],
    ids=" ".join,
)
def test_the_program_sees_what_it_sees_under_python(project, words):
    project.write({"shop/__init__.py": "import sys; print(sys.argv)"})
    project.write({"shop/main.py": SELF_PORTRAIT, "shop/__main__.py": SELF_PORTRAIT})
    (project.root / "link").symlink_to("shop/main.py")
    zipapp.create_archive("shop", "shop.pyz")
    plain, hooked = project.python(*words, input="in"), project.run(*words, input="in")
    assert outcome(plain)[::2] == (0, "False\n")
    assert outcome(hooked) == (0, plain.stdout, "True\n")


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit(7)", 7),
        ("sys.exit('why')", 1),
        ("open('absent')", 1),
        ("import broken", 1),
        ("raise BrokenPipeError from KeyError(1)", 1),
        ("raise KeyboardInterrupt", -signal.SIGINT),
        ("sys.excepthook = lambda kind, error, trace: print(trace.tb_lineno); 1 / 0", 1),
    ],
)
def test_it_ends_as_under_python(project, ending, status):
    start = "import atexit, sys\natexit.register(lambda: print(run()))\n"
    project.write({"main.py": dedent(SCOPED) + start + ending, "broken.py": "import scopeguard("})
    hooked = project.run("main.py")
    assert outcome(hooked) == outcome(project.python("main.py"))
    assert hooked.returncode == status


def test_a_failing_package_above_the_module_is_the_programs_error(project):
    project.write({"shop/__init__.py": "import absent", "shop/main.py": ""})
    result = project.run("-m", "shop.main")
    assert result.returncode == 1
    assert result.stderr.splitlines()[1].startswith(f'  File "{project.root}/shop/__init__.py"')


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a script to run, or a module after -m"),
        (["absent.py"], "absent.py: cannot read: No such file or directory"),
        (["broken.py"], "broken.py:2:7: syntax error: invalid syntax"),
        (["-m", "absent.main"], "no module named absent.main"),
        (["-m", "shop"], "no module named shop.__main__"),
        (["-m", "shop.cart.py"], "no module named shop.cart.py; leave out the .py"),
        (["-m", "sys"], "sys has no Python code to run"),
    ],
)
def test_what_cannot_start_gets_one_line_and_status_2(project, words, message):
    project.write({"broken.py": "import scopeguard\ndef f(:)", "shop/cart.py": ""})
    assert outcome(project.run(*words)) == (2, "", f"scopeguard: {message}\n")


def test_a_compile_error_stops_the_script_before_it_starts(project):
    project.write({"main.py": "print('ran')\n" + dedent(ESCAPING)})
    result = project.run("main.py")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f'  File "{project.root}/main.py", line 6')
    assert "scopeguard.ScopeError: SG101" in result.stderr


@pytest.mark.parametrize(
    "words",
    [
        "--guard shop shop/main.py",
        "--guard __main__ shop/main.py",
        "--guard=shop -m shop.main",
        "--guard __main__ -m shop.main",
    ],
)
def test_guard_reaches_the_main_module(project, words):
    project.write({"shop/__init__.py": "", "shop/main.py": dedent(PLAIN) + "prune([1, 2, 3])"})
    stderr = project.run(*words.split()).stderr
    assert "LockError" in stderr and "watched nothing" not in stderr


def test_a_misspelt_guard_is_not_a_clean_run(project):
    project.write({"main.py": "import shop", "shop.py": PLAIN})
    complaint = "scopeguard: --guard sohp watched nothing: there is no such module\n"
    assert outcome(project.run("--guard", "shop,sohp", "main.py")) == (2, "", complaint)


def test_a_guard_on_a_package_that_was_never_imported_says_so_and_passes(project):
    project.write({"main.py": "import flat", "flat.py": "", "idle.py": PLAIN})
    line = "scopeguard: --guard idle watched nothing in this process, which never imported it\n"
    assert outcome(project.run("--guard", "flat,idle", "main.py")) == (0, "", line)


def test_a_script_started_from_outside_its_project_gets_that_projects_settings(project):
    settings = '[tool.scopeguard]\nguard = ["shop"]'
    main = "import shop; shop.prune([1, 2, 3])"
    project.write({"app/pyproject.toml": settings, "app/shop.py": PLAIN, "app/main.py": main})
    assert "LockError" in project.run("app/main.py").stderr
    project.write({"app/pyproject.toml": settings.replace("guard =", "gaurd =")})
    result = project.run("app/main.py")
    assert result.returncode == 2 and "unknown key 'gaurd'" in result.stderr


@pytest.mark.parametrize(
    ("table", "program", "complaint"),
    [
        ('guard = ["sohp"]', "import shop", 'guard = ["sohp"] watched nothing: there is no such'),
        ('region = ["sohp"]', "import shop", 'region = ["sohp"] fused nothing: there is no such'),
        ('guard = ["shop"]\nexclude = ["shop.py"]', "import shop", "`exclude` setting covers it"),
        ('guard = ["till"]', "import src.till", "its code was imported as src.till"),
        ('guard = ["sys"]', "raise SystemExit(0)", "not loaded from Python source"),
    ],
)
def test_a_package_that_was_asked_for_in_vain_fails_the_run(project, table, program, complaint):
    project.write({"pyproject.toml": f"[tool.scopeguard]\n{table}", "main.py": program})
    project.write({"shop.py": PLAIN, "src/till.py": PLAIN})
    result = project.run("main.py")
    assert result.returncode == 2 and complaint in result.stderr


def test_a_neighbour_of_the_script_is_not_taken_for_part_of_its_package(project):
    project.write({"shop/main.py": "import cart", "shop/cart.py": PLAIN})
    result = project.run("--guard", "shop", "shop/main.py")
    assert result.returncode == 2 and "its code was imported as cart" in result.stderr


def test_a_module_that_went_round_the_hook_is_named_at_the_end(project):
    program = """
        import importlib.util, sys
        spec = importlib.util.spec_from_file_location("plugin", "plugin.py")
        sys.modules["plugin"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["plugin"])
    """
    project.write({"main.py": program, "plugin.py": OWNING})
    message = "scopeguard cannot rewrite plugin: it was loaded without asking the import hooks\n"
    assert outcome(project.run("main.py")) == (0, "", message)


def test_the_programs_own_failure_and_its_exit_handlers_come_first(project):
    project.write({"main.py": "import atexit, sys\natexit.register(print, 'bye')\nsys.exit(7)"})
    result = project.run("--guard", "sohp", "main.py")
    assert (result.returncode, result.stdout) == (7, "bye\n") and "sohp" in result.stderr


def test_a_script_from_a_pipe(project):
    result = project.run("/dev/stdin", input=dedent(OWNING) + "print(work(2))")
    assert outcome(result) == (0, "4\n", "")


def test_a_neighbour_that_hides_a_standard_module_from_the_compiler_is_named(project):
    main = "import till\nprint(till.run())"
    project.write({"app/main.py": main, "app/till.py": SCOPED, "app/bisect.py": ""})
    result = project.run("app/main.py")
    assert result.stdout == "['body', 'lease']\n"
    assert "left this module as written" in result.stderr and "app/bisect.py" in result.stderr


FAMILY = dedent(OWNING) + dedent("""
    import multiprocessing, sys
    from concurrent.futures import ProcessPoolExecutor

    def child(method, generations):
        import scopeguard, shop, till
        try:
            shop.prune([1, 2, 3])
        except scopeguard.LockError:
            return [work(till.work(1)), *start(method, generations - 1)]

    def start(method, generations):
        if not generations:
            return []
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            return pool.submit(child, method, generations).result()

    if __name__ == "__main__":
        print(start(sys.argv[1], 2))
""")


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
@pytest.mark.parametrize("program", ["main.py", "-m main"])
def test_children_and_grandchildren_are_hooked(project, method, program):
    project.write({"main.py": FAMILY, "shop.py": PLAIN, "till.py": OWNING})
    result = project.run("--guard", "shop", *program.split(), method)
    assert outcome(result)[:2] == (0, "[4, 4]\n")
    assert result.stderr.splitlines()[-2:] == [
        "scopeguard: 2 LockErrors swallowed, in 1 place",
        "scopeguard: --guard shop watched nothing in this process, which never imported it",
    ]


def test_children_of_a_package_whose_main_is_not_run_again(project):
    main = """
        import multiprocessing, till
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.map(till.work, [2]))
    """
    project.write({"shop/__main__.py": main, "till.py": OWNING})
    assert outcome(project.run("-m", "shop")) == (0, "[4]\n", "")
