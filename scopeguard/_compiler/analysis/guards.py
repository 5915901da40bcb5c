"""Which `for` statements get a guard, on what, and whether it may run on the native iterator."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.analysis.shapes import CLASSES, Shape, shape_of
from scopeguard._compiler.analysis.variables import is_certainly
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import namespace_of
from scopeguard._compiler.syntax.expressions import DISPLAYS, SUSPENSIONS


class GuardedLoop(NamedTuple):
    statement: ast.For
    containers: dict[ast.expr, Shape]  # the operands of its header that are lock-counted
    # Code that runs during the loop and might resize a container around its methods. The native
    # iterator would not notice, and after `heappush` it would never end.
    unknown_code: ast.AST | None


def guarded_loops(module: Module) -> Iterator[GuardedLoop]:
    """The loops that show a lock-counted container and have no guard yet, outer ones first."""
    for statement in module.nodes(ast.For) if module.may_name(*CLASSES) else ():
        operands = list(_operands(module, statement.iter))
        if any(_is_guard(module, operand) for operand in operands):
            continue
        shown = (
            (operand, shape_of(namespace_of(module, operand), operand)) for operand in operands
        )
        containers = {operand: shape for operand, shape in shown if shape}
        if containers:
            others = [operand for operand in operands if operand not in containers]
            yield GuardedLoop(statement, containers, _unknown_code(module, statement, others))


def _operands(module: Module, iterable: ast.expr) -> Iterator[ast.expr]:
    """What a loop takes its iterators from, through `enumerate`, `zip` and `reversed`."""
    if isinstance(iterable, ast.Call):
        callee = module.qualified(iterable.func)
        if callee == "builtins.zip":
            for argument in iterable.args:
                yield from _operands(module, argument)
            return
        if callee == "builtins.enumerate":
            named = (keyword.value for keyword in iterable.keywords if keyword.arg == "iterable")
            for argument in (*iterable.args[:1], *named):
                yield from _operands(module, argument)
            return
        if callee == "builtins.reversed" and len(iterable.args) == 1:
            iterable = iterable.args[0]
    yield iterable


def _is_guard(module: Module, operand: ast.expr) -> bool:
    match operand:
        case ast.Call(func=ast.Attribute(value=ast.Name() as guard, attr="each" | "over")):
            return any(
                isinstance(binding.value, ast.Call)
                and module.qualified(binding.value.func) == "scopeguard.rt.LoopGuard"
                for binding in module.scope_of(guard).lookup(guard.id)
            )
    return False


def _unknown_code(
    module: Module, statement: ast.For, other_operands: list[ast.expr]
) -> ast.AST | None:
    # Beside a container in `zip`, a generator runs between the steps and after the last.
    for operand in other_operands:
        if not (isinstance(operand, ast.Call) and module.may_be(operand.func, "builtins.range")):
            return operand
    for part in statement.body:
        for node in ast.walk(part):
            if isinstance(node, SUSPENSIONS):
                return node
            if isinstance(node, ast.Call) and not _is_harmless(module, node.func):
                return node
    return None


def _is_harmless(module: Module, callee: ast.expr) -> bool:
    """Whether this is a plain computation, or a container's own method."""
    if is_certainly(module, callee, "only_computes"):
        return True
    if not (isinstance(callee, ast.Attribute) and isinstance(callee.value, ast.Name)):
        return False
    if not any(hasattr(kind, callee.attr) for kind in (list, dict, set)):
        return False
    if shape_of(namespace_of(module, callee), callee.value):
        return True
    bindings = module.scope_of(callee).lookup(callee.value.id)
    return bool(bindings) and all(isinstance(binding.value, DISPLAYS) for binding in bindings)
