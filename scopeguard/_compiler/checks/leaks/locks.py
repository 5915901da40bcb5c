"""What the rest of a module shows about a lock that one function takes."""

import ast
from typing import NamedTuple

from scopeguard._compiler.checks.leaks.obligations import Obligation, last_name, start
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import kind_of


class LockUses(NamedTuple):
    is_private: bool  # it is certainly a lock, and the module makes it and passes it to nothing
    is_released: bool
    is_released_for_others: bool  # by a function that has not taken it


@summary(LockUses(is_private=False, is_released=True, is_released_for_others=True))
def uses_of_lock(body: Namespace, obligation: Obligation) -> LockUses:
    assert obligation.call and isinstance(obligation.call.func, ast.Attribute)
    lock, kind, module = obligation.call.func.value, obligation.handle.kind, body.module
    taken: set[ast.AST | None] = set()
    is_passed_on = is_released = is_released_for_others = False
    for each in _mentions(body.at(body.scope.root)).get(last_name(lock), ()):
        parent, function = module.parent(each), module.function_of(each)
        method = getattr(parent, "attr", None)
        if method in kind.acquires:
            taken.add(function)
        elif method in kind.ends:
            is_released = True
            is_released_for_others |= function not in taken
        elif not (method or isinstance(parent, ast.withitem)):
            is_passed_on |= isinstance(vars(each)["ctx"], ast.Load)
    homes = {home.module for _, home in body.sources(lock)}
    is_private = kind_of(body, lock) is not None and homes == {module} and not is_passed_on
    return LockUses(is_private, is_released, is_released_for_others)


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
