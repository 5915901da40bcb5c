"""Why a leak that the paths show may never happen. Such a finding is reported only on request."""

import ast
import re
from enum import Enum

from scopeguard._compiler.checks.leaks.likelihood import attributes_in
from scopeguard._compiler.checks.leaks.locks import uses_of_lock
from scopeguard._compiler.checks.leaks.obligations import (
    Obligation,
    Outcome,
    last_name,
    spelling,
)
from scopeguard._compiler.library import covers
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import has_role, rows_of

DOUBTFUL = "SG507"

_STREAM_NAMES = re.compile(r"(?i)(^|[._])(f[hp]?|f(ile)?_?obj(ect)?|buf(fer)?|stream|.*io|self)$")
_STREAM_METHODS = ("read", "seek", "tell", "getvalue", "close")


class Doubt(Enum):
    UNLIKELY = "that may not happen here"
    BORROWED = "it may only read a stream that belongs to other code"
    LASTING = "it may be meant to last as long as the process"
    HANDED_OVER = "another function may do that"
    FINALIZED = "its `__del__` may do that"


def doubt_about_resource(body: Namespace, obligation: Obligation) -> Doubt | None:
    call = obligation.call
    assert call is not None
    if obligation.is_lock:
        return Doubt.HANDED_OVER if uses_of_lock(body, obligation).is_released_for_others else None
    wraps = any(row.trait == "stream" and covers(row.wraps, 0) for row in rows_of(body, call))
    return Doubt.BORROWED if wraps and call.args and _seems_a_stream(body, call.args[0]) else None


def _seems_a_stream(body: Namespace, value: ast.expr) -> bool:
    given = [value, *(each for each, _ in body.sources(value))]
    names = filter(None, (spelling(getattr(each, "func", each)) for each in given))
    uses = (each for name in _STREAM_METHODS for each in attributes_in(body).get(name, ()))
    is_read = spelling(value) in {spelling(each.value) for each in uses} - {None}
    return is_read or any(map(_STREAM_NAMES.search, names))


def doubt_about_neglect(body: Namespace, obligation: Obligation, outcome: Outcome) -> Doubt | None:
    """For a resource that nothing ends, which is how people write one that is meant to last."""
    assert obligation.call is not None
    if outcome.fields:
        is_service = has_role(body, obligation.call, "serves")
        return Doubt.LASTING if is_service else _doubt_about_class(body.outer)
    is_abandoned = ends_the_process(body) and "stream" not in obligation.handle.kind.traits
    is_lock_file = not outcome.holders.isdisjoint(_locked_files(body))
    return Doubt.LASTING if is_abandoned or is_lock_file else None


def _doubt_about_class(cls: Namespace) -> Doubt | None:
    if cls.method("__del__"):
        return Doubt.FINALIZED
    assert isinstance(cls.node, ast.ClassDef)
    is_managed = any(last_name(each.value) != "ABCMeta" for each in cls.node.keywords)
    return Doubt.LASTING if is_managed else None  # a metaclass often makes it a singleton


def ends_the_process(body: Namespace) -> bool:
    match getattr(body.node, "body", None):
        case [*_, ast.Expr(ast.Call() as last)]:
            return has_role(body, last, "never_returns")
    return False


@summary(frozenset())
def _locked_files(body: Namespace) -> frozenset[str | None]:
    calls = (each for each in ast.walk(body.node) if isinstance(each, ast.Call) and each.args)
    locked = (each.args[0] for each in calls if has_role(body, each, "locks_file"))
    return frozenset(spelling(part) for each in locked for part in ast.walk(each))
