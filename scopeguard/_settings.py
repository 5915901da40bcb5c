"""The `[tool.scopeguard]` table of the nearest `pyproject.toml`."""

import os
from typing import NamedTuple


class SettingsError(Exception):
    """The settings are unreadable or wrong. Its text is one line that names the file."""


class Settings(NamedTuple):
    guard: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    straight_line: bool = True
    root: str | None = None  # the folder of the file, to which `exclude` is relative

    def watches(self, module_name: str) -> bool:
        return any(f"{module_name}.".startswith(f"{package}.") for package in self.guard)


def load_settings() -> Settings:
    folder = os.getcwd()
    while not os.path.isfile(path := os.path.join(folder, "pyproject.toml")):
        if folder == (folder := os.path.dirname(folder)):
            return Settings()
    import tomllib

    try:
        with open(path, "rb") as file:
            table = tomllib.load(file).get("tool", {}).get("scopeguard", {})
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path}: {error}") from error
    if unknown := set(table) - {"guard", "exclude", "ignore", "straight-line"}:
        raise SettingsError(f"{path}: unknown key {min(unknown)!r} in [tool.scopeguard]")
    guard, exclude, ignore = (tuple(table.get(key, ())) for key in ("guard", "exclude", "ignore"))
    return Settings(guard, exclude, ignore, table.get("straight-line", True), folder)
