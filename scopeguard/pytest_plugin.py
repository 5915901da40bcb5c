"""Turns the import hook on for conftest files, tests and the code that they import."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pytest

from scopeguard._importer.children import follow_children, unfollow_children
from scopeguard._importer.finder import installed_finder
from scopeguard._importer.reach import Reach, reaches
from scopeguard._importer.under_pytest import PytestFinder
from scopeguard._reporting.options import REPORT_OPTIONS, with_report_options
from scopeguard._settings import (
    PACKAGE_OPTIONS,
    Request,
    Settings,
    SettingsError,
    load_settings,
    with_package_options,
)
from scopeguard._terminal import counted

if TYPE_CHECKING:
    from scopeguard._reporting.under_pytest import ReportPlugin


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("scopeguard")
    for name, details in (PACKAGE_OPTIONS | REPORT_OPTIONS).items():
        group.addoption(f"--scopeguard-{name}", **details)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    _start(early_config, vars(early_config.known_args_namespace))


def pytest_configure(config: pytest.Config) -> None:
    """For a conftest file that names this plugin in `pytest_plugins`, with autoloading off."""
    if not config.pluginmanager.has_plugin(_HookedRun.NAME):
        _start(config, vars(config.option))


def _start(config: pytest.Config, given: Mapping[str, Any]) -> None:
    hooked = _HookedRun(_settings(config, given))
    config.pluginmanager.register(hooked, _HookedRun.NAME)
    config.add_cleanup(hooked.stop)
    hooked.start(config)


def _settings(config: pytest.Config, given: Mapping[str, Any]) -> Settings:
    try:
        # A mock or a failing assertion can raise where the no-raise proof says that nothing does.
        settings = load_settings(straight_line=False)
        if settings.root is None:  # started from outside the project
            settings = load_settings(config.rootpath, straight_line=False)
    except SettingsError as error:
        raise pytest.UsageError(f"scopeguard: {error}") from None
    if (outer := installed_finder()) and not isinstance(outer, PytestFinder):
        # Under `scopeguard run --guard PKG -m pytest`, our finder takes the place of that one.
        settings = settings.with_requests(outer.settings.options)
        settings = settings._replace(report=settings.report or outer.settings.report)
    settings = with_package_options(settings, given, "scopeguard_")
    return with_report_options(settings, given, "scopeguard_")


class _HookedRun:
    """The hook for one run of pytest, and a tally of what it rewrote."""

    NAME = "scopeguard-hook"

    def __init__(self, settings: Settings) -> None:
        self._finder = PytestFinder(settings)
        self._reporter: ReportPlugin | None = None
        self._sites: dict[str, dict[str, int]] = {}  # by file, since xdist's workers share files
        self._reaches: dict[Request, list[Reach]] = {}  # one for each process
        self._summary: list[tuple[str, bool]] = []  # each line, and whether it fails the run

    def start(self, config: pytest.Config) -> None:
        settings = self._finder.settings
        if settings.guard or settings.report:
            from scopeguard._reporting.under_pytest import ReportPlugin

            self._reporter = ReportPlugin(settings)
            config.pluginmanager.register(self._reporter)
            self._reporter.start()
        self._finder.install(warns_at_exit=False)
        if self._reporter or settings.region:
            follow_children(self._finder, report=self._reporter and self._reporter.report)
        else:  # no sooner, so that the children of other projects are left alone
            self._finder.on_sites = lambda: follow_children(self._finder)

    def stop(self) -> None:
        self._finder.uninstall()
        unfollow_children(self._finder)
        if self._reporter:
            self._reporter.stop()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._add(*getattr(node, "workeroutput", {}).get("scopeguard", ({}, [], [])))

    def _add(
        self, sites: dict[str, dict[str, int]], reached: list[tuple[Any, Any]], missed: list[str]
    ) -> None:
        self._sites.update(sites)
        self._summary += [(line, False) for line in missed if (line, False) not in self._summary]
        for request, reach in reached:
            self._reaches.setdefault(Request(*request), []).append(Reach(*reach))

    @pytest.hookimpl(trylast=True)  # after the last fixtures have been torn down
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        sites = {path: each.sites for path, each in self._finder.rewritten.items() if each.sites}
        reached = [(tuple(key), tuple(reach)) for key, reach in reaches(self._finder).items()]
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output["scopeguard"] = (sites, reached, self._finder.unsaid)
            if self._reporter:
                self._reporter.send(session, output)
            return
        self._add(sites, reached, self._finder.unsaid)
        status = self._sum_up()
        if session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = status

    def _sum_up(self) -> pytest.ExitCode:
        status = pytest.ExitCode.OK
        totals = sum(map(Counter, self._sites.values()), Counter[str]())
        if self._sites or self._reaches:
            line = f"scopeguard: rewrote {counted(len(self._sites), 'module')}"
            kinds = ", ".join(counted(count, kind) for kind, count in totals.most_common())
            self._summary.append((f"{line} ({kinds})" if kinds else line, False))
        if reporter := self._reporter:
            self._summary += ((line, False) for line in reporter.close(totals["loop"]))
            if reporter.report.fails_the_run:
                self._summary.append(("scopeguard: the findings fail the run", True))
                status = pytest.ExitCode.TESTS_FAILED
            if reporter.report.problems:
                status = pytest.ExitCode.USAGE_ERROR
        for request, each in self._reaches.items():
            reach = Reach.together(each)
            if complaint := reach.complaint(request):
                self._summary.append((f"scopeguard: {complaint}", reach.is_failure))
            if reach.is_failure:
                status = pytest.ExitCode.USAGE_ERROR
        return status

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line, is_failure in self._summary:
            terminalreporter.write_line(line, red=is_failure)
