"""Tells a project's own files from those that were installed."""

import os
import sys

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
