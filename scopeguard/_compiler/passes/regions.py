"""Puts a region's entry and rewind inline, and gives each region its verdict.

Runs after the passes that make temporaries, so that it can release those that hold values. A region
ends after all the cleanup inside it, and what the output does never depends on the verdict.
"""

import ast
from collections.abc import Sequence
from functools import cache, partial

from scopeguard._compiler.analysis.regions import sites
from scopeguard._compiler.analysis.regions.release import sort_locals
from scopeguard._compiler.analysis.regions.sites import RegionSite
from scopeguard._compiler.analysis.regions.values import ArrayFlow
from scopeguard._compiler.analysis.regions.verdict import Verdict, judge_block, judge_function
from scopeguard._compiler.backend.code import Code, Hole
from scopeguard._compiler.backend.plan import AS_WRITTEN, Plan
from scopeguard._compiler.backend.source_map import Cleanup
from scopeguard._compiler.semantic.module import Function, Module

_INLINE = """
    {region} = {rt}.{enter}
    try:
        {body}
    finally:
        {region}.leave()
"""

# The release comes after the body's own `finally` blocks, and after the result is computed. It is
# skipped while a traceback holds the frame, so that a debugger finds the locals as they were.
_INLINE_WITH_RELEASE = """
    {region} = {rt}.{enter}
    try:
        {body}
    finally:
        if {region}.should_release():
            {release}
        {region}.leave()
"""

REGION_BLOCKS = 2  # the hook adds one: see hiding.py
_ENTER = "enter_region()"
_NAMES_TO_A_LINE = 5
_UNCERTAIN = "the name is not always scopeguard's `region`"


def lower_regions(plan: Plan) -> None:
    values_in = cache(partial(ArrayFlow, plan.module))
    for site in sites.find_sites(plan.module):
        if site.statement is None:
            plan.decline("region", site.marker, "it is neither a decorator nor a `with` item")
        elif isinstance(site.statement, ast.With):
            _lower_block(plan, site, site.statement, values_in(plan.module.scope_of(site.marker)))
        else:
            _lower_function(
                plan, site, site.statement, values_in(plan.module.scopes[site.statement])
            )


def _lower_function(plan: Plan, site: RegionSite, function: Function, values: ArrayFlow) -> None:
    module = plan.module
    held = sort_locals(module, function, values)
    verdict = judge_function(module, function, site.marker, values, held)
    obstacle = (
        (None if site.is_certain else _UNCERTAIN)
        or sites.why_wrapper_stays(module, function, site.marker)
        or plan.claim(function, blocks=REGION_BLOCKS)
    )
    if obstacle:
        _keep(plan, site, obstacle, verdict)
        return
    released = [*held.released, *plan.names.value_holders[function]]
    release = _release(plan, released, held.never_read, site.marker)
    enclose_in_region(plan, function, site.marker, release)
    plan.remove(function, site.marker)
    _report(plan, site, "inline region", verdict)


def enclose_in_region(
    plan: Plan,
    function: Function,
    at: ast.AST,
    release: Sequence[Code] = (),
    enter: str = _ENTER,
) -> None:
    """`enter` is the call of the runtime that opens it. Claim `REGION_BLOCKS` first."""
    template = _INLINE_WITH_RELEASE if release else _INLINE
    body, region = sites.working_body(function), plan.fresh("region", function)
    holes: dict[str, Hole] = {"region": region, "enter": enter, "body": body, "release": release}
    plan.enclose(body, plan.code(template, at, cleanup=Cleanup.REGION, **holes))


def _release(plan: Plan, released: list[str], never_read: list[str], at: ast.expr) -> list[Code]:
    lines = [f"{' = '.join(names)} = {{rt}}.RELEASED" for names in _in_rows(released)]
    # Otherwise a linter would report the assignment above as unused.
    lines += [f"del {', '.join(names)}" for names in _in_rows(never_read)]
    return [plan.code(line, at) for line in lines]


def _in_rows(names: list[str]) -> list[list[str]]:
    starts = range(0, len(names), _NAMES_TO_A_LINE)
    return [names[start : start + _NAMES_TO_A_LINE] for start in starts]


def _lower_block(plan: Plan, site: RegionSite, block: ast.With, values: ArrayFlow) -> None:
    verdict = judge_block(plan.module, block, values)
    if not site.is_certain:
        _keep(plan, site, _UNCERTAIN, verdict)
    elif site.has_options:
        _keep(plan, site, "the marker applies its options", verdict)
    elif sites.first_yield(block.body):
        plan.decline("region", site.marker, "a `yield` would leave the region open in the caller")
    elif _can_be_try(plan, block):
        region = plan.fresh("region", block)
        plan.consume(site.marker)
        plan.replace(block, plan.code(_INLINE, block, region=region, enter=_ENTER, body=block.body))
        _report(plan, site, "inline region", verdict)
    else:
        plan.replace_expression(site.marker, plan.code("{rt}.Region()", site.marker))
        _report(plan, site, "native `with`", verdict)


def _can_be_try(plan: Plan, block: ast.With) -> bool:
    """Outside a function, the temporary would be a global or a class member for good."""
    stands_alone = len(block.items) == 1 and block.items[0].optional_vars is None
    in_function = plan.module.function_of(block) is not None
    return stands_alone and in_function and plan.claim(block, blocks=0) is None


def _explained(module: Module, verdict: Verdict) -> str:
    if verdict.cause is None:
        return verdict.reason
    return f"line {module.location(verdict.cause).line} {verdict.reason}"


def _report(plan: Plan, site: RegionSite, form: str, verdict: Verdict) -> None:
    reason = _explained(plan.module, verdict)
    plan.decide("region", site.marker, f"{form}, {verdict.outcome}", reason, cause=verdict.cause)


def _keep(plan: Plan, site: RegionSite, obstacle: str, verdict: Verdict) -> None:
    reason = f"{obstacle}; {verdict.outcome}: {_explained(plan.module, verdict)}"
    plan.decide("region", site.marker, AS_WRITTEN, reason, lowered=False, cause=verdict.cause)
