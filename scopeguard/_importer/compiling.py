"""The importer's one door to the compiler, opened on a cache miss."""

import ast
import os
import threading
from collections import Counter
from collections.abc import Callable

from scopeguard._compiler.collector import collector_held_back
from scopeguard._compiler.excerpt import excerpt
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source
from scopeguard._importer.compiled import Compiled, Finding
from scopeguard._settings import Settings, Treatment
from scopeguard._terminal import printable

# The compiler borrows the recursion limit, the collector and the warning filters, and some releases
# of CPython cannot build two syntax trees at once.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def compile_module(
    data: bytes,
    path: str,
    settings: Settings,
    treatment: Treatment,
    finish: Callable[[ast.Module, bytes, str], None] | None,
) -> Compiled:
    """`finish` may change the generated tree before Python compiles it."""
    source = Source.from_bytes(data, path)
    with _lock, collector_held_back():
        translation = Session(settings).translate(
            source, watch=treatment.watch, region=treatment.region, tree_only=True
        )
        code = translation.code(finish=(lambda tree: finish(tree, data, path)) if finish else None)
    sites = Counter[str](decision.kind for decision in translation.decisions if decision.lowered)
    del sites["change"]  # these only serve the loops
    warnings = [each for each in translation.diagnostics if each.severity == "warning"]
    findings = [_finding(each, source) for each in (*translation.errors, *warnings)]
    return Compiled(code, dict(sites), findings, translation.declined)


def _finding(diagnostic: Diagnostic, source: Source) -> Finding:
    line, column, end_line, end_column = diagnostic.location
    return Finding(
        message=printable(f"{diagnostic.code} {diagnostic.message}"),
        excerpt=excerpt(diagnostic, source.text),
        place=(line, column + 1, source.lines[line - 1] + "\n", end_line, end_column + 1),
        is_error=diagnostic.severity == "error",
        is_borrow=diagnostic.is_borrow,
    )
