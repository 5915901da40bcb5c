"""Makes the safe fixes in one module, through the same plan and tree as every other rewrite."""

from scopeguard._compiler import limits
from scopeguard._compiler.backend.plan import LayoutError, Plan
from scopeguard._compiler.checks.ignores import reported
from scopeguard._compiler.checks.leaks import leaks_and_repairs
from scopeguard._compiler.passes.leak_fixes import fix_leaks
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import Settings


def fix_once(module: Module, settings: Settings, only: Diagnostic | None) -> Source | None:
    """The source after one round of fixes, or None where there is none to make.

    Raises `SourceError` if the module's layout cannot be kept.
    """
    repairs = {(each.location, each.code): (each, r) for each, r in leaks_and_repairs(module) if r}
    found = reported([each for each, _ in repairs.values()], module.source, settings, complete=True)
    wanted = sorted({(each.location, each.code) for each in found} & repairs.keys())
    wanted = [key for key in wanted if only is None or key == (only.location, only.code)]
    if not wanted:
        return None
    # Importing libcst takes longer than most modules take to check.
    from scopeguard._compiler.backend.transform import transform

    plan, source = Plan(module, settings), module.source
    with limits.room_to_recurse(module.index.depth):
        # From the bottom up, so that what was acquired last is the innermost.
        fix_leaks(plan, [repairs[key][1] for key in reversed(wanted)])
        try:
            return Source(transform(plan).generated.text, source.path, source.encoding)
        except LayoutError as error:
            raise SourceError(source.path, f"cannot fix: {error}") from error
