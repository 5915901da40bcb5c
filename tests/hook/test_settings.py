import argparse
import codecs
import os

import pytest

from scopeguard._settings import Settings, SettingsError, load_settings, package_names

CLEAN = """\
# café
[tool.scopeguard]
guard = ["shop", "tools.sync"]
exclude = ["vendor"]
ignore = ["SG101"]
straight-line = false
"""


def loaded(project, data):
    (project.root / "pyproject.toml").write_bytes(data if type(data) is bytes else data.encode())
    return load_settings()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("tool.scopeguard", ' tool . "scopeguard" ').rstrip(),
    ],
    ids=["clean", "CRLF", "BOM", "quoted"],
)
def test_a_file_as_people_save_it(project, data):
    expected = Settings(("shop", "tools.sync"), ("vendor",), ("SG101",), False, str(project.root))
    assert loaded(project, data) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('gaurd = ["a"]', "unknown key 'gaurd'"),
        ("straight_line = true", "unknown key 'straight_line'.*straight-line"),
        ("[tool.scopeguard.check]", "unknown key 'check'"),
        ('guard = "shop"', "guard .* must be a list .* not 'shop'"),
        ("guard = [1]", "guard .* not 1"),
        ('guard = ["src/shop"]', "guard .* not 'src/shop'"),
        ('guard = ["shop.*"]', r"guard .* not 'shop.\*'"),
        ('exclude = [""]', "exclude .* not ''"),
        ('ignore = ["E501"]', "ignore .* not 'E501'"),
        ('straight-line = "false"', "true or false, not 'false'"),
        ("guard = [shop]", "line 2"),
        ('region = "shop"', "region .* must be a list"),
        ("fuse = 0", "fuse .* true or false"),
        ('select = ["SG5x"]', "select .* not 'SG5x'"),
        ('warnings-as-errors = ["SG1010"]', "warnings-as-errors .* not 'SG1010'"),
        ('per-file-ignores = ["SG5"]', "per-file-ignores .* must be a table"),
        ('per-file-ignores = {"tests" = "SG5"}', "'tests' of per-file-ignores .* must be a list"),
        ("report-json = true", "report-json .* must name a file"),
        ("[[tool.scopeguard.library]]", "library .* must be a table"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(project, line, message):
    with pytest.raises(SettingsError, match=rf"pyproject\.toml: .*{message}"):
        loaded(project, f"[tool.scopeguard]\n{line}")


def test_the_table_may_have_the_name_that_is_installed(project):
    assert loaded(project, '[tool.pyscopeguard]\nguard = ["shop"]').guard == ("shop",)
    with pytest.raises(SettingsError, match="keep one of"):
        loaded(project, "[tool.pyscopeguard]\n[tool.scopeguard]")


@pytest.mark.parametrize(
    "heading",
    ["tool.scope-guard", "tool.ScopeGuard", "tool.scopegaurd", "tools.scopeguard", "scopeguard"],
)
def test_a_misspelt_heading_is_not_passed_over(project, heading):
    with pytest.raises(SettingsError, match=rf"\[{heading}\] is not read"):
        loaded(project, f'[{heading}]\nguard = ["shop"]')


def test_the_tables_of_other_tools_are_not_taken_for_ours(project):
    text = '# scopeguard\n[tool.ruff]\nexclude = ["a"]\n[tool.typeguard]\nignore = []'
    assert loaded(project, text) == Settings(root=str(project.root))


def test_the_table_must_be_one(project):
    with pytest.raises(SettingsError, match="must be a table"):
        loaded(project, "[[tool.scopeguard]]")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_and_not_passed_over(project, encoding):
    with pytest.raises(SettingsError, match="save it as UTF-8"):
        loaded(project, CLEAN.encode(encoding))


def test_a_broken_file_that_is_not_about_us_is_not_our_business(project):
    assert loaded(project, b"[project") == Settings(root=str(project.root))


def test_the_nearest_file_wins_even_without_a_table(project, monkeypatch):
    project.write({"pyproject.toml": CLEAN, "a/b/note": "", "c/pyproject.toml": "[project]"})
    monkeypatch.chdir("a/b")
    assert load_settings().exclude == ("vendor",)
    monkeypatch.chdir(project.root / "c")
    assert load_settings().exclude == ()


def test_a_deleted_working_directory_has_no_settings(project, monkeypatch):
    os.mkdir("gone")
    monkeypatch.chdir("gone")
    os.rmdir(project.root / "gone")
    assert load_settings() == Settings()


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("vendor", "vendor/a.py", True),
        ("vendor", "src/vendor/a.py", True),
        ("vendor", "vendors/a.py", False),
        ("./vendor/", "vendor/a.py", True),
        ("src\\old", "src/old/a.py", True),
        ("src/old", "lib/src/old/a.py", False),
        ("*_pb2.py", "src/shop_pb2.py", True),
        ("**/migrations/**", "migrations/a.py", True),
        ("**/migrations/**", "shop/migrations/a.py", True),
        ("src/**/*.py", "src/a.py", True),
        ("project", "a.py", False),
        ("vendor", "../vendor/a.py", False),
        ("../vendor", "../vendor/a.py", True),
        ("{root}/vendor", "vendor/a.py", True),
        ("{root}/vendor/", "src/vendor/a.py", False),
        ("{root}/**/old_*.py", "old_a.py", True),
        ("/vendor", "vendor/a.py", True),
    ],
)
def test_exclude(tmp_path, pattern, path, expected):
    root = tmp_path / "project"
    settings = Settings(exclude=(pattern.format(root=root),), root=str(root))
    assert settings.excludes(root / path) is expected


def test_a_symlink_does_not_get_round_exclude(project):
    project.write({"vendor/a.py": ""})
    os.symlink("vendor/a.py", "link.py")
    os.symlink("vendor", "door")
    assert Settings(exclude=("vendor",)).excludes("link.py")
    assert Settings(exclude=(str(project.root / "door"),)).excludes("vendor/a.py")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("deep/down/shop/cart.py", True),
        ("deep/down/shop/__init__.py", True),
        ("src/shop/cart.py", True),
        ("tools/shop.py", True),
        ("tools/shop/cart.py", False),
        ("shopping.py", False),
    ],
)
def test_a_file_is_named_from_where_it_lies(project, path, expected):
    project.write({"deep/down/shop/__init__.py": ""})
    settings = Settings(guard=("shop",))
    assert settings.treatment(*settings.module_names_of(path)).watch is expected


def test_guard_options():
    assert package_names("shop/, tools.sync") == ["shop", "tools.sync"]
    with pytest.raises(argparse.ArgumentTypeError, match="'src/shop'"):
        package_names("src/shop")


@pytest.mark.parametrize(
    ("table", "shown"),
    [
        ("", "SG101 SG501 SG502"),
        ('select = ["SG5"]', "SG501 SG502"),
        ('select = ["ALL"]\nignore = ["SG5"]', "SG101"),
        ('select = ["SG502", "SG1"]\nignore = ["SG5"]', "SG101 SG502"),
        ('select = ["SG5"]\nignore = ["SG5"]', ""),
        ('per-file-ignores = {"tests" = ["SG50"], "src" = ["SG1"]}', "SG101"),
    ],
)
def test_the_most_exact_choice_of_codes_wins(project, table, shown):
    settings = loaded(project, f"[tool.scopeguard]\n{table}")
    codes = [c for c in ("SG101", "SG501", "SG502") if settings.selects(c, "tests/test_a.py")]
    assert codes == shown.split()
