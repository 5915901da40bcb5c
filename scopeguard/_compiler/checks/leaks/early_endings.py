"""Whether anything can tell that a fix ends a resource sooner than the collector would have."""

import ast
from collections.abc import Sequence
from itertools import takewhile

from scopeguard._compiler.checks.leaks.eagerness import is_consumed
from scopeguard._compiler.checks.leaks.locks import says_it_is_held, uses_of_lock
from scopeguard._compiler.checks.leaks.obligations import is_within, last_name, spelling, start
from scopeguard._compiler.checks.leaks.verdicts import Leak
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.values import argument, rows_of, types_of
from scopeguard._compiler.syntax.statements import own_statements

_ACTIONS = (ast.Call, ast.Await, ast.Yield, ast.YieldFrom, ast.With, ast.AsyncWith, ast.AsyncFor)


def mentions(statements: Sequence[ast.AST], names: set[str]) -> list[ast.expr]:
    every = (node for each in statements for node in ast.walk(each))
    return [node for node in every if isinstance(node, ast.expr) and spelling(node) in names]


def may_jump(covered: Sequence[ast.stmt]) -> bool:
    jumps = (ast.Return, ast.Break, ast.Continue)
    return any(isinstance(each, jumps) for each in own_statements(list(covered)))


def may_be_released_by_others(leak: Leak, covered: Sequence[ast.stmt]) -> bool:
    """Then a lock may be left held on purpose, and a fix would release it twice."""
    module = leak.body.module
    uses = mentions(covered, {leak.obligation.holder or ""})
    every = (node for each in covered for node in ast.walk(each))
    return (
        uses_of_lock(leak.body, leak.obligation).is_released_for_others
        or any(map(says_it_is_held, own_statements(list(covered))))
        or any(not isinstance(module.parent(each), ast.Attribute) for each in uses)
        or not leak.obligation.handle.kind.ends.isdisjoint(map(last_name, every))
        or any(is_within(each, covered[0], covered[-1]) for each in leak.outcome.escapes)
    )


def may_wait_for_work(leak: Leak, holder: str, covered: Sequence[ast.stmt]) -> bool:
    """Whether its usual ending could block, on work that the skipped code would have stopped."""
    if not leak.obligation.handle.kind.hasty_ending:
        return False
    for use in mentions(covered, leak.outcome.holders | {holder}):
        match list(leak.body.module.ancestors(use))[:4]:
            case [ast.Attribute(), ast.Call(), ast.Attribute(attr="result"), ast.Call(_, [], [])]:
                continue
        return True
    return False


def wrapper_names(leak: Leak, covered: Sequence[ast.stmt]) -> set[str] | None:
    """The variables that may read the resource later. None if something else may."""
    module, names = leak.body.module, set()
    lazy = module.project.library.kind("iterator")
    for wrapper in leak.outcome.wrappers:
        if not is_within(wrapper, covered[0], covered[-1]) or is_consumed(module, wrapper, lazy):
            continue
        match module.parent(wrapper):
            case ast.Expr():
                continue
            case ast.Assign([ast.Name(name)]) if leak.body.owner(name) is leak.body:
                loads = (e for e in mentions(covered, {name}) if type(vars(e)["ctx"]) is ast.Load)
                if not may_jump(covered) and all(_stays_here(leak, each) for each in loads):
                    names.add(name)
                    continue
        return None
    return names


def _stays_here(leak: Leak, use: ast.expr) -> bool:
    module = leak.body.module
    match list(module.ancestors(use))[:3]:
        case [ast.Attribute() as method, ast.Call(called), ast.Expr()]:
            return called is method
    return is_consumed(module, use, module.project.library.kind("iterator"))


def may_give_a_dependant(leak: Leak, holder: str, covered: Sequence[ast.stmt]) -> bool:
    """Whether a method's result may need the resource, though the library does not say so."""
    kind, module = leak.obligation.handle.kind, leak.body.module
    if kind.fix == "closing" or not kind.traits.isdisjoint({"stream", "descriptor"}):
        return False  # their rows list every such method
    for use in mentions(covered, leak.outcome.holders | {holder}):
        match list(module.ancestors(use))[:4]:
            case [ast.Attribute(), ast.Call(), ast.Expr(), *_]:
                continue
            case [ast.Attribute(), ast.Call(), ast.Await(), ast.Expr()]:
                continue
        return True
    return False


def is_followed_by_action(leak: Leak, last: ast.stmt) -> bool:
    """Whether the function may do more than compute a result, once this statement has run."""
    body, end = leak.body, (last.end_lineno or 0, last.end_col_offset or 0)
    if any(isinstance(each, (ast.For, ast.AsyncFor, ast.While)) for each in _around(leak, last)):
        return True
    return any(isinstance(each, _ACTIONS) and start(each) >= end for each in ast.walk(body.node))


def _around(leak: Leak, node: ast.AST) -> list[ast.AST]:
    return list(
        takewhile(lambda each: each is not leak.body.node, leak.body.module.ancestors(node))
    )


def is_only_data(leak: Leak) -> bool:
    """Whether it is a file that is open for its contents, and not over a descriptor in use."""
    kind, body, call = leak.obligation.handle.kind, leak.body, leak.obligation.call
    assert call is not None
    if "stream" not in kind.traits or kind.collector_ends:
        return False
    if not any(row.owns for row in rows_of(body, call)):
        return True
    return bool(call.args) and _is_path(body, call.args[0])


def _is_path(body: Namespace, value: ast.expr) -> bool:
    if isinstance(value, ast.Call) and any(row.trait == "path" for row in rows_of(body, value)):
        return True
    names = {getattr(each, "name", each) for each in types_of(body, value)}
    return bool(names) and names <= {"builtins.str", "pathlib.Path"}


def is_read_only(body: Namespace, call: ast.Call) -> bool:
    is_method = body.dotted(call.func) is None  # as a path's `open` is
    mode = argument(call, 0 if is_method else 1, "mode")
    if mode is None:
        return not any(isinstance(each, ast.Starred) for each in call.args) and all(
            each.arg for each in call.keywords
        )
    return isinstance(mode, ast.Constant) and mode.value in ("r", "rb", "rt")
