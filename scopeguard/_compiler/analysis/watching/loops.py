"""The loops whose iterable could be a container that other code can reach."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.analysis.watching.spelling import is_new_container, is_scalar
from scopeguard._compiler.semantic.module import Module

_TRANSPARENT = frozenset({"enumerate", "zip", "reversed"})
_UNCHANGING = frozenset({"range", "tuple", "frozenset", "map", "filter"})
_LIST_MAKERS = frozenset({"split", "rsplit", "splitlines"})


class Loop(NamedTuple):
    site: ast.AST  # the `for` statement, or the iterable of any other kind of loop
    iterable: ast.expr


def find_loops(module: Module) -> Iterator[Loop]:
    by_type = module.index.by_type
    loops = [
        *(Loop(statement, statement.iter) for statement in by_type.get(ast.For, ())),
        *(
            Loop(each.iter, each.iter)
            for each in by_type.get(ast.comprehension, ())
            if not each.is_async
        ),
        *(Loop(delegation, delegation.value) for delegation in by_type.get(ast.YieldFrom, ())),
    ]
    return (loop for loop in loops if _may_be_shared(loop.iterable))


def _may_be_shared(iterable: ast.expr) -> bool:
    if isinstance(iterable, (ast.Tuple, ast.GeneratorExp, ast.Starred)):
        return isinstance(iterable, ast.Starred)
    if is_new_container(iterable) or is_scalar(iterable):
        return False
    if isinstance(iterable, ast.Subscript):
        return not isinstance(iterable.slice, ast.Slice)
    if not isinstance(iterable, ast.Call):
        return True
    function = iterable.func
    if isinstance(function, ast.Attribute):
        return function.attr not in _LIST_MAKERS
    if isinstance(function, ast.Name) and function.id in _TRANSPARENT:
        return any(map(_may_be_shared, iterable.args)) or not iterable.args
    return not (isinstance(function, ast.Name) and function.id in _UNCHANGING)
