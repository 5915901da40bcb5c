"""Where modules lie, and which of them are the project's own."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from zipimport import zipimporter

from scopeguard._settings import Settings

_STANDARD_LIBRARY = os.path.dirname(getattr(os, "__file__", sys.prefix)) + os.sep


def is_standard(name: str, path: str) -> bool:
    """The name alone is not enough: a project may have its own `profile.py`."""
    return path.startswith(_STANDARD_LIBRARY) and name.partition(".")[0] in sys.stdlib_module_names


def is_installed(name: str, path: str) -> bool:
    """Whether the user would not edit this file. An editable install is the user's own."""
    parts = os.path.abspath(path).split(os.sep)
    if "site-packages" in parts or "dist-packages" in parts or is_standard(name, path):
        return True
    # `pip install --target` leaves a record beside the top-level package.
    depth = name.count(".") + 1 + (parts[-1] == "__init__.py")
    return _is_recorded(os.sep.join(parts[:-depth]), "/".join(parts[-depth:]))


def _is_recorded(folder: str, file: str) -> bool:
    try:
        for entry in os.listdir(folder):
            if entry.endswith(".dist-info"):
                with open(os.path.join(folder, entry, "RECORD"), "rb") as record:
                    if any(row.startswith(os.fsencode(f"{file},")) for row in record):
                        return True
    except OSError:
        pass
    return False


def is_pytests(loader: object) -> bool:
    return type(loader).__module__ == "_pytest.assertion.rewrite"


def source_of(path: str, loader: object) -> bytes:
    """Empty where the file cannot be read: reporting that is its loader's job."""
    try:
        if type(loader) is zipimporter:
            return loader.get_data(path)
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def is_unknown(name: str, settings: Settings) -> bool:
    """Whether a name is misspelt, which would look like a clean run."""
    return name not in sys.modules and locate(name, settings) is None


def locate(name: str, settings: Settings) -> ModuleSpec | None:
    """On Python's path, or else in the project. It imports nothing."""
    package, _, last = name.rpartition(".")
    if not package or package in sys.modules:
        try:
            spec = find_spec(name)
        except (ImportError, ValueError):  # the package is a module, or the module has no spec
            spec = None
        if spec or package:
            return spec
        return PathFinder.find_spec(name, list(settings.source_folders()))
    above = locate(package, settings)
    return above and PathFinder.find_spec(last, list(above.submodule_search_locations or ()))
