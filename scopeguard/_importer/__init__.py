"""The import hook. Only a cache miss imports the compiler."""

from scopeguard._importer.finder import Finder, installed_finder
from scopeguard._settings import is_module_name, load_settings


def enable(*packages: str) -> None:
    """Rewrite the modules that are imported from now on and use scopeguard or are guarded.

    With names, only those packages and modules: a library calls `enable(__name__)`.
    Each call adds to the ones before.
    """
    for package in packages:
        if not isinstance(package, str):
            raise TypeError(f"enable() takes names of packages, not {type(package).__name__}")
        if not is_module_name(package):
            raise ValueError(f"enable() takes names as `import` spells them, not {package!r}")
    if finder := installed_finder():
        finder.widen(packages or None)
    else:
        Finder(load_settings(), packages or None).install()
