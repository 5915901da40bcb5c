"""Every diagnostic of one module, less those that are ignored."""

from collections.abc import Iterator

from scopeguard._compiler import limits
from scopeguard._compiler.checks.borrows import borrow_diagnostics
from scopeguard._compiler.checks.ignores import UNUSED_IGNORE, is_selected, reported
from scopeguard._compiler.checks.leaks import leak_diagnostics
from scopeguard._compiler.checks.leaks.doubts import DOUBTFUL
from scopeguard._compiler.checks.leaks.verdicts import Leaking
from scopeguard._compiler.checks.owners import owner_diagnostics
from scopeguard._compiler.checks.promises import promise_diagnostics
from scopeguard._compiler.checks.rebinding import rebinding_diagnostics
from scopeguard._compiler.checks.yields import yield_diagnostics
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.semantic.module import Module
from scopeguard._settings import Settings


def diagnose(module: Module, settings: Settings, everything: bool = False) -> list[Diagnostic]:
    """In source order. `check` asks for `everything`: plain code too, and what is only a guess."""
    found = borrow_diagnostics(module, everything)
    if everything and _needs_leaks(module, settings):
        found += leak_diagnostics(module)
    if "scopeguard" in module.imported_packages and not limits.why_too_deep(module):
        with limits.room_to_recurse(module.index.depth):
            found += _marker_diagnostics(module)
    found = reported(found, module.source, settings, complete=everything)
    return sorted(found, key=lambda each: (each.location, each.code))


def _needs_leaks(module: Module, settings: Settings) -> bool:
    """They cost as much as all the rest. Only they can show that a comment about one is unused."""
    codes = (*(each.value for each in Leaking), DOUBTFUL, UNUSED_IGNORE)
    return any(is_selected(each, module.source, settings) for each in codes)


def _marker_diagnostics(module: Module) -> Iterator[Diagnostic]:
    yield from rebinding_diagnostics(module)
    yield from yield_diagnostics(module)
    yield from owner_diagnostics(module)
    yield from promise_diagnostics(module)
