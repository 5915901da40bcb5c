"""Prints findings as text, JSON, GitHub annotations or SARIF, or counts them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from scopeguard._cli.checking.findings import FileFinding
from scopeguard._cli.checking.sarif import sarif_log
from scopeguard._cli.console import complain
from scopeguard._compiler import catalogue
from scopeguard._compiler.reports import Location
from scopeguard._terminal import printable


def _print_text(findings: Sequence[FileFinding]) -> None:
    for finding in findings:
        if finding.is_failure:
            complain(finding.headline())
        else:
            print(finding.headline(), finding.excerpt(), sep="\n", end="\n\n")


def _print_json(findings: Sequence[FileFinding]) -> None:
    print(json.dumps([_record(finding) for finding in findings], indent=2))


def _record(finding: FileFinding) -> dict[str, object]:
    diagnostic = finding.diagnostic
    return {
        "path": finding.path,
        **_position(finding, diagnostic.location),
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        "help": diagnostic.help,
        "labels": [
            {**_position(finding, label.location), "message": label.text}
            for label in diagnostic.labels
        ],
        **({"fix": diagnostic.fix.title} if diagnostic.fix else {}),
    }


def _position(finding: FileFinding, location: Location) -> dict[str, int]:
    cell, where = finding.place(location)
    return {
        **({"cell": cell} if cell else {}),
        "line": where.line,
        "column": where.column + 1,
        "end_line": where.end_line,
        "end_column": where.end_column + 1,
    }


def _print_github(findings: Sequence[FileFinding]) -> None:
    for finding in findings:
        each = finding.diagnostic
        properties = ",".join(f"{key}={value}" for key, value in _annotation(finding))
        lines = [f"{each.code} {each.message}"]
        if finding.place(each.location)[0]:
            lines[0] = f"{finding.line_in_words(each.location)}: {lines[0]}"
        lines += (f"{finding.line_in_words(where)}: {text}" for where, text in each.labels)
        if each.help:
            lines.append(f"help: {each.help}")
        if each.fix:
            lines.append(f"fix: {each.fix.title} (scopeguard check --fix)")
        print(f"::{each.severity} {properties}::{'%0A'.join(map(_escaped, lines))}")


def _annotation(finding: FileFinding) -> Iterator[tuple[str, object]]:
    cell, where = finding.place(finding.diagnostic.location)
    yield "file", _escaped(finding.path).replace(":", "%3A").replace(",", "%2C")
    if not cell:  # GitHub would take a cell's line for one of the notebook's JSON
        yield "line", where.line
        yield "endLine", where.end_line
        if where.line == where.end_line:  # it takes columns only within one line
            yield "col", where.column + 1
            yield "endColumn", where.end_column + 1
    yield "title", f"scopeguard {finding.diagnostic.code}"


def _escaped(text: str) -> str:
    """As a workflow command needs it, so that a file's name cannot start another."""
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _print_sarif(findings: Sequence[FileFinding]) -> None:
    print(json.dumps(sarif_log(findings), indent=2))


PRINTERS = {
    "text": _print_text,
    "json": _print_json,
    "github": _print_github,
    "sarif": _print_sarif,
}


def print_statistics(findings: Sequence[FileFinding], form: str) -> None:
    """A row for each code, the commonest first. A file that could not be checked is still named."""
    _print_text([finding for finding in findings if finding.is_failure])
    counts = Counter(sorted(finding.diagnostic.code for finding in findings)).most_common()
    fixable = Counter(finding.diagnostic.code for finding in findings if finding.diagnostic.fix)
    titles = {code: entry.title for code, entry in catalogue.entries().items()}
    if form == "json":
        rows = [
            {"code": code, "title": titles[code], "count": count, "fixable": fixable[code]}
            for code, count in counts
        ]
        print(json.dumps(rows, indent=2))
        return
    for code, count in counts:
        fixes = f" ({fixable[code]} with a fix)" if fixable[code] else ""
        print(f"{count:{len(str(counts[0][1]))}}  {code}  {titles[code]}{fixes}")
