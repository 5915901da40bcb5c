"""SG107 and SG401: a `yield` that suspends its function inside a scope or a region."""

import ast
from collections.abc import Iterator

from scopeguard._compiler.analysis.scopes import SCOPED, With, marked_items
from scopeguard._compiler.reports import Diagnostic, Label
from scopeguard._compiler.semantic.bindings import target_names
from scopeguard._compiler.semantic.control import graph_in
from scopeguard._compiler.semantic.graph import Step
from scopeguard._compiler.semantic.graph_steps import suspensions
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, body_of
from scopeguard._compiler.semantic.origins import calls_by_callee
from scopeguard._compiler.semantic.solver import Dataflow, solve_forwards
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import callee_of
from scopeguard._compiler.syntax.expressions import arguments_of
from scopeguard._compiler.syntax.statements import DEFINITIONS, WITHS


def yield_diagnostics(module: Module) -> Iterator[Diagnostic]:
    for node in module.nodes(ast.Yield, ast.YieldFrom):
        function = module.function_of(node)
        if function is None:
            continue
        blocks = list(_blocks_around(module, node))
        regions = [i for each in blocks for i in marked_items(module, each, "scopeguard.region")]
        scopes = [item for each in blocks for item in marked_items(module, each, SCOPED)]
        if regions:
            yield Diagnostic(
                "SG401",
                "error",
                module.location(node),
                "`yield` inside a region: the caller's arrays would be allocated in it",
                "put `@region` on the generator, or end the block before the `yield`",
                (Label(module.location(regions[0].context_expr), "the region starts here"),),
            )
        elif scopes and not _is_driven(body_of(module, function), node, scopes):
            site = scopes[0].optional_vars or scopes[0].context_expr
            yield Diagnostic(
                "SG107",
                "warning",
                module.location(node),
                "`yield` inside a scope: the resource stays open until the generator is finished",
                "open the resource in the caller and pass it in, or close this generator there",
                (Label(module.location(site), "closed when this block ends"),),
                stops_import=False,
                is_borrow=True,
            )


def _blocks_around(module: Module, node: ast.AST) -> Iterator[With]:
    """The `with` statements of its own function whose bodies hold a node, innermost first."""
    for parent in module.ancestors(node):
        if isinstance(parent, DEFINITIONS):
            break
        if isinstance(parent, WITHS) and isinstance(node, ast.stmt):
            yield parent
        node = parent


def _is_driven(generator: Namespace, node: ast.expr, scopes: list[ast.withitem]) -> bool:
    """Whether it is a context manager, a fixture or a dependency, which is always resumed.

    Such a generator yields once. It is decorated or handed to its framework, which may happen in
    another module, so it is enough that it lends out the resource and that nothing here calls it.
    """
    if generator.is_decorated("makes_manager"):
        return True
    if not _yields_once(generator):
        return False
    if generator.is_opaque or generator in _passed_functions(generator.top):
        return True
    targets = (item.optional_vars for item in scopes if item.optional_vars)
    borrows = {name.id for target in targets for name in target_names(target)}
    value = getattr(node, "value", None)
    is_called = generator in calls_by_callee(generator.top)
    return not is_called and (value is None or _lends(generator, value, borrows))


def _lends(generator: Namespace, value: ast.AST, borrows: set[str], hops: int = 3) -> bool:
    """Whether the value is a borrow or is built around one, and is not merely read from one."""
    if isinstance(value, ast.Name):
        sources = generator.sources(value) if hops else ()
        return value.id in borrows or any(
            _lends(generator, s, borrows, hops - 1) for s, _ in sources
        )
    if isinstance(value, ast.Call):
        is_builtin = (generator.dotted(value.func) or "").partition(".")[0] == "builtins"
        parts = [] if is_builtin else arguments_of(value)
    else:
        parts = getattr(value, "elts", None) or getattr(value, "values", [])
    return any(_lends(generator, part, borrows, hops) for part in parts)


@summary(())
def _passed_functions(top: Namespace) -> set[Namespace | None]:
    calls = (each for many in calls_by_callee(top).values() for each in many)
    return {callee_of(home, each) for call, home in calls for each in arguments_of(call)}


class _YieldCount(Dataflow[int]):
    """The most values that may have been yielded, counted as far as two."""

    def join(self, first: int, second: int) -> int:
        return max(first, second)

    def transfer(self, step: Step, state: int) -> int:
        weights: dict[type, int] = {ast.Yield: 1, ast.YieldFrom: 2}
        return min(2, state + sum(weights.get(type(each), 0) for each in suspensions(step)))


@summary(False)
def _yields_once(generator: Namespace) -> bool:
    return max(solve_forwards(graph_in(generator), _YieldCount(), 0).values()) < 2
