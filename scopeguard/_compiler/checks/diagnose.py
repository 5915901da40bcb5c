"""Every diagnostic of one module, less those that are ignored."""

import ast
from collections.abc import Iterator

from scopeguard._compiler import limits
from scopeguard._compiler.analysis.noraise import broken_promises
from scopeguard._compiler.analysis.owners import owner_diagnostics
from scopeguard._compiler.checks.borrows import borrow_diagnostics
from scopeguard._compiler.checks.ignores import reported
from scopeguard._compiler.checks.scope_rules import rebinding_diagnostics, yield_diagnostics
from scopeguard._compiler.reports import Diagnostic, Label
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._settings import Settings


def diagnose(module: Module, settings: Settings, everything: bool = False) -> list[Diagnostic]:
    """In source order. `check` asks for `everything`: plain code too, and what is only a guess."""
    found = borrow_diagnostics(module, everything)
    if "scopeguard" in module.imported_packages and not limits.why_too_deep(module):
        with limits.room_to_recurse(module.index.depth):
            found += _marker_diagnostics(module)
    found = reported(found, module.source, settings, complete=everything)
    return sorted(found, key=lambda each: (each.location, each.code))


def _marker_diagnostics(module: Module) -> Iterator[Diagnostic]:
    yield from rebinding_diagnostics(module)
    yield from yield_diagnostics(module)
    yield from owner_diagnostics(module)
    for function, raising in broken_promises(module):
        yield Diagnostic(
            "SG301",
            "error",
            module.location(raising),
            f"`{function.name}` is declared `@noraise`, but this raises",
            "handle the case without raising, or remove `@noraise`",
            (Label(module.location(_promise(module, function)), "promised here"),),
        )


def _promise(module: Module, function: Function) -> ast.AST:
    decorators = function.decorator_list
    return next(
        (each for each in decorators if module.may_be(each, "scopeguard.noraise")), function
    )
