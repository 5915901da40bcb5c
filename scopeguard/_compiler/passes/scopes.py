"""Replaces each `scoped(...)` item of a `with` by the cheapest code that behaves the same.

That is straight-line code, an inline `try`, or the item as it is where only a real `with` will do.
This file picks the form and gives the reason; `scopes_forms` writes it.
"""

import ast
from enum import Enum
from itertools import groupby
from typing import NamedTuple

from scopeguard._compiler.analysis import scopes
from scopeguard._compiler.analysis.noraise.proof import Obstacle, obstacle_in, quote
from scopeguard._compiler.analysis.scopes import (
    AffineClass,
    AffineGenerator,
    Evidence,
    File,
    ImportedFunction,
    ScopedCall,
    With,
)
from scopeguard._compiler.backend.code import Hole
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.passes.scopes_forms import ScopeWriter, SharedNames, plain_with


class ScopeForm(Enum):
    STRAIGHT_LINE = "straight-line"
    INLINE = "inline try/finally"
    REAL_WITH = "left as `with scoped(...)`"


class _FormChoice(NamedTuple):
    acquired: ScopedCall
    evidence: Evidence | None
    form: ScopeForm
    reason: str
    cause: ast.AST | None = None


def lower_scopes(plan: Plan) -> None:
    module = plan.module
    chosen: dict[With, dict[ast.withitem, _FormChoice]] = {}
    for call in module.nodes(ast.Call):
        if module.may_be(call.func, scopes.SCOPED) and (acquired := _acquisition(plan, call)):
            item = module.parent(call)
            statement = module.parent(item)
            assert isinstance(item, ast.withitem) and isinstance(statement, With)
            if choice := _choose(plan, statement, acquired):
                chosen.setdefault(statement, {})[item] = choice
    names = SharedNames(plan)
    for statement, choices in chosen.items():
        _lower_statement(plan, names, statement, choices)


def _acquisition(plan: Plan, call: ast.Call) -> ScopedCall | None:
    """The parts of the call. Where it cannot be lowered, declines it."""
    item = plan.module.parent(call)
    if plan.module.qualified(call.func) != scopes.SCOPED:
        reason = "another binding, or a later `import *`, may give the name another meaning"
        advice = "bind it once, by an import that follows any `import *`"
    elif not isinstance(item, ast.withitem):
        reason = "it is not an item of a `with` statement"
        advice = "write `with scoped(...)`"
    elif acquired := scopes.acquisition(call, item.optional_vars):
        return acquired
    else:
        reason = "its arguments are not plainly a value and then a terminal"
        advice = "write `scoped(value)` or `scoped(value, terminal)`"
    plan.decline("scope", call, reason, advice)
    return None


def _choose(plan: Plan, statement: With, acquired: ScopedCall) -> _FormChoice | None:
    """Where the item stays as it is, reports that."""
    evidence = None if acquired.terminal else _usable_evidence(plan, statement, acquired)
    call, value = acquired.call, quote(plan.module, acquired.value)
    if not acquired.terminal and not evidence:
        reason = f"{value} may be a lock, and only `with` is atomic against Ctrl-C"
        advice = "if it needs no `__enter__` and is not a lock, write `scoped(value, terminal)`"
        kept = ScopeForm.REAL_WITH.value
        plan.decide("scope", call, kept, reason, lowered=False, advice=advice, is_settled=True)
        return None
    if scopes.is_retyped(plan.module, acquired.target):
        reason = "another `with` binds the name to another type, which mypy allows only there"
        plan.decline("scope", call, reason, "give this one a name of its own")
        return None
    inline = _FormChoice(acquired, evidence, ScopeForm.INLINE, _why_inline(evidence, value))
    kept = f"{inline.reason}; not straight-line, because"
    if not scopes.has_noraise_terminal(plan.module, statement, acquired, evidence):
        return inline._replace(reason=f"{kept} the terminal is not known to be `@noraise`")
    if not plan.settings.straight_line:
        return inline._replace(reason=f"{kept} `straight-line` is off")
    if obstacle := _obstacle(plan, statement, evidence):
        return inline._replace(reason=f"{kept} {obstacle.reason}", cause=obstacle.node)
    reason = "the terminal is `@noraise`, and the body is proven not to raise"
    return inline._replace(form=ScopeForm.STRAIGHT_LINE, reason=reason)


def _usable_evidence(plan: Plan, statement: With, acquired: ScopedCall) -> Evidence | None:
    evidence = scopes.evidence(plan.module, acquired.value)
    if evidence is None and isinstance(statement, ast.With):
        return scopes.imported_function(plan.module, acquired.value)
    if isinstance(evidence, AffineClass):
        # The type test reads a name that is set right after the class.
        definition = evidence.definition
        if not scopes.can_see_class(plan.module, statement, evidence):
            return None
        if plan.names.why_no_temporaries(plan.module.scope_of(definition).node):
            return None
    return evidence


def _why_inline(evidence: Evidence | None, value: str) -> str:
    match evidence:
        case AffineClass(definition):
            return f"`{definition.name}` is an `@affine` class"
        case AffineGenerator(definition):
            return f"`{definition.name}` is an `@affine` generator"
        case ImportedFunction(name):
            return f"`{name}` is imported, and is driven directly if it is an `@affine` generator"
        case File():
            return f"{value} is a standard acquisition"
    return f"the terminal of {value} is explicit"


def _obstacle(plan: Plan, statement: With, evidence: Evidence | None) -> Obstacle | None:
    if len(statement.items) > 1:
        return Obstacle(statement.items[1].context_expr, "there is more than one acquisition")
    target = statement.items[0].optional_vars
    if target and not isinstance(target, ast.Name):
        return Obstacle(target, "binding the target may raise")
    methods = {}
    is_constructed = isinstance(evidence, AffineClass) and evidence.is_constructed
    if is_constructed and scopes.keeps_its_value(plan.module, statement, target):
        assert isinstance(evidence, AffineClass)
        methods = scopes.noraise_methods(plan.module, evidence.definition)
    return obstacle_in(plan.module, statement, methods)


def _lower_statement(
    plan: Plan, names: SharedNames, statement: With, choices: dict[ast.withitem, _FormChoice]
) -> None:
    jumps = bool(scopes.jumps_out(statement.body))
    # Beyond the one block of a `with` item. A handler is always one deeper than the body.
    blocks = jumps * len(choices)
    if reason := plan.claim(statement, blocks=max(blocks, 1)):
        for item in choices:
            plan.decline("scope", item.context_expr, reason, "move it into a function of its own")
        return
    sites = {}
    for item, choice in choices.items():
        call = choice.acquired.call
        plan.decide("scope", call, choice.form.value, choice.reason, cause=choice.cause)
        plan.consume(call.func)
        sites[item] = ScopeWriter(plan, names, statement, choice.acquired, choice.evidence)
    body: Hole = statement.body
    groups = [list(group) for _, group in groupby(statement.items, sites.get)]
    for items in reversed(groups):
        site = sites.get(items[0])
        if site is None:
            body = code = plain_with(plan, statement, items, body)
        elif choices[items[0]].form is ScopeForm.INLINE:
            body = code = site.inline(body, jumps=jumps)
        else:
            body = code = site.straight_line(body)
    plan.replace(statement, code)
