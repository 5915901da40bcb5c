"""What the rest of a module shows about a lock that one function takes."""

import ast
from typing import NamedTuple

from scopeguard._compiler.checks.leaks.obligations import Obligation, last_name, start
from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import kind_of


class LockUses(NamedTuple):
    is_private: bool  # it is certainly a lock, and the module makes it and passes it to nothing
    is_released: bool
    is_released_for_others: bool  # by a function that has not taken it


def uses_of_lock(body: Namespace, obligation: Obligation) -> LockUses:
    assert obligation.call and isinstance(obligation.call.func, ast.Attribute)
    lock = obligation.call.func.value
    uses = _uses_by_name(body.at(body.scope.root), last_name(lock), obligation.handle.kind)
    homes = {home.module for _, home in body.sources(lock)}
    is_ours = kind_of(body, lock) is not None and homes == {body.module}
    return uses._replace(is_private=uses.is_private and is_ours)


@summary(LockUses(is_private=False, is_released=True, is_released_for_others=True))
def _uses_by_name(top: Namespace, name: str | None, kind: Kind) -> LockUses:
    taken: set[ast.AST | None] = set()
    is_passed_on = is_released = is_released_for_others = False
    for each in _mentions(top).get(name, ()):
        parent, function = top.module.parent(each), top.module.function_of(each)
        method = getattr(parent, "attr", None)
        if method in kind.acquires:
            taken.add(function)
        elif method in kind.ends:
            is_released = True
            is_released_for_others |= function not in taken
        elif not (method or isinstance(parent, ast.withitem)):
            is_passed_on |= isinstance(vars(each)["ctx"], ast.Load)
    return LockUses(not is_passed_on, is_released, is_released_for_others)


def says_it_is_held(way: ast.AST | None) -> bool:
    """Whether this `return` tells the caller that it now has the lock."""
    match way:
        case ast.Return(ast.Constant(True) | ast.Name("self")):
            return True
    return False


@summary({})
def _mentions(top: Namespace) -> dict[str | None, list[ast.expr]]:
    """The module's names and attributes, in source order."""
    by_type = top.module.index.by_type
    found: dict[str | None, list[ast.expr]] = {}
    for node in sorted([*by_type.get(ast.Name, ()), *by_type.get(ast.Attribute, ())], key=start):
        found.setdefault(last_name(node), []).append(node)
    return found
