import importlib
import importlib.resources
import importlib.util
import pkgutil
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import PathFinder, SourceFileLoader

import pytest

from scopeguard import LockError, enable
from tests.hook.samples import OWNING, PLAIN, SCOPED, is_rewritten
from tests.modes import dedent, lower

pytestmark = pytest.mark.filterwarnings("error")

LOCKED = """
    from scopeguard import LockedList, scoped

    def total(items: LockedList, lock):
        with scoped(lock):
            for item in items:
                print(item)
"""


def test_install_rewrites_later_imports_and_not_its_importer(project):
    main = "import scopeguard.install, shop\nprint('_sg' in globals(), shop.work(2))\n"
    project.write({"shop.py": OWNING, "main.py": main + dedent(SCOPED)})
    result = project.python("-Werror", "main.py")
    assert (result.stdout, result.stderr) == ("False 4\n", "")


def test_installing_patches_nothing_and_imports_little(project):
    script = """
        import builtins, importlib.machinery, importlib.util, sys
        from importlib import _bootstrap, _bootstrap_external as external
        places = (builtins, _bootstrap, external, external.SourceFileLoader, external.SourceLoader)
        def state():
            return [dict(vars(place)) for place in places], list(sys.path_hooks)
        before = state()
        import scopeguard.install
        heavy = {"scopeguard._compiler", "libcst", "numpy", "rich", "tomllib"}
        print(state() == before, heavy & set(sys.modules))
    """
    assert project.python("-c", dedent(script)).stdout == "True set()\n"


def test_other_modules_keep_pythons_loader_and_cache(project):
    project.write({"plain.py": PLAIN})
    enable()
    assert type(project.load("plain").__loader__) is SourceFileLoader
    assert (project.compiled, project.entries()) == ([], [])


@pytest.mark.parametrize(
    "text",
    [
        "import os, scopeguard as sg\ndef f(x):\n    with sg.scoped(x, id): x()",
        "from scopeguard import *\ndef f(x):\n    with scoped(x, id): x()",
        "def f(x):\n    from scopeguard import scoped as s\n    with s(x, id): x()",
    ],
    ids=["alias", "star", "inside a function"],
)
def test_any_form_of_import_counts(project, text):
    project.write({"shop.py": text})
    enable()
    assert is_rewritten(project.load("shop"))


def test_a_module_named_like_a_standard_one_is_rewritten(project):
    project.write({"this.py": SCOPED})
    enable()
    assert is_rewritten(project.load("this"))


def test_names_limit_the_hook_and_calls_add_up(project):
    names = ("shop/cart", "shopping", "till", "rest")
    project.write({"shop/__init__.py": "import scopeguard\nscopeguard.enable(__name__)"})
    project.write({f"{name}.py": SCOPED for name in names})
    assert is_rewritten(project.load("shop.cart"))
    assert not is_rewritten(project.load("shopping"))
    enable("till")
    assert is_rewritten(project.load("till"))
    assert is_rewritten(project.load("shop.cart"))
    with pytest.warns(RuntimeWarning, match="cannot rewrite shopping"):
        enable()
    enable("shop")
    assert is_rewritten(project.load("rest"))
    assert len(sys.meta_path) == 4


@pytest.mark.parametrize(
    ("name", "error"),
    [(["shop"], TypeError), (None, TypeError), ("", ValueError), ("src/shop", ValueError)],
)
def test_enable_refuses_what_is_not_a_name(project, name, error):
    with pytest.raises(error, match=r"enable\(\) takes names"):
        enable(name)


def test_guard_watches_a_package_that_never_imports_scopeguard(project):
    settings = '[tool.scopeguard]\nguard = ["shop"]'
    project.write({"pyproject.toml": settings, "shop/cart.py": PLAIN, "shopping.py": PLAIN})
    enable()
    project.load("shopping").prune([1, 2, 3])
    with pytest.raises(LockError, match=r"cart\.py:2"):
        project.load("shop.cart").prune([1, 2, 3])


def test_exclude_covers_the_projects_files_and_not_its_libraries(project, monkeypatch):
    settings = '[tool.scopeguard]\nexclude = ["vendor", "venv"]'
    project.write({"pyproject.toml": settings, "vendor/old.py": SCOPED})
    project.write({"venv/site-packages/library.py": SCOPED})
    monkeypatch.syspath_prepend(project.root / "venv/site-packages")
    enable()
    assert not is_rewritten(project.load("vendor.old"))
    assert is_rewritten(project.load("library"))


def test_a_namespace_package_in_two_places(project, monkeypatch):
    project.write({"acme/one.py": SCOPED, "other/acme/two.py": SCOPED})
    monkeypatch.syspath_prepend(project.root / "other")
    enable()
    assert is_rewritten(project.load("acme.one"))
    assert is_rewritten(project.load("acme.two"))
    assert len(sys.modules["acme"].__path__) == 2


class BuildFolderLoader(SourceFileLoader):
    def get_resource_reader(self, name):
        return f"resources of {name}"


@pytest.mark.parametrize("loader", [SourceFileLoader, BuildFolderLoader])
def test_an_editable_install_with_a_finder_of_its_own(project, loader):
    project.write({"checkout/src/__init__.py": SCOPED, "checkout/src/cart.py": SCOPED})
    file = str(project.root / "checkout/src/__init__.py")

    class Editable:
        def find_spec(self, name, path, target=None):
            if name == "shop":
                return importlib.util.spec_from_file_location(name, file, loader=loader(name, file))

    sys.meta_path.append(Editable())
    enable()
    shop = project.load("shop")
    assert is_rewritten(shop)
    assert is_rewritten(project.load("shop.cart"))
    reader = shop.__loader__.get_resource_reader("shop")
    assert type(reader) is type(loader("shop", file).get_resource_reader("shop"))


@pytest.mark.parametrize("zipped", [False, True])
def test_resources_and_source_are_read_as_usual(project, monkeypatch, zipped):
    files = {"shop/__init__.py": dedent(SCOPED), "shop/prices.txt": "3\n"}
    if zipped:
        with zipfile.ZipFile("app.zip", "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        monkeypatch.syspath_prepend(project.root / "app.zip")
    else:
        project.write(files)
    enable()
    shop = project.load("shop")
    assert is_rewritten(shop)
    assert importlib.resources.files("shop").joinpath("prices.txt").read_text() == "3\n"
    assert pkgutil.get_data("shop", "prices.txt") == b"3\n"
    assert shop.__loader__.get_source("shop") == dedent(SCOPED)


def test_reload_follows_a_module_into_and_out_of_scopeguard(project):
    project.write({"shop.py": PLAIN})
    enable()
    shop = project.load("shop")
    project.write({"shop.py": OWNING})
    assert importlib.reload(shop).work(2) == 4
    project.write({"shop.py": OWNING.replace("* 2", "* 3")})
    assert importlib.reload(shop).work(2) == 6
    project.write({"shop.py": "def work(number): return -1"})
    assert importlib.reload(shop).work(2) == -1


def test_a_lazy_module_stays_lazy_and_is_rewritten(project):
    project.write({"shop.py": OWNING})
    enable("shop")
    spec = importlib.util.find_spec("shop")
    spec.loader = importlib.util.LazyLoader(spec.loader)
    shop = sys.modules["shop"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(shop)
    enable()
    assert project.compiled == []
    assert shop.work(2) == 4


def test_circular_imports(project):
    project.write({"egg.py": "import hen\n" + dedent(SCOPED)})
    project.write({"hen.py": "import egg\n" + dedent(SCOPED)})
    enable()
    egg = project.load("egg")
    assert is_rewritten(egg) and is_rewritten(egg.hen)


def test_threads_compile_each_module_once(project):
    names = [f"part{number}" for number in range(6)]
    project.write({f"{name}.py": OWNING for name in names})
    enable()
    barrier = threading.Barrier(len(names))

    def import_all(first):
        barrier.wait()
        return [importlib.import_module(name).work(2) for name in names[first:] + names[:first]]

    with ThreadPoolExecutor(len(names)) as pool:
        assert list(pool.map(import_all, range(6))) == [[4] * 6] * 6
    assert len(project.compiled) == 6


def test_threads_race_to_import_the_compiler(project):
    script = """
        import importlib, sys, scopeguard.install
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(4) as pool:
            print([module.work(1) for module in pool.map(importlib.import_module, "abcd")])
    """
    project.write({f"{name}.py": OWNING for name in "abcd"})
    result = project.python("-Werror", "-c", dedent(script))
    assert (result.stdout, result.stderr) == ("[2, 2, 2, 2]\n", "")


def test_a_missing_module_is_missing(project):
    enable()
    with pytest.raises(ModuleNotFoundError, match="'absent'"):
        project.load("absent")


class Wrapper:
    """Asks every other finder and wraps the answer, as tracing agents do."""

    def find_spec(self, name, path, target=None):
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                self.inner, spec.loader = spec.loader, self
                return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        self.inner.exec_module(module)
        module.wrapped = True


@pytest.mark.parametrize("position", [0, 1], ids=["in front", "behind"])
def test_a_hook_that_wraps_other_loaders_composes_with_ours(project, position):
    project.write({"shop.py": SCOPED, "plain.py": PLAIN})
    enable()
    project.load("shop")  # so that the wrapper never sees the compiler's imports
    sys.meta_path.insert(position, Wrapper())
    shop = project.load("shop")
    project.load("plain")
    assert shop.wrapped and is_rewritten(shop)


class TransformingLoader(SourceFileLoader):
    def source_to_code(self, data, path, *arguments, **options):
        return compile(data + b"\ntransformed = True", path, "exec")


class Transformer:
    def find_spec(self, name, path, target=None):
        if name == "shop":
            spec = PathFinder.find_spec(name, path)
            spec.loader = TransformingLoader(name, spec.origin)
            return spec


@pytest.mark.parametrize("position", [0, 1], ids=["in front", "behind"])
def test_a_hook_that_compiles_keeps_its_module_and_we_warn(project, position):
    project.write({"shop.py": SCOPED, "plain.py": PLAIN})
    enable()
    sys.meta_path.insert(position, Transformer())
    with pytest.warns(
        RuntimeWarning, match="shop: another import hook.*TransformingLoader"
    ) as seen:
        shop = project.load("shop")
        project.load("plain")
    assert shop.transformed and not is_rewritten(shop)
    assert [warning.filename for warning in seen] == [shop.__file__]


def test_a_module_imported_too_early_gets_a_warning(project):
    project.write({"shop.py": SCOPED})
    project.load("shop")
    with pytest.warns(RuntimeWarning, match="shop: it was imported before the hook"):
        enable()


def test_a_guarded_package_imported_too_early_gets_one_warning(project):
    project.write({"pyproject.toml": '[tool.scopeguard]\nguard = ["shop"]', "shop/__init__.py": ""})
    project.write({"shop/cart.py": PLAIN, "shop/till.py": PLAIN})
    result = project.python("-c", "import shop.cart, shop.till, scopeguard.install")
    assert result.stderr.count("cannot rewrite") == 1
    assert "cannot rewrite shop.cart" in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "from scopeguard import LockError",
        "# scopeguard has scoped, but we don't import it",
        lower(SCOPED).text,
        lower(dedent(OWNING) + dedent(LOCKED)).text,
    ],
    ids=["no marker", "a mention", "the codemod's output", "output that keeps a marker"],
)
def test_no_warning_where_nothing_was_lost(project, text, recwarn):
    project.write({"shop.py": text})
    project.load("shop")
    enable()
    assert list(recwarn) == []


def test_a_marker_added_to_the_codemods_output_gets_a_warning(project):
    project.write({"shop.py": lower(SCOPED).text + dedent(OWNING)})
    project.load("shop")
    with pytest.warns(RuntimeWarning, match="cannot rewrite shop"):
        enable()


@pytest.mark.slow
def test_a_hook_that_loads_every_module_keeps_only_those_that_it_changes(project):
    pytest.importorskip("beartype")
    claw = "from beartype.claw import beartype_this_package\nbeartype_this_package()"
    main = """
        import library.checked, multiprocessing, shop
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(shop.work(1), pool.map(shop.work, [2]))
            library.checked.double("not a number")
    """
    checked = dedent(SCOPED) + "def double(number: int): return number * 2"
    project.write({"library/__init__.py": claw, "library/checked.py": checked})
    project.write({"shop.py": OWNING, "main.py": main})
    result = project.run("main.py")
    assert result.stdout == "2 [4]\n" and "BeartypeCallHintParamViolation" in result.stderr
    assert "cannot rewrite library.checked: another import hook" in result.stderr


def test_a_misspelt_name_gets_a_warning_at_exit(project):
    project.write(
        {"pyproject.toml": '[tool.scopeguard]\nguard = ["shop.crat"]', "shop/cart.py": ""}
    )
    stderr = project.python("-c", "import scopeguard.install").stderr
    assert 'guard = ["shop.crat"] matches nothing' in stderr


def test_guarding_what_the_compiler_imports_warns_and_goes_on(project):
    project.write({"pyproject.toml": '[tool.scopeguard]\nguard = ["tokenize"]', "shop.py": OWNING})
    result = project.python("-c", "import scopeguard.install, shop; print(shop.work(2))")
    assert result.stdout == "4\n"
    assert "cannot rewrite tokenize" in result.stderr
