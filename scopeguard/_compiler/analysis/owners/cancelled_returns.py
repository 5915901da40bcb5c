"""Where a function can carry on after a `return f` has begun, and so owns `f` again."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.analysis.owners.sites import OwningFunction, Use
from scopeguard._compiler.analysis.scopes import jumps_out
from scopeguard._compiler.syntax.statements import TRIES, WITHS


class Resumption(NamedTuple):
    statement: ast.stmt
    is_after: bool  # control resumes after the statement, not at it
    line_of: ast.AST  # the node whose line has just run, or is about to


def resumptions(function: OwningFunction) -> list[Resumption]:
    sites = (each.site for each in function.mentions.values() if each.role is Use.RETURN)
    returns = dict.fromkeys(site for site in sites if isinstance(site, ast.Return))
    return list(dict.fromkeys(found for each in returns for found in _around(function, each)))


def _around(function: OwningFunction, statement: ast.Return) -> Iterator[Resumption]:
    may_have_failed = not isinstance(statement.value, ast.Name)
    child: ast.AST = statement
    for parent in function.module.ancestors(statement):
        if parent is function.node:
            return
        if isinstance(parent, WITHS):
            if may_have_failed or len(parent.items) > 1:
                yield Resumption(parent, True, parent)
            may_have_failed = True
        elif isinstance(parent, TRIES):
            if may_have_failed and child in parent.body:
                yield from (Resumption(each.body[0], False, each) for each in parent.handlers)
            if parent.finalbody and child not in parent.finalbody:
                yield from (Resumption(jump, False, jump) for jump in jumps_out(parent.finalbody))
                may_have_failed = True
        child = parent
