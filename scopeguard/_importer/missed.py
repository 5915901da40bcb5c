"""Finds out whether a module lost anything by running as written: an idle hook misleads."""

import _imp
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType

from scopeguard._importer.loader import RewritingLoader
from scopeguard._importer.origins import source_of
from scopeguard._settings import Settings

# Every site of a module that is not treated as a whole spells one of these.
_MARKERS = (b"scoped", b"own", b"move", b"drop", b"region", b"guarded", b"soa", b"Locked")


def imported_too_early(settings: Settings) -> list[str]:
    """The modules worth a look, less those still running, one of which is installing the hook."""
    names = list(sys.modules)
    # A module moves to the end of `sys.modules` when it finishes, so our users come after us.
    ours = names.index("scopeguard") if "scopeguard" in names else 0
    earlier = names[:ours] if settings.guard or settings.region else []
    suspects = [*(name for name in earlier if any(settings.treatment(name))), *names[ours:]]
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


def another_hook(loader: object) -> str:
    return f"another import hook loads it, with {type(loader).__module__}.{type(loader).__name__}"


def would_change(name: str, path: str, loader: object, settings: Settings) -> bool:
    """Asks the compiler, or its cache. The output of `scopeguard rewrite` would not change."""
    source, treatment = source_of(path, loader), settings.treatment(name)
    if not (any(treatment) or any(marker in source for marker in _MARKERS)):
        return False
    ours = RewritingLoader(name, path, SourceFileLoader(name, path), settings, treatment)
    with _import_lock_released(), warnings.catch_warnings(action="ignore"):
        try:
            compiled = ours.compiled(source)
        except (SyntaxError, ValueError):  # reporting that is its own loader's job
            return False
    return bool(compiled.sites or compiled.declined or any(f.is_error for f in compiled.findings))


@contextmanager
def _import_lock_released() -> Iterator[None]:
    """Python calls a finder under a lock, which another thread in the compiler may wait for."""
    levels = 0
    try:
        while True:
            _imp.release_lock()
            levels += 1
    except RuntimeError:  # this thread no longer holds it
        pass
    try:
        yield
    finally:
        for _ in range(levels):
            _imp.acquire_lock()
