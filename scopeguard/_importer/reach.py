"""How far each name in `guard` and `region` reached, asked when a run ends."""

import os
import sys
from collections.abc import Iterable
from typing import NamedTuple

from scopeguard._importer.finder import Finder, is_excluded
from scopeguard._importer.missed import loaded_from_source
from scopeguard._importer.origins import is_pytests, is_unknown, locate
from scopeguard._settings import Request, is_within
from scopeguard._terminal import printable

_VERBS = {"guard": "watched", "region": "fused"}


class Reach(NamedTuple):
    """Plain data, since xdist's workers send it."""

    exists: bool = True
    is_imported: bool = False
    sites: int = 0
    obstacle: str = ""  # why one of its modules ran as written

    @classmethod
    def together(cls, reaches: "Iterable[Reach]") -> "Reach":
        """Over several processes."""
        exists, is_imported, sites, obstacles = zip(*reaches, strict=True)
        return cls(any(exists), any(is_imported), max(sites), max(obstacles))

    @property
    def is_failure(self) -> bool:
        """A package that this run had no need of is none."""
        return not self.exists or bool(self.obstacle and not self.sites)

    def complaint(self, request: Request) -> str | None:
        idle = f"{request} {_VERBS[request.key]} nothing"
        if not self.exists:
            return f"{idle}: there is no such module"
        if self.obstacle:
            start = f"{request} took effect only in part" if self.sites else idle
            return printable(f"{start}: {self.obstacle}")
        # A setting also holds for the runs that have no use for it.
        if self.sites or not request.option:
            return None
        if not self.is_imported and request.package != "__main__":
            return f"{idle} in this process, which never imported it"
        if self.is_imported and request.key == "region":
            return f"{idle}: `scopeguard explain --region {request.package}` says why"
        return None


def reaches(finder: Finder) -> dict[Request, Reach]:
    finder.look_for_missed()
    return {request: _reach_of(request, finder) for request in finder.settings.requests()}


def _reach_of(request: Request, finder: Finder) -> Reach:
    package = (request.package,)
    taken = [each for each in finder.rewritten.values() if _any_within(each.names, package)]
    kind = "loop" if request.key == "guard" else "fusion"
    sites = sum(each.sites.get(kind, 0) for each in taken)
    for name, cause in list(finder.missed.items()):
        if is_within(name, package):
            return Reach(True, True, sites, f"{name} ran as written, because {cause}")
    if request.package == "__main__":
        return Reach(True, bool(taken), sites)
    if names := [name for name in list(sys.modules) if is_within(name, package)]:
        return Reach(True, True, sites, "" if taken else _why_not_taken(names, finder))
    if not taken and is_unknown(request.package, finder.settings):
        return Reach(exists=False)
    alias = _other_name(request.package, finder)
    return Reach(True, bool(taken or alias), sites, alias and f"its code was imported as {alias}")


def _any_within(names: Iterable[str], packages: tuple[str, ...]) -> bool:
    return any(is_within(name, packages) for name in names)


def _why_not_taken(names: list[str], finder: Finder) -> str:
    """Empty where the modules had nothing to lose."""
    files = [(name, path) for name, path, _ in loaded_from_source(names)]
    sources = [(name, path) for name, path in files if path.endswith(".py")]
    if files and not sources:
        return "it was not loaded from Python source"
    if sources and all(is_excluded(name, path, finder.settings) for name, path in sources):
        return "the `exclude` setting covers it"
    return ""


def _other_name(package: str, finder: Finder) -> str:
    """Such as `src.shop` for `shop`, or `cart` for `shop.cart`. pytest makes up names for tests."""
    if spec := locate(package, finder.settings):
        folders = tuple(os.path.join(each, "") for each in spec.submodule_search_locations or ())
        for name, path, loader in loaded_from_source(list(sys.modules)):
            is_its_own = path == spec.origin or path.startswith(folders)
            if is_its_own and not (any(finder.settings.treatment(name)) or is_pytests(loader)):
                return name
    return ""
