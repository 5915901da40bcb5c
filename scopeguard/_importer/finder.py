"""Picks the modules to rewrite. All others keep the loader that they would have had."""

import atexit
import sys
from _thread import get_ident
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any
from zipimport import zipimporter

from scopeguard._importer import missed
from scopeguard._importer.loader import Observer, RewritingLoader, is_compiling
from scopeguard._importer.origins import is_installed, is_standard
from scopeguard._settings import Settings, is_within

_OUR_NAMES = ("scopeguard", "__scopeguard_main__")
_LOADING_METHODS = ("create_module", "exec_module", "get_code", "source_to_code")


class Finder:
    """Finds nothing itself: it asks the finders behind it, and changes the loader of their answer.

    So editable installs, namespace packages and archives work as they do without it.
    """

    def __init__(
        self,
        settings: Settings,
        packages: tuple[str, ...] | None = None,
        observer: Observer | None = None,
    ) -> None:
        self.settings = settings
        self._packages = packages  # None for all
        self._observer = observer
        self._asking: dict[tuple[int, str], object] = {}
        self._claimed: set[str] = set()
        self._seen: set[str] = set()

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        atexit.register(self._warn_if_bypassed)
        self._seen.update(sys.modules)
        self._warn_too_early(covered_before=())

    def uninstall(self) -> None:
        atexit.unregister(self._warn_if_bypassed)
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def widen(self, packages: tuple[str, ...] | None) -> None:
        if (before := self._packages) is not None:
            self._packages = packages and (*before, *packages)
            self._warn_too_early(covered_before=before)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        self._seen.add(name)
        self._warn_if_bypassed()
        if not self._covers(name):
            return None
        spec = self._ask_others(name, path, target)
        if spec and spec.origin and self._selects(name, spec.origin, spec.loader):
            self._claim(name, spec, spec.origin)
        return spec

    def _covers(self, name: str) -> bool:
        if name.partition(".")[0] in _OUR_NAMES:
            return False
        return self._packages is None or is_within(name, self._packages)

    def _ask_others(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        # A finder that we ask may ask us in turn. That search goes on from behind it, and so ends.
        search = (get_ident(), name)
        asker = self._asking.get(search)
        try:
            for finder in _behind(asker or self):
                self._asking[search] = finder
                if hasattr(finder, "find_spec"):
                    if not isinstance(finder, Finder) and (
                        spec := finder.find_spec(name, path, target)
                    ):
                        return spec  # type: ignore[no-any-return]
                elif sys.version_info < (3, 12) and finder.find_module(name, path):
                    break  # only Python itself can use an answer of the old kind
            return None
        finally:
            if asker:
                self._asking[search] = asker
            else:
                self._asking.pop(search, None)

    def _selects(self, name: str, path: str, loader: object) -> bool:
        if not path.endswith(".py") or isinstance(loader, RewritingLoader):
            return False
        if not self.settings.watches(name) and (
            is_standard(name, path) or b"scopeguard" not in missed.source_of(path, loader)
        ):
            return False
        return not is_excluded(name, path, self.settings)

    def _claim(self, name: str, spec: ModuleSpec, path: str) -> None:
        watch, original, asserts = self.settings.watches(name), spec.loader, None
        if is_compiling():
            missed.warn(name, path, original, watch, "scopeguard's compiler imports it")
            return
        if type(original).__module__ == "_pytest.assertion.rewrite":
            from scopeguard._importer.under_pytest import AssertRewriter

            asserts = AssertRewriter(original)
        elif not _loads_as_written(original):
            if name not in self._claimed:  # or else it is a wrapper around our own loader
                missed.warn(name, path, original, watch, missed.another_hook(original))
            return
        self._claimed.add(name)
        spec.loader = RewritingLoader(
            name,
            path,
            original,
            self.settings,
            watch=watch,
            asserts=asserts,
            observer=self._observer,
        )

    def _warn_too_early(self, covered_before: tuple[str, ...]) -> None:
        names = missed.imported_too_early(self.settings)
        names = [name for name in names if not is_within(name, covered_before)]
        self._warn_about(names, "it was imported before the hook was installed")

    def _warn_if_bypassed(self) -> None:
        """A hook that was put in front of ours takes modules without our hearing of them."""
        if sys.meta_path and sys.meta_path[0] is not self:
            names = sys.modules.keys() - self._seen
            self._seen |= names
            self._warn_about(sorted(names), None)

    def _warn_about(self, names: Iterable[str], cause: str | None) -> None:
        """Give one warning for each package, however many of its modules were missed."""
        warned = set()
        for name, path, loader in missed.loaded_from_source(filter(self._covers, names)):
            package = name.partition(".")[0]
            if package not in warned and self._selects(name, path, loader):
                why = cause or missed.another_hook(loader)
                if missed.warn(name, path, loader, self.settings.watches(name), why):
                    warned.add(package)


def installed_finder() -> Finder | None:
    return next((finder for finder in sys.meta_path if isinstance(finder, Finder)), None)


def is_excluded(name: str, path: str, settings: Settings) -> bool:
    """Excluding `.venv` from the project does not take the hook from the libraries in it."""
    return settings.excludes(path) and not is_installed(name, path)


def _behind(finder: Any) -> list[Any]:
    finders = sys.meta_path
    return finders[finders.index(finder) + 1 :] if finder in finders else finders[:]


def _loads_as_written(loader: object) -> bool:
    """True too for the subclasses that some editable installs use to find their resources."""
    kind = type(loader)
    if kind is SourceFileLoader or kind is zipimporter:
        return True
    return isinstance(loader, SourceFileLoader) and all(
        getattr(kind, method) is getattr(SourceFileLoader, method) for method in _LOADING_METHODS
    )
