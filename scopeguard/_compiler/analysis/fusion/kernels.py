"""A kernel's text, in the form that `_runtime/fusion/kernel.py` describes."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scopeguard._compiler.analysis.fusion.variables import Variables


class KernelText(NamedTuple):
    arguments: list[str]
    lines: list[str]  # one for each statement, and then the results if those need one


def kernel_of_expression(expression: ast.expr, variables: Variables) -> KernelText:
    return KernelText(_arguments([ast.Expr(expression)], variables), [ast.unparse(expression)])


def kernel_of_run(run: Sequence[ast.stmt], results: list[str], variables: Variables) -> KernelText:
    lines = [ast.unparse(statement) for statement in run]
    if results:
        lines.append(f"return {', '.join(results)}")
    return KernelText(_arguments(run, variables), lines)


def _arguments(run: Sequence[ast.stmt], variables: Variables) -> list[str]:
    """The variables that are read before the run assigns them. It finds the globals itself."""
    arguments: dict[str, None] = {}
    assigned: set[str] = set()
    for statement in run:
        arguments.update((name, None) for name in names_read(statement) if name not in assigned)
        assigned.update(names_assigned(statement))
    return [name for name in arguments if not variables.is_global(name)]


def names_read(statement: ast.stmt) -> list[str]:
    """In source order."""
    is_augmented = isinstance(statement, ast.AugAssign)
    names = [
        node
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and (is_augmented or isinstance(node.ctx, ast.Load))
    ]
    return [node.id for node in sorted(names, key=lambda node: (node.lineno, node.col_offset))]


def names_assigned(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
