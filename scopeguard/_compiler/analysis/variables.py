"""What several rewrites must be certain of: what a name is, who sees it, whether it is bound."""

import ast

from scopeguard._compiler.library import Role, Row, covers
from scopeguard._compiler.semantic.control import graph_in
from scopeguard._compiler.semantic.graph import Step
from scopeguard._compiler.semantic.liveness import DefiniteBinding
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.solver import solve_forwards
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.syntax.statements import DEFINITIONS

# A definition's header counts too, since its annotations are lazy. `type X = ...` is new in 3.12.
_CLOSURES = (*DEFINITIONS, ast.Lambda, getattr(ast, "TypeAlias", ast.Lambda))


def may_run_later(module: Module, node: ast.AST, owner: ast.AST) -> bool:
    """Whether a closure or a generator inside `owner` runs the node, when its caller chooses."""
    for parent in module.ancestors(node):
        if parent is owner:
            break
        is_lazy = isinstance(parent, ast.GeneratorExp) and not is_consumed_at_once(module, parent)
        if is_lazy or isinstance(parent, _CLOSURES):
            return True
    return False


def is_consumed_at_once(module: Module, generator: ast.GeneratorExp) -> bool:
    """Whether it is the only operand of a function that reads it and does not keep it."""
    call = module.parent(generator)
    if not isinstance(call, ast.Call) or call.args != [generator]:
        return False
    rows = certain_rows(module, call.func)
    if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Constant):
        rows = module.project.library.rows(f".{call.func.attr}")  # `", ".join(...)`
    reads = any(row.trait == "iterable" and covers(row.reads, 0) for row in rows)
    return reads and not any(row.wraps or row.keeps for row in rows)


def certain_rows(module: Module, expression: ast.expr) -> tuple[Row, ...]:
    """The library's rows for what every binding agrees that this is, the most exact first."""
    dotted, library = module.qualified(expression), module.project.library
    names = [dotted, f"{dotted.partition('.')[0]}.*"] if dotted and dotted[0] != "." else []
    return tuple(row for name in names for row in library.rows(name))


def is_certainly(module: Module, expression: ast.expr, role: Role) -> bool:
    return any(role in row.roles for row in certain_rows(module, expression))


def has_two_spellings(body: Namespace, name: str) -> bool:
    """In a class, `__x` and `_Class__x` are one variable, which we would track as two."""
    if "__" not in name:
        return False
    scope = body.scope
    others = {*body.mentions, *scope.bindings, *scope.globals, *scope.nonlocals} - {name}
    pairs = (sorted((name, other), key=len) for other in others)
    return any(short.startswith("__") and long.endswith(short) for short, long in pairs)


def is_bound_before(owner: Namespace, name: str, statement: ast.AST) -> bool:
    """Whether every path to a statement, or to the definition that holds it, binds the name."""
    module = owner.module
    while not isinstance(statement, ast.stmt) or module.scope_of(statement) is not owner.scope:
        statement = module.parent(statement)
    states = _where_bound(owner, name)
    reached = [states[step] for step in graph_in(owner).steps_of(statement) if step in states]
    return bool(reached) and all(reached)


@summary({})
def _where_bound(owner: Namespace, name: str) -> dict[Step, frozenset[str]]:
    class OneName(DefiniteBinding):  # a state with all the names of a module would be large
        def transfer(self, step: Step, state: frozenset[str]) -> frozenset[str]:
            return super().transfer(step, state) & {name}

    return solve_forwards(graph_in(owner), OneName(), frozenset())
