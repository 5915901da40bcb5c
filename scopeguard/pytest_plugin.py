"""Turns the import hook on for conftest files, tests and the code that they import."""

from collections import Counter
from typing import Any

import pytest

from scopeguard._importer.children import Children
from scopeguard._importer.compiled import Compiled
from scopeguard._importer.missed import is_unknown
from scopeguard._importer.under_pytest import PytestFinder
from scopeguard._settings import Settings, SettingsError, load_settings, package_names


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("scopeguard").addoption(
        "--scopeguard-guard",
        action="extend",
        type=package_names,
        default=[],
        metavar="PKG",
        help="watch every loop in this package or module; may be repeated",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    _start(early_config, early_config.known_args_namespace.scopeguard_guard)


def pytest_configure(config: pytest.Config) -> None:
    """For a conftest file that names this plugin in `pytest_plugins`, with autoloading off."""
    if not config.pluginmanager.has_plugin(_HookedRun.NAME):
        _start(config, config.option.scopeguard_guard)


def _start(config: pytest.Config, guard: list[str]) -> None:
    try:
        # A mock or a failing assertion can raise where the no-raise proof says that nothing does.
        settings = load_settings(straight_line=False)
    except SettingsError as error:
        raise pytest.UsageError(f"scopeguard: {error}") from None
    hooked = _HookedRun(settings.with_guard(guard))
    config.pluginmanager.register(hooked, _HookedRun.NAME)
    config.add_cleanup(hooked.stop)
    hooked.start()


class _HookedRun:
    """The hook for one run of pytest, and a tally of what it rewrote."""

    NAME = "scopeguard-hook"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._finder = PytestFinder(settings, observer=self._count)
        self._children = Children(settings)
        self._sites: dict[str, dict[str, int]] = {}  # by file, since xdist's workers share files
        self._known_to_workers: set[str] = set()

    def start(self) -> None:
        self._finder.install()

    def stop(self) -> None:
        self._finder.uninstall()
        self._children.unfollow()

    def _count(self, path: str, compiled: Compiled) -> None:
        if compiled.sites:
            if not self._sites:  # no sooner, so that other projects' children are left alone
                self._children.follow()
            self._sites[path] = compiled.sites

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            known = [name for name in self._settings.guard if not is_unknown(name)]
            output["scopeguard"] = (self._sites, known)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        sites, known = getattr(node, "workeroutput", {}).get("scopeguard", ({}, []))
        self._sites.update(sites)
        self._known_to_workers.update(known)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        guard = self._settings.guard
        if self._sites or guard:
            unknown = [n for n in guard if n not in self._known_to_workers and is_unknown(n)]
            terminalreporter.write_line(_summary(list(self._sites.values()), unknown))


def _summary(modules: list[dict[str, int]], unknown: list[str]) -> str:
    line = f"scopeguard: rewrote {_counted(len(modules), 'module')}"
    if totals := sum(map(Counter, modules), Counter[str]()):
        line += f" ({', '.join(_counted(count, kind) for kind, count in totals.most_common())})"
    if unknown:
        line += f"; found no module to guard named {', '.join(unknown)}"
    return line


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
