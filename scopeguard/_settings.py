"""The `[tool.scopeguard]` table of the nearest `pyproject.toml`."""

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class SettingsError(Exception):
    """The settings are unreadable or wrong. Its text is one line that names the file."""


class Settings(NamedTuple):
    guard: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    straight_line: bool = True
    root: str | None = None  # the folder of the file, to which `exclude` is relative

    def watches(self, module_name: str) -> bool:
        return is_within(module_name, self.guard)

    def watches_file(self, path: str | os.PathLike[str]) -> bool:
        """For a file that is not being imported, and so has to be named from where it lies."""
        file = os.path.splitext(os.path.abspath(path))[0]
        top = os.path.dirname(file)
        while os.path.exists(os.path.join(top, "__init__.py")) and top != os.path.dirname(top):
            top = os.path.dirname(top)
        # A namespace package leaves no mark, so the path from the project's folder counts too.
        root = os.path.abspath(self.root or ".")
        tops = (os.path.join(folder, "") for folder in (top, root, os.path.join(root, "src")))
        names = (
            file.removeprefix(top).replace(os.sep, ".") for top in tops if file.startswith(top)
        )
        return any(map(self.watches, names))

    def with_guard(self, packages: Iterable[str]) -> "Settings":
        """Adds the packages that a command line names."""
        return self._replace(guard=(*self.guard, *packages))

    def excludes(self, path: str | os.PathLike[str]) -> bool:
        """A pattern matches a path from the settings' folder, or one name anywhere below it."""
        if not self.exclude:
            return False
        from fnmatch import fnmatchcase

        root, path = os.path.join(os.path.abspath(self.root or "."), ""), os.path.abspath(path)
        below = path.removeprefix(root) if path.startswith(root) else os.path.basename(path)
        parts = below.split(os.sep)
        names = {*parts, *("/".join(parts[:end]) for end in range(1, len(parts) + 1))}
        patterns = (each for pattern in self.exclude for each in _spellings(pattern))
        return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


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
    """The value of a `--guard` option: one name, or several with commas between."""
    names = [name.strip().removesuffix("/") for name in option.split(",")]  # as a shell completes
    if not all(map(is_module_name, names)):
        from argparse import ArgumentTypeError

        raise ArgumentTypeError(f"expected a name to import, such as shop.cart, not {option!r}")
    return names


def load_settings(*, straight_line: bool = True) -> Settings:
    """The settings for the working directory. The argument is for a file that does not say."""
    path = _nearest_project_file()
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


def _nearest_project_file() -> str | None:
    try:
        folder = os.getcwd()
    except OSError:  # it was deleted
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
    if "scopeguard" not in text:
        return {}
    import tomllib

    tools = tomllib.loads(text).get("tool", {})
    table = tools.get("scopeguard", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise ValueError("tool.scopeguard must be a table, headed [tool.scopeguard]")
    return table


def _is_code(text: str) -> bool:
    return len(text) == 5 and text.startswith("SG") and text[2:].isdecimal()


_LISTS: dict[str, tuple[Callable[[str], bool], str]] = {
    "guard": (is_module_name, 'names to import, such as ["shop", "tools.sync"]'),
    "exclude": (bool, 'paths or patterns, such as ["vendor", "*_pb2.py"]'),
    "ignore": (_is_code, 'diagnostic codes, such as ["SG101"]'),
}
_KEYS = (*_LISTS, "straight-line")


def _checked(key: str, value: object) -> Any:
    if key not in _KEYS:
        raise ValueError(
            f"unknown key {key!r} in [tool.scopeguard]; the keys are {', '.join(_KEYS)}"
        )
    if key not in _LISTS:
        if not isinstance(value, bool):
            raise ValueError(f"{key} in [tool.scopeguard] must be true or false, not {value!r}")
        return value
    is_valid, expected = _LISTS[key]
    if not isinstance(value, list):
        raise ValueError(f"{key} in [tool.scopeguard] must be a list of {expected}, not {value!r}")
    for item in value:
        if not (isinstance(item, str) and is_valid(item)):
            raise ValueError(f"{key} in [tool.scopeguard] takes {expected}, not {item!r}")
    return tuple(value)
