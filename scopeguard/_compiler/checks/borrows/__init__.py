"""The borrow checker: which values still need a resource, and whether they outlive its scope.

`flow` runs a function's statements over abstract values, which are sets of `loans`. `library` says
what is known of other people's code, and `inference` works out the same for the project's own.
Anything unknown is taken to be harmless, so every finding rests on a fact.
"""

import re
from contextlib import suppress

from scopeguard._compiler.checks.borrows.acquisitions import scoped_arguments
from scopeguard._compiler.checks.borrows.flow import Flow
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.inference import Inference
from scopeguard._compiler.checks.borrows.loans import Value
from scopeguard._compiler.checks.borrows.names import Namespace, Project
from scopeguard._compiler.checks.borrows.stores import report_stores
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.statements import FUNCTIONS

_WITH = re.compile(r"(?:^|[\r\n])[ \t\f]*(?:async[\s\\]+)?with\b")


def borrow_diagnostics(module: Module, project: Project | None) -> list[Diagnostic]:
    """The findings on `scoped` and, in a project, on plain `with`."""
    plain = project is not None
    if not (_WITH.search(module.source.text) if plain else "scoped" in module.source.text):
        return []
    project, inference = project or Project(), Inference()
    found: list[Diagnostic] = []
    for scope in module.scopes.values():
        if not scope.withs:
            continue
        namespace = project.namespace(module, scope)
        frame = inference.new_frame(namespace)
        with suppress(RecursionError):  # what lies deeper than the stack allows is not checked
            if _acquires(namespace, inference, plain):
                Flow(frame, plain).run()
                if scope.parent is None:
                    _follow_globals(frame, inference, plain)
                report_stores(frame)
        found += frame.reported.values()
    project.forget(module)
    return list({(each.code, each.location.line): each for each in reversed(found)}.values())


def _acquires(namespace: Namespace, inference: Inference, plain: bool) -> bool:
    """Whether it has a scope to follow. Most functions have none, and cost nothing more."""
    return any(
        scoped_arguments(namespace, item.context_expr)
        or (plain and inference.acquisitions.under_with(namespace, item.context_expr))
        for item in namespace.items
    )


def _follow_globals(top: Frame, inference: Inference, plain: bool) -> None:
    """A function that is defined after a module's block can only run once that has ended."""
    module, root = top.function.module, top.function.scope
    settled_at = {
        name: max(getattr(each.node, "end_lineno", 0) for each in bindings)
        for name in top.variables.values
        if (bindings := root.lookup(name)) and all(each.scope is root for each in bindings)
    }
    for node, scope in module.scopes.items() if settled_at else ():
        if not isinstance(node, FUNCTIONS):
            continue
        frame = inference.new_frame(top.function.at(scope))
        for name in settled_at.keys() & frame.function.mentions:
            if settled_at[name] < node.lineno and scope.owner(name) is root:
                frame.variables.set(name, _ended_before(top.variables.get(name), node.lineno))
        if frame.variables.values:
            Flow(frame, plain).run()
            top.reported |= frame.reported
            top.blamed |= frame.blamed


def _ended_before(value: Value, line: int) -> Value:
    blocks = ((loan, loan.resource.statement) for loan in value if loan.dead)
    return tuple(loan for loan, block in blocks if block and (block.end_lineno or 0) < line)
