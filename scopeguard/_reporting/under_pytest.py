"""The report of a run of pytest, which knows its tests and xdist's workers."""

from typing import Any

import pytest

from scopeguard._errors import LockError
from scopeguard._reporting.expected import listen_for_expected
from scopeguard._reporting.report import LoopReport
from scopeguard._runtime.watching.ledger import LoopFinding, ledger
from scopeguard._settings import Settings

_KEY = "scopeguard-report"


class ReportPlugin:
    def __init__(self, settings: Settings) -> None:
        self.report = LoopReport(settings, logs=False)  # a test may assert on `caplog`
        self._patch = pytest.MonkeyPatch()
        self._from_workers: list[tuple[int, dict[str, Any]]] = []

    def start(self) -> None:
        self.report.start()
        if not self.report.settings.report:
            listen_for_expected(self._on_expected, self._patch)

    def stop(self) -> None:
        self._patch.undo()
        self.report.stop()

    def _on_expected(self, error: BaseException) -> None:
        # A test that expects another error has not seen the LockError behind it.
        if isinstance(error, LockError | BaseExceptionGroup):
            self.report.excuse(error)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.report.test = nodeid

    def pytest_runtest_logfinish(self) -> None:
        self.report.test = None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.excinfo:
            self.report.excuse(call.excinfo.value)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        findings, problems = getattr(node, "workeroutput", {}).get(_KEY, ([], []))
        self._from_workers += findings
        self.report.problems += problems

    def send(self, session: pytest.Session, output: dict[str, object]) -> None:
        """From a worker. Each finding goes with the place of its test among those collected."""
        places: dict[str | None, int] = {item.nodeid: n for n, item in enumerate(session.items)}
        findings = [(places.get(each.test, -1), each.to_json()) for each in self.report.findings()]
        output[_KEY] = (findings, self.report.problems)

    def close(self, loops: int) -> list[str]:
        for _, fields in sorted(self._from_workers, key=lambda pair: pair[0]):
            ledger.merge(LoopFinding.from_json(fields))
        return self.report.close(loops)
