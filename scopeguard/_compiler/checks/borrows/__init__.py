"""The borrow checker: which values still need a resource, and whether they outlive it.

`flow` carries sets of `loans` along a function's graph, and notes in a `trace` what happens to
each. `verdicts` then judges the trace. The same run over a stand-in for an argument gives a
function's `Effect`. Anything unknown is taken to be harmless, so every finding rests on a fact.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from scopeguard._compiler.checks.borrows.acquisitions import has_scoped, may_end_something
from scopeguard._compiler.checks.borrows.flow import EFFECTS, BorrowFlow
from scopeguard._compiler.checks.borrows.frame import Following
from scopeguard._compiler.checks.borrows.loans import Holdings
from scopeguard._compiler.checks.borrows.verdicts import verdicts
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, body_of
from scopeguard._compiler.syntax.statements import FUNCTIONS


def borrow_diagnostics(module: Module, everything: bool) -> list[Diagnostic]:
    """The errors under `scoped`. With `everything`, those in plain code too, and the guesses."""
    if not (everything or "scopeguard" in module.imported_packages):
        return []
    following = Following.ALL if everything else Following.SCOPED
    is_worth_following = partial(may_end_something, EFFECTS) if everything else has_scoped
    found: list[Diagnostic] = []
    for node in module.scopes:
        with suppress(RecursionError):  # what lies deeper than the stack allows is not checked
            if is_worth_following(body := body_of(module, node)):
                found += _in_body(body, following)
    # One of a code on a line: the first of the gravest.
    found.sort(key=lambda each: (each.severity != "error", not each.stops_import))
    unique = {(each.code, each.location.line): each for each in reversed(found)}
    return [each for each in unique.values() if everything or each.severity == "error"]


def _in_body(body: Namespace, following: Following) -> Iterator[Diagnostic]:
    flow = BorrowFlow(body, following)
    flow.run(Holdings({}))
    if isinstance(body.node, ast.Module):
        for function, start in _readers_of_globals(body, flow.at_end):
            reader = BorrowFlow(function, Following.NOTHING)
            reader.run(start)
            flow.trace.uses += reader.trace.uses
    yield from verdicts(flow)


def _readers_of_globals(
    top: Namespace, end: Holdings | None
) -> Iterator[tuple[Namespace, Holdings]]:
    """A function that is defined after a module's block can only run once that has ended."""
    spent = {}
    for name, value in end.values.items() if end else ():
        bindings = top.scope.bindings.get(name, ()) if isinstance(name, str) else ()
        ended = tuple(loan for loan in value if loan.ended)
        if ended and bindings and all(each.scope is top.scope for each in bindings):
            places = (*(each.node for each in bindings), *(loan.ended for loan in ended))
            spent[str(name)] = ended, max(getattr(each, "end_lineno", 0) for each in places)
    for node, scope in top.module.scopes.items() if spent else ():
        if isinstance(node, FUNCTIONS):
            function = top.at(scope)
            names = sorted(spent.keys() & function.mentions)
            late = [name for name in names if spent[name][1] < node.lineno]
            if shared := [name for name in late if scope.owner(name) is top.scope]:
                yield function, Holdings({name: spent[name][0] for name in shared})
