"""The leak checker: a resource has to be ended at least once, on every path.

`ownership` says which calls acquire something. `paths` follows each such obligation through the
graph by itself, and the same walk over a parameter or a field summarises a function. `verdicts`
reads the outcome, and `repairs` plans a fix where one is safe.
"""

from scopeguard._compiler import limits
from scopeguard._compiler.checks.leaks.repairs import Repair, repair_for
from scopeguard._compiler.checks.leaks.verdicts import find_leaks
from scopeguard._compiler.checks.leaks.wording import diagnostic
from scopeguard._compiler.reports import Diagnostic, Fix
from scopeguard._compiler.semantic.module import Module


def leak_diagnostics(module: Module) -> list[Diagnostic]:
    return [found for found, _ in leaks_and_repairs(module)]


def leaks_and_repairs(module: Module) -> list[tuple[Diagnostic, Repair | None]]:
    if limits.why_too_deep(module):
        return []
    with limits.room_to_recurse(module.index.depth):
        pairs = [(leak, repair_for(leak)) for leak in find_leaks(module)]
        return [(diagnostic(leak, Fix(r.form.value) if r else None), r) for leak, r in pairs]
