"""What one step of a graph evaluates, binds and deletes."""

import ast
from collections.abc import Iterator

from scopeguard._compiler.semantic.bindings import import_binding, parameters, target_names
from scopeguard._compiler.semantic.graph import Action, Step
from scopeguard._compiler.syntax.expressions import captures
from scopeguard._compiler.syntax.statements import COMPREHENSIONS, DEFINITIONS, FUNCTIONS


def evaluated(step: Step) -> list[ast.AST]:
    """The code that the step runs, targets included, in Python's order. A definition is whole."""
    node, action = step.node, step.action
    parts: list[ast.AST | None] = []
    if action is Action.RUN:
        if isinstance(node, ast.Assign):
            parts = [node.value, *node.targets]
        elif isinstance(node, ast.AnnAssign):
            parts = [node.value, node.target] if node.value else _parts_of_target(node.target)
        else:
            parts = [node]
    elif action is Action.TEST:
        parts = [node]
    elif action is Action.BIND:
        parts = [bound_target(step)]
    elif field := _EVALUATED_FIELDS.get(action):
        parts = [getattr(node, field)]
    return [part for part in parts if part]


_EVALUATED_FIELDS = {
    Action.FAIL: "msg",
    Action.ITERATE: "iter",
    Action.ENTER: "context_expr",
    Action.CATCH: "type",
    Action.SUBJECT: "subject",
    Action.CASE: "pattern",
}


def _parts_of_target(target: ast.expr) -> list[ast.AST | None]:
    return [getattr(target, "value", None), getattr(target, "slice", None)]


def bound_target(step: Step) -> ast.expr | None:
    """The target of a BIND step, which a handler and a `case` do not have."""
    return getattr(step.node, "target", None) or getattr(step.node, "optional_vars", None)


def bound_names(step: Step) -> list[str]:
    """The names that are bound once the step has finished. A `:=` may not run, so is left out."""
    node = step.node
    if step.action is Action.START and isinstance(node, (*FUNCTIONS, ast.Lambda)):
        return [parameter.arg for parameter in parameters(node.args)]
    if step.action is Action.BIND:
        if isinstance(node, ast.match_case):
            return captures(node.pattern)
        target = bound_target(step)
        return _names([target]) if target else [node.name]
    if step.action is not Action.RUN:
        return []
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        return [import_binding(node, alias)[0] for alias in node.names]
    if isinstance(node, DEFINITIONS):
        return [node.name]
    return _names(assigned_targets(node))


def assigned_targets(statement: ast.stmt) -> list[ast.expr]:
    if isinstance(statement, ast.Assign):
        return statement.targets
    if isinstance(statement, (ast.AugAssign, ast.AnnAssign)):
        return [statement.target] if statement.value else []
    alias = getattr(statement, "name", None)  # `type X = ...`
    return [alias] if isinstance(alias, ast.Name) else []


def deleted_names(step: Step) -> list[str]:
    if step.action is Action.UNBIND:
        return [step.node.name]
    return _names(step.node.targets) if isinstance(step.node, ast.Delete) else []


def binds_in_stages(step: Step) -> bool:
    """Whether the step can raise after it has bound or deleted a name, `:=` aside."""
    node = step.node
    if step.action is Action.BIND:
        return isinstance(bound_target(step), (ast.Tuple, ast.List))
    if step.action is not Action.RUN:
        return False
    if isinstance(node, (ast.Assign, ast.Delete)):
        return len(node.targets) > 1 or isinstance(node.targets[0], (ast.Tuple, ast.List))
    return isinstance(node, (ast.Import, ast.ImportFrom)) and len(node.names) > 1


def suspensions(step: Step) -> Iterator[ast.AST]:
    """Each `yield` and `await` at which the step may pause, or the `async` statement itself."""
    if step.action in _AWAITING and isinstance(step.statement, (ast.AsyncFor, ast.AsyncWith)):
        yield step.statement
    pending = evaluated(step)
    for node in pending:
        if isinstance(node, (ast.Yield, ast.YieldFrom, ast.Await)):
            yield node
        if isinstance(node, ast.GeneratorExp):
            pending.append(node.generators[0].iter)
        elif not isinstance(node, (*DEFINITIONS, ast.Lambda)):
            if isinstance(node, COMPREHENSIONS) and any(each.is_async for each in node.generators):
                yield node
            pending.extend(ast.iter_child_nodes(node))


_AWAITING = (Action.ADVANCE, Action.ENTER, Action.EXIT)


def _names(targets: list[ast.expr]) -> list[str]:
    return [name.id for target in targets for name in target_names(target)]
