import importlib.util
import os
import py_compile
import shutil
import sys
import warnings
from pathlib import Path

import pytest

import scopeguard
from scopeguard import ScopeError, enable
from scopeguard._importer import cache
from scopeguard._importer.finder import installed_finder
from tests.hook.samples import ESCAPING, OWNING, PLAIN, SCOPED, YIELDING, is_rewritten
from tests.modes import dedent

IMPORT_SHOP = "import scopeguard.install, shop, sys; "


@pytest.fixture
def shop(project):
    """The path of a module that has been imported once."""
    project.write({"shop.py": OWNING})
    enable()
    project.load("shop")
    project.compiled.clear()
    return project.root / "shop.py"


def restart(project, settings):
    installed_finder().uninstall()
    sys.modules.pop("shop")
    project.write({"pyproject.toml": f"[tool.scopeguard]\n{settings}"})
    enable()
    return project.load("shop")


def test_a_hit_imports_neither_the_compiler_nor_libcst(project, shop):
    heavy = "[m for m in sys.modules if m.startswith(('scopeguard._compiler', 'libcst'))]"
    assert project.python("-c", f"{IMPORT_SHOP}print(shop.work(2), {heavy})").stdout == "4 []\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "table", "loaded"),
    [(OWNING, "", "False True"), (PLAIN, 'guard = ["till"]', "True False")],
    ids=["owners", "watching"],
)
def test_a_module_loads_only_its_part_of_the_runtime(project, text, table, loaded):
    project.write({"till.py": text, "pyproject.toml": f"[tool.scopeguard]\n{table}"})
    parts = "(f'scopeguard._runtime.{part}' in sys.modules for part in ('watching', 'owners'))"
    program = f"import scopeguard.install, sys, till; till._sg; print(*{parts})"
    assert project.python("-c", program).stdout == f"{loaded}\n"


def test_pythons_own_cache_is_neither_written_nor_read(project, shop):
    assert not os.path.exists(importlib.util.cache_from_source(shop))
    assert project.python("-c", "import shop; print('_sg' in vars(shop))").stdout == "False\n"
    py_compile.compile(shop)
    assert is_rewritten(project.load("shop"))


def test_an_edit_that_keeps_the_size_and_time_is_seen(project, shop):
    status = shop.stat()
    shop.write_text(shop.read_text().replace("* 2", "* 3"))
    os.utime(shop, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert project.load("shop").work(2) == 6
    assert len(project.entries()) == 1


def test_a_touch_is_still_a_hit(project, shop):
    os.utime(shop, (1, 1))
    assert project.load("shop").work(2) == 4
    assert project.compiled == []


@pytest.mark.parametrize(
    "setting", ['guard = ["shop"]', "straight-line = false", 'ignore = ["SG101"]']
)
def test_each_setting_has_an_entry_of_its_own(project, shop, setting):
    restart(project, setting)
    restart(project, "")
    restart(project, setting)
    assert len(project.compiled) == 1
    assert len(project.entries()) == 2


def test_dropping_guard_stops_the_watching(project, shop):
    project.write({"shop.py": "import scopeguard\n" + dedent(PLAIN)})
    assert is_rewritten(restart(project, 'guard = ["shop"]'))
    assert not is_rewritten(restart(project, ""))


@pytest.mark.slow
def test_optimisation_levels_are_kept_apart(project):
    project.write({"shop.py": '"Docs."\nchecked = __debug__\n' + dedent(SCOPED)})
    command = IMPORT_SHOP + "print(shop.checked, shop.__doc__)"
    printed = [project.python(*flag, "-c", command).stdout for flag in ((), ["-O"], ["-OO"], ())]
    assert printed == ["True Docs.\n", "False Docs.\n", "False None\n", "True Docs.\n"]


@pytest.mark.parametrize("change", ["version", "edit", "new file", "reinstall"])
def test_another_compiler_is_a_miss(project, shop, monkeypatch, request, change):
    home = project.root / ("site-packages/scopeguard" if change == "reinstall" else "checkout")
    shutil.copytree(Path(scopeguard.__file__).with_name("_compiler"), home / "_compiler")
    monkeypatch.setattr(scopeguard, "__file__", str(home / "__init__.py"))
    request.addfinalizer(cache._compiler_stamp.cache_clear)
    cache._compiler_stamp.cache_clear()
    project.load("shop")
    project.compiled.clear()
    if change == "version":
        monkeypatch.setattr(scopeguard, "__version__", "99")
    elif change == "reinstall":
        for file in home.rglob("*.py"):
            os.utime(file, (1, 1))
    else:
        name = "guards.py" if change == "edit" else "new.py"
        (home / "_compiler/passes" / name).write_text("# changed")
    cache._compiler_stamp.cache_clear()
    project.load("shop")
    assert len(project.compiled) == 1


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "longer": lambda data: data + b"\0",
    "one byte, still valid": lambda data: data.replace(b"work", b"fork"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_a_miss_and_is_repaired(project, shop, damage):
    (entry,) = project.entries()
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert [project.load("shop").work(2) for _ in range(2)] == [4, 4]
    assert len(project.compiled) == 1


@pytest.mark.parametrize("obstacle", ["folder is a file", "entry is a folder", "read-only"])
def test_an_unwritable_cache_is_a_miss_and_leaves_no_litter(project, shop, obstacle, request):
    (entry,) = project.entries()
    entry.unlink()
    if obstacle == "folder is a file":
        entry.parent.rmdir()
        entry.parent.touch()
    elif obstacle == "entry is a folder":
        entry.mkdir()
    else:
        entry.parent.chmod(0o555)
        request.addfinalizer(lambda: entry.parent.chmod(0o755))
    before = set(project.root.rglob("*"))
    assert project.load("shop").work(2) == 4
    assert set(project.root.rglob("*")) - {entry} == before - {entry}


def test_an_entry_is_replaced_whole(project, shop):
    (entry,) = project.entries()
    old = entry.read_bytes()
    with entry.open("rb") as reader:
        project.write({"shop.py": SCOPED})
        project.load("shop")
        assert reader.read() == old != entry.read_bytes()


def test_an_entry_is_as_private_as_its_source(project, shop):
    project.entries()[0].unlink()
    shop.chmod(0o600)
    project.load("shop")
    assert project.entries()[0].stat().st_mode & 0o777 == 0o600


def test_dash_b_reads_but_does_not_write(project, shop, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    project.write({"till.py": SCOPED})
    assert is_rewritten(project.load("till")) and is_rewritten(project.load("shop"))
    assert project.compiled == [str(project.root / "till.py")]
    assert len(project.entries()) == 1


def test_the_pycache_prefix_is_honoured(project, monkeypatch):
    monkeypatch.setattr(sys, "pycache_prefix", str(project.root / "elsewhere"))
    project.write({"shop.py": SCOPED})
    enable()
    project.load("shop")
    project.load("shop")
    (entry,) = project.entries()
    assert entry.is_relative_to(project.root / "elsewhere")
    assert len(project.compiled) == 1


def test_a_moved_tree_is_a_hit_under_its_new_name(project, monkeypatch):
    nested = dedent(YIELDING) + "class Shop:\n    def maker(self):\n        return lambda: 0"
    project.write({"old/shop.py": nested})
    monkeypatch.syspath_prepend(project.root / "old")
    enable()
    with pytest.warns(SyntaxWarning):
        project.load("shop")
    os.rename("old", "new")
    monkeypatch.syspath_prepend(project.root / "new")
    with pytest.warns(SyntaxWarning) as seen:
        shop = project.load("shop")
    path = str(project.root / "new/shop.py")
    assert shop.Shop().maker().__code__.co_filename == seen[0].filename == path
    assert len(project.compiled) == 1


def test_warnings_are_kept_with_the_code(project):
    project.write({"shop.py": YIELDING})
    enable()
    with warnings.catch_warnings(record=True, action="always") as seen:
        project.load("shop")
        project.load("shop")
    cold, warm = ((str(warning.message), warning.lineno) for warning in seen)
    assert cold == warm
    assert cold[0].startswith("SG") and cold[1] == 5
    assert len(project.compiled) == 1


def test_errors_are_kept_too(project):
    project.write({"shop.py": ESCAPING})
    enable()
    for _ in range(2):
        with pytest.raises(ScopeError, match="SG101"):
            project.load("shop")
    assert len(project.compiled) == 1
