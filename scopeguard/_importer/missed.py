"""Warns of modules that should have been rewritten, since a hook that is silently idle misleads."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from zipimport import zipimporter

from scopeguard._settings import Settings

_IMPORT = rb"(?m)^\s*(from|import)\s[\w\s.,]*?\bscopeguard\b"
_MARKER = rb"\b(scoped|own|region|guarded|soa|Locked(List|Dict|Set))\b"


def source_of(path: str, loader: object) -> bytes:
    """Empty where the file cannot be read: reporting that is its loader's job."""
    try:
        if type(loader) is zipimporter:
            return loader.get_data(path)
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def imported_too_early(settings: Settings) -> list[str]:
    """The modules worth a look, less those still running, one of which is installing the hook."""
    names = list(sys.modules)
    # A module moves to the end of `sys.modules` when it finishes, so our users come after us.
    ours = names.index("scopeguard") if "scopeguard" in names else 0
    suspects = [*filter(settings.watches, names[:ours]), *names[ours:]]
    return [name for name in suspects if not getattr(_spec_of(name), "_initializing", False)]


def loaded_from_source(names: Iterable[str]) -> Iterator[tuple[str, str, object]]:
    """The name, file and loader of each."""
    for name in names:
        spec = _spec_of(name)
        if spec and spec.origin and spec.name == name:  # not `__main__`, nor an alias
            yield name, spec.origin, spec.loader


def _spec_of(name: str) -> ModuleSpec | None:
    module = sys.modules.get(name)
    if not issubclass(type(module), ModuleType):
        return None
    # An ordinary attribute lookup would make a lazy module load.
    spec = object.__getattribute__(module, "__dict__").get("__spec__")
    return spec if isinstance(spec, ModuleSpec) else None


def is_unknown(name: str) -> bool:
    """Whether a guarded name is misspelt, which would look like a clean run. Imports nothing."""
    if name in sys.modules:
        return False
    package = name.rpartition(".")[0]
    if package and package not in sys.modules:
        return is_unknown(package)
    try:
        return find_spec(name) is None
    except ImportError:  # what comes before the dot is no package
        return True


def another_hook(loader: object) -> str:
    return f"another import hook loads it, with {type(loader).__module__}.{type(loader).__name__}"


def warn(name: str, path: str, loader: object, watch: bool, cause: str) -> bool:
    """Warn unless the module plainly has nothing to lower, and tell whether we did."""
    if not _has_sites(source_of(path, loader), watch):
        return False
    message = f"scopeguard cannot rewrite {name}: {cause}"
    warnings.warn_explicit(message, RuntimeWarning, path, 1, module=name)
    return True


def _has_sites(source: bytes, watch: bool) -> bool:
    """A guess from the text: a finder holds the import lock, so it must not run the compiler."""
    import re

    if b"import scopeguard.rt" in source:  # the output of `scopeguard rewrite`
        return False
    if watch and re.search(rb"\bfor\b", source):
        return True
    return bool(re.search(_IMPORT, source) and re.search(_MARKER, source))
