"""Picks the modules to rewrite. All others keep the loader that they would have had."""

import atexit
import sys
from _thread import get_ident
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType
from typing import Any
from zipimport import zipimporter

from scopeguard._importer.compiled import Compiled
from scopeguard._importer.loader import Observer, RewritingLoader, YieldingLoader, is_compiling
from scopeguard._importer.missed import (
    another_hook,
    imported_too_early,
    loaded_from_source,
    would_change,
)
from scopeguard._importer.origins import (
    is_installed,
    is_pytests,
    is_standard,
    is_unknown,
    source_of,
)
from scopeguard._settings import Request, Settings, is_within

_OUR_NAMES = ("scopeguard", "__scopeguard_main__")
_TOO_EARLY = "it was imported before the hook was installed"


class Rewritten:
    def __init__(self, names: tuple[str, ...], sites: dict[str, int]) -> None:
        self.names = names  # a script has several
        self.sites = sites  # how many of each kind were lowered


class Finder:
    """Finds nothing itself: it asks the finders behind it, and changes the loader of their answer.

    So editable installs, namespace packages and archives work as they do without it.
    """

    def __init__(self, settings: Settings, packages: tuple[str, ...] | None = None) -> None:
        self.settings = settings
        self.packages = packages  # None for all
        self.rewritten: dict[str, Rewritten] = {}  # by path
        self.missed: dict[str, str] = {}  # why a module that we would have changed ran as written
        self.unsaid: list[str] = []  # what `look_for_missed` found outside the packages asked for
        self.on_sites: Callable[[], None] | None = None  # called for each module that has any
        self._asking: dict[tuple[int, str], object] = {}
        self._claimed: set[str] = set()
        self._seen: set[str] = set()
        # Each name, path, loader and cause, kept until the compiler is free to judge them.
        self._suspects: list[tuple[str, str, object, str]] = []

    def install(self, *, warns_at_exit: bool = True) -> None:
        sys.meta_path.insert(0, self)
        if warns_at_exit:
            atexit.register(self._warn_at_exit)
        if self.settings.region:
            _warn_unless_fusion_is_built()
        self._seen.update(sys.modules)
        self._suspect(imported_too_early(self.settings), _TOO_EARLY)
        self._judge_suspects()

    def uninstall(self) -> None:
        atexit.unregister(self._warn_at_exit)
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def widen(self, packages: tuple[str, ...] | None, requests: Iterable[Request] = ()) -> None:
        covered, before = self.packages, self.settings
        self.settings = before.with_requests(set(requests) - set(before.requests()))
        if self.settings.region and not before.region:
            _warn_unless_fusion_is_built()
        if covered is not None:
            self.packages = packages and (*covered, *packages)
        newly_wanted = [
            name
            for name in imported_too_early(self.settings)
            if (covered is not None and not is_within(name, covered))
            or before.treatment(name) != self.settings.treatment(name)
        ]
        self._suspect(newly_wanted, "it was imported before `enable` named it")
        self._judge_suspects()

    def observer(self, *names: str) -> Observer:
        """Keeps count for the loader of a module that goes by these names."""

        def note(path: str, compiled: Compiled) -> None:
            self.rewritten[path] = Rewritten(names, compiled.sites)
            if compiled.declined:
                self.missed.update(dict.fromkeys(names, compiled.declined))
            if compiled.sites and self.on_sites:
                self.on_sites()

        return note

    def look_for_missed(self) -> None:
        """Bring `missed` up to date with no warning, for a front end that reports it itself."""
        self._suspect_unseen()
        self._judge_suspects(warns=False)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        self._seen.add(name)
        if sys.meta_path and sys.meta_path[0] is not self:
            self._suspect_unseen()
        spec = self._ask_others(name, path, target) if self._covers(name) else None
        if spec and spec.origin and self._selects(name, spec.origin, spec.loader):
            self._claim(name, spec, spec.origin)
        if self._suspects:
            self._judge_suspects()
        return spec

    def _covers(self, name: str) -> bool:
        if name.partition(".")[0] in _OUR_NAMES:
            return False
        return self.packages is None or is_within(name, self.packages)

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
        if not path.endswith(".py"):
            return False
        # No module can import a marker without spelling our name.
        if not any(self.settings.treatment(name)) and (
            is_standard(name, path) or b"scopeguard" not in source_of(path, loader)
        ):
            return False
        return not is_excluded(name, path, self.settings)

    def _claim(self, name: str, spec: ModuleSpec, path: str) -> None:
        original, finishing, kind = spec.loader, None, RewritingLoader
        if isinstance(original, RewritingLoader):  # a finder that we asked has asked us
            return
        if is_compiling():
            self._suspects.append((name, path, original, "scopeguard's compiler imports it"))
            return
        if is_pytests(original):
            from scopeguard._importer.asserts import rewriting_asserts

            finishing = rewriting_asserts(original, name, path)
        elif not _is_standard_in(original, "create_module", "exec_module"):
            if name not in self._claimed:  # or else it is a wrapper around our own loader
                self._suspects.append((name, path, original, another_hook(original)))
            return
        elif not _is_standard_in(original, "get_code", "source_to_code"):
            kind = YieldingLoader
        self._claimed.add(name)
        settings, treatment = self.settings, self.settings.treatment(name)
        spec.loader = kind(
            name,
            path,
            original,
            settings,
            treatment,
            finishing=finishing,
            observer=self.observer(name),
        )
        if isinstance(spec.loader, YieldingLoader):
            spec.loader.on_yield = lambda: self._judge(name, path, original, another_hook(original))

    def _suspect(self, names: Sequence[str], cause: str | None) -> None:
        """Modules that were loaded without us. With no cause, their loader is to blame."""
        self._seen.update(names)
        for name, path, loader in loaded_from_source(filter(self._covers, names)):
            if isinstance(loader, RewritingLoader) and loader.is_as_asked(self.settings):
                continue
            if self._selects(name, path, loader):
                self._suspects.append((name, path, loader, cause or _blame(loader)))

    def _suspect_unseen(self) -> None:
        """A hook that was put in front of ours takes modules without our hearing of them."""
        self._suspect(sorted(sys.modules.keys() - self._seen), None)

    def _judge_suspects(self, *, warns: bool = True) -> None:
        if not is_compiling():
            suspects, self._suspects = self._suspects, []
            for suspect in suspects:
                self._judge(*suspect, warns=warns)

    def _judge(self, name: str, path: str, loader: object, cause: str, warns: bool = True) -> None:
        """One module speaks for its package, however many were missed."""
        asked = [each for each in self.settings.requests() if is_within(name, (each.package,))]
        package = max((each.package for each in asked), default=name.partition(".")[0], key=len)
        if any(is_within(other, (package,)) for other in list(self.missed)):
            return
        if would_change(name, path, loader, self.settings):
            self.missed[name] = cause
            message = f"scopeguard cannot rewrite {name}: {cause}"
            if warns:
                _warn(message, path, name)
            elif not asked:
                self.unsaid.append(message)

    def _warn_at_exit(self) -> None:
        self._suspect_unseen()
        self._judge_suspects()
        for request in self.settings.requests():
            if self._covers(request.package) and is_unknown(request.package, self.settings):
                message = f"scopeguard: {request} matches nothing: there is no such module"
                _warn(message, self.settings.file, "scopeguard")


def _blame(loader: object) -> str:
    if type(loader) is SourceFileLoader:
        return "it was loaded without asking the import hooks"
    return another_hook(loader)


def _warn_unless_fusion_is_built() -> None:
    if find_spec("scopeguard._runtime.fusion._native") is None:
        message = "scopeguard was installed without its native parts, so `region` fuses nothing"
        _warn(message, __file__, "scopeguard")


def _warn(message: str, path: str, module: str) -> None:
    import warnings

    warnings.warn_explicit(message, RuntimeWarning, path, 1, module=module)


def installed_finder() -> Finder | None:
    return next((finder for finder in sys.meta_path if isinstance(finder, Finder)), None)


def is_excluded(name: str, path: str, settings: Settings) -> bool:
    """Excluding `.venv` from the project does not take the hook from the libraries in it."""
    return settings.excludes(path) and not is_installed(name, path)


def _behind(finder: Any) -> list[Any]:
    finders = sys.meta_path
    return finders[finders.index(finder) + 1 :] if finder in finders else finders[:]


def _is_standard_in(loader: object, *methods: str) -> bool:
    """True too for the subclasses that some editable installs use to find their resources."""
    kind = type(loader)
    if kind is SourceFileLoader or kind is zipimporter:
        return True
    return isinstance(loader, SourceFileLoader) and all(
        getattr(kind, method) is getattr(SourceFileLoader, method) for method in methods
    )
