"""Gathers the findings of one run, from this process and its children."""

import atexit
import os
import sys

from scopeguard._reporting.spool import SpoolReader, SpoolWriter
from scopeguard._runtime.watching.ledger import LoopFinding, ledger
from scopeguard._settings import Settings
from scopeguard._terminal import counted, printable, say

_running: "list[LoopReport]" = []  # several where pytest runs inside another run


class LoopReport:
    """In report mode, every harmed loop. In the raising mode, those whose error was swallowed."""

    def __init__(self, settings: Settings, *, logs: bool = True) -> None:
        self.settings = settings
        self.test: str | None = None  # the one that is running
        self.problems: list[str] = []  # why the report is not whole
        self._logs = logs and settings.report
        self._json = settings.report_json and os.path.abspath(
            os.path.join(settings.root or "", settings.report_json)
        )
        self._folder: str | None = None  # of the spool, once there is a child
        self._reader: SpoolReader | None = None  # in the first process
        self._writer: SpoolWriter | None = None  # in a child
        self._is_child = False

    def start(self) -> None:
        if not _running:
            ledger.clear()
            ledger.listeners.append(_on_new)
            ledger.repeat_listeners.append(_on_repeat)
        _running.append(self)
        ledger.raises = not self.settings.report

    def stop(self) -> None:
        if self in _running:
            _running.remove(self)
            if not _running:
                ledger.listeners.remove(_on_new)
                ledger.repeat_listeners.remove(_on_repeat)
        ledger.raises = not (_running and _running[-1].settings.report)
        if self._reader:
            self._reader.remove()
            self._reader = None

    def excuse(self, error: BaseException) -> None:
        """This exception was seen, so the LockErrors that led to it were not swallowed."""
        self._gather()  # a pool sends a child's exception to its parent
        ledger.excuse(error)

    def findings(self) -> list[LoopFinding]:
        self._gather()
        return sorted(ledger.findings(), key=lambda each: (each.loop, each.change or ("", 0)))

    @property
    def fails_the_run(self) -> bool:
        return self.settings.report_fail and bool(self.findings())

    def close(self, loops: int | None = None) -> list[str]:
        """Write any JSON, and return the lines of the closing report. `loops` were watched."""
        findings = self.findings()
        if self._json:
            self._write_json(self._json, findings)
        lines = []
        if findings:
            from scopeguard._reporting.text import rendered

            lines = rendered(findings, swallowed=not self.settings.report)
        elif self.settings.report and loops is not None:
            is_idle = not (loops or self.settings.guard)
            hint = "; name a package to guard" if is_idle else ""
            lines = [f"scopeguard: no findings in {counted(loops, 'watched loop')}{hint}"]
        return [*lines, *(f"scopeguard: {printable(problem)}" for problem in self.problems)]

    def close_at_exit(self) -> None:
        """For a program that turned the hook on itself, which hears only of findings."""

        def close() -> None:
            if not self._is_child:
                say(self.close())
                self.stop()

        atexit.register(close)

    def _write_json(self, path: str, findings: list[LoopFinding]) -> None:
        import json

        is_swallowed = not self.settings.report
        records = [{**finding.to_json(), "swallowed": is_swallowed} for finding in findings]
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="ascii") as file:
                print(json.dumps(records, indent=2), file=file)
        except OSError as error:
            self.problems.append(f"{path}: cannot write: {error.strerror}")

    def _gather(self) -> None:
        try:
            for finding in self._reader.news() if self._reader else ():
                ledger.merge(finding)
        except OSError as error:
            self._reader = None
            self.problems.append(f"the findings of child processes are lost: {error}")

    def _expect_child(self) -> None:
        if self._folder is None and not self.problems:
            try:
                self._reader = SpoolReader()
                self._folder = self._reader.folder
            except OSError as error:
                self.problems.append(f"the findings of child processes are lost: {error}")

    def _become_child(self) -> None:
        self._is_child, self._reader = True, None
        self._writer = SpoolWriter(self._folder) if self._folder else None

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickling it in a spawned child makes that child report here."""
        self._expect_child()
        return _join, (self.settings, self._logs, self._folder, self.test)


def _join(settings: Settings, logs: bool, folder: str | None, test: str | None) -> LoopReport:
    report = LoopReport(settings, logs=logs)
    report._folder, report.test = folder, test
    report._become_child()
    report.start()
    return report


def _on_new(finding: LoopFinding) -> None:
    report = _running[-1]
    finding.test = report.test
    try:
        _on_repeat(finding)
    finally:
        if report._logs:
            _log(finding)


def _on_repeat(finding: LoopFinding) -> None:
    if writer := _running[-1]._writer:
        writer.write(finding)


def _log(finding: LoopFinding) -> None:
    message = f"scopeguard: {printable(finding.message)}"
    # Importing it here would change `sys.modules`, which may be what the loop is reading.
    if logging := sys.modules.get("logging"):
        logging.getLogger("scopeguard").warning("%s", message, extra={"finding": finding.to_json()})
    else:
        say([message])  # as `logging` does where it has no handler


def _before_fork() -> None:
    if _running:
        _running[-1]._expect_child()


def _after_fork() -> None:
    for report in _running:
        report._become_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
