"""Findings as a SARIF 2.1.0 log, which code-scanning services read."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import scopeguard
from scopeguard._cli.checking.findings import FileFinding
from scopeguard._cli.checking.identity import Identity, identities
from scopeguard._compiler import catalogue
from scopeguard._compiler.reports import Location

Json = dict[str, object]

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_BASE = "%SRCROOT%"


def sarif_log(findings: Sequence[FileFinding]) -> Json:
    codes = sorted({finding.diagnostic.code for finding in findings})
    seen = Counter[Identity]()
    results = []
    for finding, identity in zip(findings, identities(findings, "."), strict=True):
        seen[identity := identity.canonical()] += 1
        digest = hashlib.sha256(json.dumps([identity, seen[identity]]).encode()).hexdigest()
        results.append(_result(finding, codes) | {"partialFingerprints": {"scopeguard/v1": digest}})
    driver = {"name": "scopeguard", "version": scopeguard.__version__}
    run = {
        "tool": {"driver": driver | {"rules": [_rule(code) for code in codes]}},
        "invocations": [{"executionSuccessful": not any(each.is_failure for each in findings)}],
        "originalUriBaseIds": {_BASE: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(code: str) -> Json:
    entry = catalogue.entries()[code]
    return {
        "id": code,
        "shortDescription": {"text": entry.title},
        "fullDescription": {"text": " ".join(entry.description.split())},
        "help": {"text": catalogue.explain(code)},
        "defaultConfiguration": {"level": entry.severity},
    }


def _result(finding: FileFinding, codes: list[str]) -> Json:
    diagnostic = finding.diagnostic
    text = diagnostic.message + (f"\nhelp: {diagnostic.help}" if diagnostic.help else "")
    if diagnostic.fix:
        text += f"\nfix: {diagnostic.fix.title} (scopeguard check --fix)"
    return {
        "ruleId": diagnostic.code,
        "ruleIndex": codes.index(diagnostic.code),
        "level": diagnostic.severity,
        "message": _message(finding, diagnostic.location, text),
        "locations": [_location(finding, diagnostic.location)],
        "relatedLocations": [
            {"id": number, "message": _message(finding, where, said), **_location(finding, where)}
            for number, (where, said) in enumerate(diagnostic.labels, 1)
        ],
    }


def _message(finding: FileFinding, where: Location, text: str) -> Json:
    if finding.place(where)[0]:
        text = f"{finding.line_in_words(where)}: {text}"
    return {"text": text}


def _location(finding: FileFinding, where: Location) -> Json:
    region = {"startLine": 1}  # SARIF has no cells, so the message names the place in a notebook
    if not finding.place(where)[0]:
        region = {
            "startLine": where.line,
            "startColumn": where.column + 1,
            "endLine": where.end_line,
            "endColumn": where.end_column + 1,
        }
    return {"physicalLocation": {"artifactLocation": _artifact(finding.path), "region": region}}


def _artifact(path: str) -> Json:
    file = Path(os.path.abspath(path))
    if not file.is_relative_to(Path.cwd()):
        return {"uri": file.as_uri()}
    return {"uri": quote(os.fsencode(file.relative_to(Path.cwd()).as_posix())), "uriBaseId": _BASE}
