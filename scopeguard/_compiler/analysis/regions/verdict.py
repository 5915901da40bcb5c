"""Whether a region will rewind when it ends normally.

The verdict is for people. At run time the arena counts survivors, whatever is said here.
"""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scopeguard._compiler.analysis.regions.release import Locals
from scopeguard._compiler.analysis.regions.sites import covered_decorators, is_resumable
from scopeguard._compiler.analysis.regions.values import SEVERAL, ArrayFlow, Holds
from scopeguard._compiler.semantic.bindings import Scope
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.syntax.expressions import SUSPENSIONS, arguments_of, has_slice, own_nodes

REWINDS = "proven to rewind"
MAY_RETIRE = "may retire"
AT_RUN_TIME = "decided at run time"

_OUTSIDE = Holds.OLD | Holds.UNKNOWN


class Verdict(NamedTuple):
    outcome: str
    reason: str  # continues "line N", where there is a cause
    cause: ast.AST | None = None


def judge_function(
    module: Module, function: Function, marker: ast.expr, values: ArrayFlow, held: Locals
) -> Verdict:
    findings = [*_escapes(module.scopes[function], function.body, values)]
    for name, keeper in held.kept.items():
        findings += _if_array(
            values.in_variable(name), f"prevents the release of `{name}`, holding", keeper
        )
    for decorator in covered_decorators(module, function, marker):
        findings.append(Verdict(AT_RUN_TIME, "adds code that may keep an array", decorator))
    if is_resumable(function):
        findings += _held_across_suspensions(module, function, values)
    return _weigh(findings)


def judge_block(module: Module, block: ast.With, values: ArrayFlow) -> Verdict:
    scope = module.scope_of(block)
    findings = [*_escapes(scope, block.body, values)]
    if len(block.items) > 1:
        findings.append(
            Verdict(AT_RUN_TIME, "enters another context manager", block.items[0].context_expr)
        )
    for node in own_nodes(block.body):
        for name, holds in _names_filled(values, node):
            if module.scope_of(name).owner(name.id) is scope:
                left = holds & values.on_leaving(block, name.id)
                findings += _if_array(left, f"leaves `{name.id}` holding", name)
    return _weigh(findings)


def _weigh(findings: Iterable[Verdict]) -> Verdict:
    def rank(finding: Verdict) -> tuple[bool, int]:
        return finding.outcome != MAY_RETIRE, getattr(finding.cause, "lineno", 0)

    proof = Verdict(REWINDS, "on ordinary arrays and numbers, nothing allocated inside outlives it")
    return min(findings, key=rank, default=proof)


def _if_array(holds: Holds, action: str, cause: ast.AST) -> Iterator[Verdict]:
    if Holds.NEW in holds:
        yield Verdict(MAY_RETIRE, f"{action} what may be a new array", cause)
    elif Holds.UNKNOWN in holds:
        yield Verdict(AT_RUN_TIME, f"{action} a value of unknown origin", cause)


def _escapes(scope: Scope, body: list[ast.stmt], values: ArrayFlow) -> Iterator[Verdict]:
    for node in own_nodes(body):
        for target, holds in values.stores(node):
            if _outlives(scope, target, values) and not _is_copied_into(target, holds):
                yield from _if_array(values.opened(holds), "stores", target)
        if isinstance(node, ast.AugAssign) and _may_extend_outside_list(node, values):
            yield from _if_array(values.inside(node.value), "stores", node)
        if isinstance(node, ast.Return | ast.Yield) and node.value:
            action = "returns" if isinstance(node, ast.Return) else "yields"
            yield from _if_array(values.inside(node.value), action, node)
        elif isinstance(node, ast.Call):
            yield from _kept_by_call(node, values)
        elif _runs_other_code(node):
            yield Verdict(AT_RUN_TIME, "runs code that may keep an array", node)


def _outlives(scope: Scope, target: ast.expr, values: ArrayFlow) -> bool:
    if isinstance(target, ast.Name):
        return target.id in scope.globals or target.id in scope.nonlocals
    holder = target.value if isinstance(target, ast.Attribute | ast.Subscript) else target
    return bool(values.of(holder) & _OUTSIDE)


def _is_copied_into(target: ast.expr, holds: Holds) -> bool:
    """An array copies what a slice is given. Given a list, the target may be a list itself."""
    return isinstance(target, ast.Subscript) and has_slice(target.slice) and not holds & SEVERAL


def _may_extend_outside_list(statement: ast.AugAssign, values: ArrayFlow) -> bool:
    return bool(values.of(statement.target) & _OUTSIDE and values.of(statement.value) & SEVERAL)


def _kept_by_call(call: ast.Call, values: ArrayFlow) -> Iterator[Verdict]:
    holder = values.holder_added_to(call)
    if holder and values.of(holder) & _OUTSIDE:
        for argument in arguments_of(call):
            yield from _if_array(values.inside(argument), "stores", call)
    if values.known_result(call) is None:
        yield Verdict(AT_RUN_TIME, "calls code that may keep an array", call)


def _runs_other_code(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return not all(isinstance(item.context_expr, ast.Call) for item in node.items)
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return bool(node.decorator_list)
    if isinstance(node, ast.Yield):
        return False
    return isinstance(node, (ast.Import, ast.ImportFrom, ast.ClassDef, *SUSPENSIONS))


def _held_across_suspensions(
    module: Module, function: Function, values: ArrayFlow
) -> Iterator[Verdict]:
    for node in own_nodes(function.body):
        if isinstance(node, SUSPENSIONS):
            for name in module.scopes[function].bindings:
                yield from _if_array(
                    values.in_variable(name), f"suspends with `{name}` holding", node
                )
            yield Verdict(AT_RUN_TIME, "suspends, perhaps with a temporary alive", node)
            return


def _names_filled(values: ArrayFlow, node: ast.AST) -> Iterator[tuple[ast.Name, Holds]]:
    """The variables that a node binds or adds to, with what it puts there."""
    for target, holds in values.stores(node):
        if isinstance(target, ast.Name):
            yield target, values.opened(holds)
        elif isinstance(target, ast.Subscript) and Holds.CONTAINER in values.of(target.value):
            yield from _mentioned(target.value, values.opened(holds))
    if isinstance(node, ast.Call) and (holder := values.holder_added_to(node)):
        for argument in arguments_of(node):
            yield from _mentioned(holder, values.inside(argument))


def _mentioned(holder: ast.expr, holds: Holds) -> Iterator[tuple[ast.Name, Holds]]:
    return ((node, holds) for node in ast.walk(holder) if isinstance(node, ast.Name))
