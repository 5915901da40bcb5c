"""The closing report, drawn as `scopeguard check` draws its findings."""

import contextlib
import linecache
import os

from scopeguard._compiler.excerpt import excerpt
from scopeguard._compiler.reports import Diagnostic, Label, Location
from scopeguard._runtime.watching.ledger import LoopFinding
from scopeguard._terminal import counted, printable

_Line = tuple[str, int]


def rendered(findings: list[LoopFinding], *, swallowed: bool) -> list[str]:
    lines = [line for each in findings for line in (*_finding(each, swallowed), "")]
    if swallowed:
        errors = counted(sum(finding.count for finding in findings), "LockError")
        return [*lines, f"scopeguard: {errors} swallowed, in {counted(len(findings), 'place')}"]
    return [*lines, f"scopeguard: {counted(len(findings), 'finding')}"]


def _finding(finding: LoopFinding, swallowed: bool) -> list[str]:
    loop, change = finding.loop, finding.change
    opening = "swallowed LockError: " if swallowed else ""
    headline = (
        f"{_place(loop)}: {opening}{finding.container} changed during iteration, "
        f"which makes this loop {finding.harm} ({counted(finding.count, 'time')})"
    )
    how = "changed during this call" if finding.is_indirect else "changed here"
    lines = [printable(headline)]
    if change is None:
        lines += [*_excerpt(loop), "   note: the change was made indirectly, or in unwatched code"]
    elif change[0] == loop[0]:
        lines += _excerpt(loop, Label(_location(change), how))
    else:
        lines += [*_excerpt(loop), printable(f"   {_place(change)}: {how}"), *_excerpt(change)]
    if finding.test:
        lines.append(f"   first hit in: {printable(finding.test)}")
    return [*lines, f"   help: {finding.advice[0].lower()}{finding.advice[1:]}"]


def _place(line: _Line) -> str:
    path = line[0]
    with contextlib.suppress(OSError):  # the program may have deleted its working directory
        path = path.removeprefix(os.path.join(os.getcwd(), ""))
    return f"{path}:{line[1]}:{_location(line).column + 1}"


def _location(line: _Line) -> Location:
    """The whole line, less its indentation."""
    text = linecache.getline(*line).rstrip()
    return Location(line[1], len(text) - len(text.lstrip()), line[1], len(text))


def _excerpt(line: _Line, *labels: Label) -> list[str]:
    """Empty where the source cannot be read."""
    marks = Diagnostic("", "warning", _location(line), "", "", labels)
    source = "".join(linecache.getlines(line[0]))
    return excerpt(marks, source).split("\n") if linecache.getline(*line) else []
