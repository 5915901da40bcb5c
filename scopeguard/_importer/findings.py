"""Raises or warns for what the compiler found, alike on a cache hit and on a miss."""

import warnings

from scopeguard._errors import ScopeError
from scopeguard._importer.compiled import Compiled, Finding
from scopeguard._importer.origins import is_installed


def report(compiled: Compiled, name: str, path: str) -> None:
    if compiled.declined:
        message = f"scopeguard left this module as written: {compiled.declined}"
        warnings.warn_explicit(message, RuntimeWarning, path, 1, module=name)
    findings = compiled.findings
    if findings and is_installed(name, path):
        # Not even a warning, which `-W error` would turn into a failed import.
        findings = [finding for finding in findings if finding.is_error and not finding.is_borrow]
    if errors := [finding for finding in findings if finding.is_error]:
        raise _scope_error(errors, path)
    for finding in findings:
        warnings.warn_explicit(finding.message, SyntaxWarning, path, finding.place[0], module=name)


def _scope_error(errors: list[Finding], path: str) -> ScopeError:
    first, *others = errors
    error = ScopeError(first.message, (path, *first.place))
    error.add_note(first.excerpt)
    for other in others:
        line, column, *_ = other.place
        error.add_note(f"{path}:{line}:{column}: {other.message}\n{other.excerpt}")
    return error
