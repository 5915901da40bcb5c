"""Puts a region's entry and rewind inline, and gives each region its verdict.

Runs after the lowerings that add cleanup, so a region ends after all the cleanup inside it. What
the output does never depends on the verdict. It consumes its marker, so it is idempotent.
"""

import ast
import re
from functools import cache, partial

from scopeguard._compiler.analysis.regions import sites
from scopeguard._compiler.analysis.regions.release import Locals, sort_locals
from scopeguard._compiler.analysis.regions.sites import Site
from scopeguard._compiler.analysis.regions.values import Values
from scopeguard._compiler.analysis.regions.verdict import Verdict, judge_block, judge_function
from scopeguard._compiler.backend.pieces import Break, Code, Copy, Edit, Piece
from scopeguard._compiler.backend.plan import AS_WRITTEN, Plan
from scopeguard._compiler.semantic.bindings import Scope
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.syntax.source import Span
from scopeguard._compiler.syntax.statements import suites

_INLINE = """
    {region} = {rt}.enter_region()
    try:
        {body}
    finally:
        {region}.leave()
"""

# The release comes after the body's own `finally` blocks, and after the result is computed. An
# exception skips it, so that a debugger finds the locals as they were.
_INLINE_WITH_RELEASE = """
    {region} = {rt}.enter_region()
    try:
        {body}
    except BaseException:
        {region}.leave()
        raise
    finally:
        if {region}.should_release():
            {release}
        {region}.leave()
"""

_COMMENT = re.compile(r"#[^\r\n]*")
_NAMES_TO_A_LINE = 5
_UNCERTAIN = "the name is not always scopeguard's `region`"


def lower_regions(plan: Plan) -> None:
    values_in = cache(partial(_values_in, plan.module))
    for site in sites.find_sites(plan.module):
        if site.statement is None:
            plan.decline("region", site.marker, "it is neither a decorator nor a `with` item")
        elif isinstance(site.statement, ast.With):
            _lower_block(plan, site, site.statement, values_in(plan.module.scope_of(site.marker)))
        else:
            _lower_function(
                plan, site, site.statement, values_in(plan.module.scopes[site.statement])
            )


def _values_in(module: Module, scope: Scope) -> Values:
    return Values(module, scope, suites(scope.node)[0])


def _lower_function(plan: Plan, site: Site, function: Function, values: Values) -> None:
    module = plan.module
    held = sort_locals(module, function, values)
    verdict = judge_function(module, function, site.marker, values, held)
    obstacle = (
        (None if site.is_certain else _UNCERTAIN)
        or sites.why_wrapper_stays(module, function, site.marker)
        or plan.claim(function, blocks=3)  # the hook adds one: see hiding.py
    )
    if obstacle:
        _keep(plan, site, obstacle, verdict)
        return
    body = sites.working_body(function)
    template = _INLINE_WITH_RELEASE if held.released else _INLINE
    if module.scopes[function].lookup("BaseException"):
        template = template.replace("except BaseException:", "except:  # noqa: E722")
    region, release = plan.fresh("region", function), _release(plan, held, site.marker)
    block = _with_comments_above(plan, body)
    code = plan.code(template, site.marker, region=region, body=block, release=release)
    plan.edits.append(Edit(block.span, code, tuple(body)))
    _remove_decorator(plan, function, site.marker)
    _report(plan, site, "inline region", verdict)


def _with_comments_above(plan: Plan, body: list[ast.stmt]) -> Copy:
    """They describe the first statement, so they go into the `try` with it."""
    source, block = plan.module.source, plan.layout.block(body)
    if not plan.layout.starts_line(body[0]):
        return block
    line = plan.layout.first_comment_above(source.line_at(block.span.start))
    start = source.line_starts[line - 1] + len(source.indentation(line))
    is_aligned = source.indentation(line) == block.indentation
    start = start if is_aligned else plan.layout.start(body[0])
    return block._replace(span=Span(start, block.span.end))


def _release(plan: Plan, held: Locals, at: ast.expr) -> Code:
    lines = [
        plan.code("{names} = {rt}.RELEASED", at, names=" = ".join(names))
        for names in _in_rows(held.released)
    ]
    # Otherwise a linter would report the assignment above as unused.
    lines += [plan.code("del {names}", at, names=", ".join(n)) for n in _in_rows(held.never_read)]
    return plan.join("\n", lines, at)


def _in_rows(names: list[str]) -> list[list[str]]:
    starts = range(0, len(names), _NAMES_TO_A_LINE)
    return [names[start : start + _NAMES_TO_A_LINE] for start in starts]


def _remove_decorator(plan: Plan, function: Function, decorator: ast.expr) -> None:
    """Takes out everything up to the next decorator or the `def`, except comments."""
    source, layout = plan.module.source, plan.layout
    below = function.decorator_list[function.decorator_list.index(decorator) + 1 :]
    end = layout.decorator_start(below[0]) if below else source.span(function).start
    span = Span(layout.decorator_start(decorator), end)
    parts: list[Piece] = []
    for comment in _COMMENT.finditer(source.text, *span):
        parts += [Copy(Span(*comment.span())), Break(0)]
    plan.replace_span(span, Code(tuple(parts), span))


def _lower_block(plan: Plan, site: Site, block: ast.With, values: Values) -> None:
    verdict = judge_block(plan.module, block, values)
    if not site.is_certain:
        _keep(plan, site, _UNCERTAIN, verdict)
    elif sites.first_yield(block.body):
        plan.decline("region", site.marker, "a `yield` would leave the region open in the caller")
    elif _can_be_try(plan, block):
        region = plan.fresh("region", block)
        plan.replace(block, plan.code(_INLINE, block, region=region, body=block.body))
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


def _report(plan: Plan, site: Site, form: str, verdict: Verdict) -> None:
    reason = _explained(plan.module, verdict)
    plan.decide("region", site.marker, f"{form}, {verdict.outcome}", reason, cause=verdict.cause)


def _keep(plan: Plan, site: Site, obstacle: str, verdict: Verdict) -> None:
    reason = f"{obstacle}; {verdict.outcome}: {_explained(plan.module, verdict)}"
    plan.decide("region", site.marker, AS_WRITTEN, reason, lowered=False, cause=verdict.cause)
