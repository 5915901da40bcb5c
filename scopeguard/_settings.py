"""The `[tool.scopeguard]` table of the nearest `pyproject.toml`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple


class SettingsError(Exception):
    """The settings are unreadable or wrong. Its text is one line that names the file."""


class Request(NamedTuple):
    """One name in `guard` or `region`."""

    key: str
    package: str
    option: str = ""  # as it was typed, where it came from a command line

    def __str__(self) -> str:
        if self.option:
            return f"{self.option} {self.package}"
        return f'{self.key} = ["{self.package}"]'


class Treatment(NamedTuple):
    """What is done to a whole module, beside lowering its markers."""

    watch: bool = False
    region: bool = False


class Settings(NamedTuple):
    guard: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    straight_line: bool = True
    root: str | None = None  # the folder of the file, to which paths and patterns are relative
    region: tuple[str, ...] = ()
    fuse: bool = True
    library: Mapping[str, Any] = {}  # as TOML gave it: the compiler's library checks the rows
    report: bool = False
    report_json: str | None = None
    report_fail: bool = False
    select: tuple[str, ...] = ("SG",)
    per_file_ignores: tuple[tuple[str, tuple[str, ...]], ...] = ()  # a pattern, and its codes
    warnings_as_errors: tuple[str, ...] = ()
    respect_gitignore: bool = True
    options: tuple[Request, ...] = ()  # the names in `guard` and `region` that were typed

    @property
    def file(self) -> str:
        """For a message about a setting."""
        return os.path.join(self.root or "", "pyproject.toml")

    def requests(self) -> list[Request]:
        typed = {request[:2]: request for request in self.options}
        pairs = [("guard", name) for name in self.guard]
        pairs += [("region", name) for name in self.region]
        return [typed.get(pair) or Request(*pair) for pair in dict.fromkeys(pairs)]

    def with_requests(self, requests: Iterable[Request]) -> "Settings":
        """Adds the packages that a command line or `enable` names."""
        added = tuple(requests)
        return self._replace(
            guard=(*self.guard, *(each.package for each in added if each.key == "guard")),
            region=(*self.region, *(each.package for each in added if each.key == "region")),
            options=(*self.options, *(each for each in added if each.option)),
        )

    def treatment(self, *module_names: str) -> Treatment:
        """For a module that goes by any of these names."""
        watch = region = False
        for name in module_names:
            watch = watch or is_within(name, self.guard)
            region = region or is_within(name, self.region)
        return Treatment(watch, region)

    def module_names_of(self, path: str | os.PathLike[str]) -> list[str]:
        """For a file that is not being imported, and so has to be named from where it lies."""
        file = os.path.splitext(os.path.abspath(path))[0]
        top = os.path.dirname(file)
        while os.path.exists(os.path.join(top, "__init__.py")) and top != os.path.dirname(top):
            top = os.path.dirname(top)
        # A namespace package leaves no mark, so the path from the project's folder counts too.
        tops = (os.path.join(folder, "") for folder in (top, *self.source_folders()))
        return [file.removeprefix(top).replace(os.sep, ".") for top in tops if file.startswith(top)]

    def source_folders(self) -> tuple[str, str]:
        root = os.path.abspath(self.root or ".")
        return root, os.path.join(root, "src")

    def excludes(self, path: str | os.PathLike[str]) -> bool:
        return self._matches(path, self.exclude)

    def ignores(self, code: str, path: str | os.PathLike[str]) -> bool:
        """Whether `ignore` or `per-file-ignores` drops a diagnostic, for the hook too.

        As in ruff, `select` wins over `ignore` where it names the code more exactly.
        """
        if code.startswith(self.ignored_in(path)):
            return True
        ignored = _longest_prefix(code, self.ignore)
        return ignored > 0 and ignored >= _longest_prefix(code, self.select)

    def selects(self, code: str, path: str | os.PathLike[str]) -> bool:
        """Whether `check` shows a diagnostic."""
        return code.startswith(self.select) and not self.ignores(code, path)

    def makes_error(self, code: str) -> bool:
        return code.startswith(self.warnings_as_errors)

    def ignored_in(self, path: str | os.PathLike[str]) -> tuple[str, ...]:
        """The codes that `per-file-ignores` gives for one file."""
        rows = (codes for pattern, codes in self.per_file_ignores if self._matches(path, [pattern]))
        return tuple(code for codes in rows for code in codes)

    def _matches(self, path: str | os.PathLike[str], patterns: Sequence[str]) -> bool:
        """A pattern matches a path from the settings' folder, or one name anywhere below it.

        A symlink matches as what it leads to does, since writing to it changes that.
        """
        if not patterns:
            return False
        return any(
            _matches(whole(path), whole(self.root or "."), patterns, whole)
            for whole in (os.path.abspath, os.path.realpath)
        )


def _matches(path: str, root: str, patterns: Sequence[str], whole: Callable[[str], str]) -> bool:
    from fnmatch import fnmatchcase

    inside = os.path.join(root, "")
    below = path.removeprefix(inside) if path.startswith(inside) else os.path.basename(path)
    names = {*below.split(os.sep), *_beginnings(below)}
    for pattern in patterns:
        if any(fnmatchcase(name, each) for each in _spellings(pattern) for name in names):
            return True
        if os.path.isabs(pattern) or pattern.startswith((os.pardir, "~")):
            place = whole(os.path.join(root, os.path.expanduser(pattern))).replace(os.sep, "/")
            places = (place, place.replace("**/", ""))
            for name in _beginnings(path):
                if name == place or any(fnmatchcase(name, each) for each in places):
                    return True
    return False


def _beginnings(path: str) -> list[str]:
    parts = path.split(os.sep)
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _longest_prefix(code: str, prefixes: Iterable[str]) -> int:
    return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=0)


def _spellings(pattern: str) -> set[str]:
    """`./build/` and `build\\` are ways to write `build`, and `**/` may stand for no folder."""
    parts = pattern.replace("\\", "/").split("/")
    pattern = "/".join(part for part in parts if part not in ("", "."))
    return {pattern, pattern.removeprefix("**/"), pattern.replace("**/", "")}


def is_within(module_name: str, packages: tuple[str, ...]) -> bool:
    for package in packages:
        if module_name == package or module_name.startswith(f"{package}."):
            return True
    return False


def is_module_name(text: str) -> bool:
    # Not `isidentifier`: a migration called 0001_initial can be imported.
    return all(part and f"_{part}".isidentifier() for part in text.split("."))


def package_names(option: str) -> list[str]:
    """The value of `--guard` or `--region`: one name, or several with commas between."""
    names = [name.strip().removesuffix("/") for name in option.split(",")]  # as a shell completes
    if not all(map(is_module_name, names)):
        from argparse import ArgumentTypeError

        raise ArgumentTypeError(f"expected a name to import, such as shop.cart, not {option!r}")
    return names


PACKAGE_OPTIONS: dict[str, dict[str, Any]] = {
    name: {"action": "extend", "type": package_names, "default": [], "metavar": "PKG", "help": text}
    for name, text in (
        ("guard", "watch every loop in this package or module; may be repeated"),
        ("region", "fuse the NumPy code of this package or module; may be repeated"),
    )
}


def with_package_options(
    settings: Settings, given: Mapping[str, Any], prefix: str = ""
) -> Settings:
    """`given` holds the parsed options, under names that start with `prefix`."""
    return settings.with_requests(
        Request(key, name, f"--{prefix}{key}".replace("_", "-"))
        for key in PACKAGE_OPTIONS
        for name in given.get(prefix + key, ())
    )


def is_report_file(path: str) -> bool:
    """A slip such as `--report-json app.py` must not overwrite the program."""
    return bool(path) and "\0" not in path and not path.endswith((".py", ".toml"))


def code_prefixes(option: str) -> list[str]:
    """The value of `--select` or `--ignore`: codes or their beginnings, with commas between."""
    codes = [code.strip().upper() for code in option.split(",")]
    if not all(map(_is_code, codes)):
        from argparse import ArgumentTypeError

        raise ArgumentTypeError(f"expected codes, such as SG101 or SG5, not {option!r}")
    return list(map(_as_prefix, codes))


def load_settings(folder: str | os.PathLike[str] = ".", *, straight_line: bool = True) -> Settings:
    """The settings that hold in a folder. `straight_line` is for a file that does not say."""
    path = _nearest_project_file(folder)
    if path is None:
        return Settings(straight_line=straight_line)
    try:
        values = {
            key.replace("-", "_"): _checked(key, value) for key, value in _table(path).items()
        }
    except OSError as error:
        raise SettingsError(f"{path}: cannot read: {error.strerror}") from None
    except UnicodeError:
        raise SettingsError(f"{path}: save it as UTF-8, which TOML requires") from None
    except ValueError as error:
        raise SettingsError(f"{path}: {error}") from None
    return Settings(straight_line=straight_line, root=os.path.dirname(path))._replace(**values)


def _nearest_project_file(start: str | os.PathLike[str]) -> str | None:
    try:
        folder = os.path.abspath(start)
    except OSError:  # the working directory was deleted
        return None
    while not os.path.isfile(path := os.path.join(folder, "pyproject.toml")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return path


def _table(path: str) -> dict[str, object]:
    with open(path, encoding="utf-8-sig") as file:
        text = file.read()
    # Other projects' files are not ours to judge, and importing tomllib costs more than all the
    # rest of the hook.
    letters = text.lower().replace("-", "").replace("_", "")
    if "scopeguard" not in letters and "tool.scope" not in letters:
        return {}
    import tomllib

    tables = dict(_headed_tables(tomllib.loads(text)))
    ours = [heading for heading in _HEADINGS if heading in tables]
    for heading, table in tables.items():
        if heading not in ours and _is_meant_for_us(heading, table):
            raise ValueError(f"[{heading}] is not read; head the table [tool.scopeguard]")
    if len(ours) > 1:
        raise ValueError("keep one of [tool.scopeguard] and [tool.pyscopeguard]")
    table = tables[ours[0]] if ours else {}
    if not isinstance(table, dict):
        raise ValueError("tool.scopeguard must be a table, headed [tool.scopeguard]")
    return table


def _headed_tables(document: dict[str, Any]) -> Iterator[tuple[str, object]]:
    yield from document.items()
    for group, tools in document.items():
        if group.lower() in ("tool", "tools") and isinstance(tools, dict):
            yield from ((f"{group}.{name}", table) for name, table in tools.items())


def _is_meant_for_us(heading: str, table: object) -> bool:
    """It has a key of ours, under a name that is ours but for its case, order or one letter."""
    if not (isinstance(table, dict) and table.keys() & _KEYS.keys()):
        return False
    name = heading.rpartition(".")[2].lower().removeprefix("py")
    return len(set(filter(str.isalpha, name)) ^ set("scopeguard")) <= 1


def _is_code(text: str) -> bool:
    """A whole code or its beginning."""
    return text == "ALL" or (text[:2] == "SG" and len(text) <= 5 and not text[2:].strip(_DIGITS))


def _as_prefix(code: str) -> str:
    return "SG" if code == "ALL" else code


def _strings(
    place: str, value: object, is_valid: Callable[[str], bool], expected: str
) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise ValueError(f"{place} must be a list of {expected}, not {value!r}")
    for item in value:
        if not (isinstance(item, str) and is_valid(item)):
            raise ValueError(f"{place} takes {expected}, not {item!r}")
    return tuple(value)


def _names(place: str, value: object) -> tuple[str, ...]:
    expected = 'names to import, such as ["shop", "tools.sync"]'
    return _strings(place, value, is_module_name, expected)


def _patterns(place: str, value: object) -> tuple[str, ...]:
    return _strings(place, value, bool, 'paths or patterns, such as ["vendor", "*_pb2.py"]')


def _codes(place: str, value: object) -> tuple[str, ...]:
    expected = 'diagnostic codes or their beginnings, such as ["SG101", "SG5"]'
    return tuple(map(_as_prefix, _strings(place, value, _is_code, expected)))


def _codes_by_pattern(place: str, value: object) -> tuple[tuple[str, tuple[str, ...]], ...]:
    if not isinstance(value, dict):
        raise ValueError(f'{place} must be a table, such as {{"tests" = ["SG5"]}}, not {value!r}')
    return tuple((key, _codes(f"{key!r} of {place}", codes)) for key, codes in value.items())


def _switch(place: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{place} must be true or false, not {value!r}")
    return value


def _file_name(place: str, value: object) -> str:
    if not (isinstance(value, str) and is_report_file(value)):
        raise ValueError(f'{place} must name a file, such as "loops.json", not {value!r}')
    return value


def _rows(place: str, value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ValueError(f"{place} must be a table, headed [tool.scopeguard.library]")
    return value


_HEADINGS = ("tool.scopeguard", "tool.pyscopeguard")  # the name to import, and to install
_DIGITS = "0123456789"
_KEYS: dict[str, Callable[[str, object], object]] = {
    "guard": _names,
    "region": _names,
    "exclude": _patterns,
    "select": _codes,
    "ignore": _codes,
    "per-file-ignores": _codes_by_pattern,
    "warnings-as-errors": _codes,
    "library": _rows,
    "straight-line": _switch,
    "fuse": _switch,
    "respect-gitignore": _switch,
    "report": _switch,
    "report-json": _file_name,
    "report-fail": _switch,
}


def _checked(key: str, value: object) -> Any:
    if key not in _KEYS:
        raise ValueError(
            f"unknown key {key!r} in [tool.scopeguard]; the keys are {', '.join(_KEYS)}"
        )
    return _KEYS[key](f"{key} in [tool.scopeguard]", value)
