"""Which calls acquire a resource, and what the project's functions do with one that they get."""

import ast
import sys

from scopeguard._compiler.checks.leaks.evaluation import has_only_known_bases, is_guess
from scopeguard._compiler.checks.leaks.obligations import (
    Fate,
    Handle,
    Obligation,
    Outcome,
    spelling,
)
from scopeguard._compiler.checks.leaks.paths import follow
from scopeguard._compiler.library import Kind, Row, covers
from scopeguard._compiler.semantic.graph_steps import assigned_targets
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import (
    argument,
    callee_of,
    kind_of,
    rows_for,
    rows_of,
    types_of,
)
from scopeguard._compiler.syntax.statements import FUNCTIONS, is_none

_MOST_SOURCES = 16


@summary(Outcome(escapes={ast.Pass()}))
def outcome_of(body: Namespace, obligation: Obligation) -> Outcome:
    return follow(body, obligation, CALLEES)


class _FollowedCallees:
    def parameter(self, function: Namespace, name: str, kind: Kind) -> Outcome:
        return outcome_of(function, Obligation(Handle(kind), holder=name))

    def field(self, method: Namespace, name: str, kind: Kind) -> Outcome:
        return outcome_of(method, Obligation(Handle(kind), holder=f"{method.self_name}.{name}"))


CALLEES = _FollowedCallees()


def may_acquire(namespace: Namespace, callee: ast.expr) -> bool:
    """Whether some call of this function could."""
    rows = rows_for(namespace, callee)
    if opened := [name for row in rows for name in (row.opens, *row.opens_each) if name]:
        return any(namespace.library.kind(name).must_end for name in opened)
    is_standard = (namespace.dotted(callee) or "").partition(".")[0] in sys.stdlib_module_names
    target = None if rows or is_standard else callee_of(namespace, callee)
    return bool(target and _made_by(target))


def _made_by(target: Namespace) -> Handle | None:
    return _instance_of(target) if target.is_class else _result_of(target)


def acquired_by(namespace: Namespace, call: ast.Call, *, is_awaited: bool) -> list[Handle]:
    """The resources in the result of a call, each of which its caller has to end."""
    rows = rows_of(namespace, call)
    row = next((each for each in rows if each.opens or each.opens_each), None)
    if row is None:
        target = callee_of(namespace, call.func)
        if target is None or is_awaited != isinstance(target.node, ast.AsyncFunctionDef):
            return []
        handle = _made_by(target)
        return [handle] if handle else []
    if is_awaited != ("awaitable" in row.roles) or not _is_certain(namespace, call, row, rows):
        return []
    kind = namespace.library.kind
    parts = [Handle(kind(name), position=place) for place, name in enumerate(row.opens_each)]
    given = {namespace.dotted(each.value) for each in call.keywords} | {""}
    handles = parts or [Handle(kind(row.opens))]
    return [each for each in handles if each.kind.must_end and each.kind.must_end_given in given]


def _is_certain(namespace: Namespace, call: ast.Call, row: Row, rows: list[Row]) -> bool:
    """Whether the call opens something of its own, and does not merely seem to."""
    if not row.owns and is_guess(row):
        return False
    is_decided_by_value = row.opens and namespace.library.kind(row.opens).must_end_given
    for slot in () if is_decided_by_value else row.when:
        given = argument(call, int(slot) if slot.isdecimal() else None, slot)
        if not isinstance(given, ast.Constant):
            return False
    wrapped = frozenset().union(*(each.wraps for each in rows))
    paths = frozenset().union(*(each.reads for each in rows if each.trait == "path"))
    for place, value in [*enumerate(call.args[:1]), *((k.arg, k.value) for k in call.keywords)]:
        if covers(wrapped, place):
            kinds = [each for each in types_of(namespace, value) if isinstance(each, Kind)]
            if any("stream" in each.traits for each in kinds):
                return False
            if place == "fileobj" and not covers(paths, place):
                return False
    return True


def lock_taken_by(namespace: Namespace, call: ast.Call) -> Obligation | None:
    """Whatever has an `acquire()` is taken for a lock, but is reported only beside a release."""
    if not isinstance(call.func, ast.Attribute) or not (holder := spelling(call.func.value)):
        return None
    if len(namespace.scope.bindings.get(holder, ())) > 1:
        return None  # it is one lock or another
    blocking = argument(call, 0, "blocking")
    if isinstance(blocking, ast.Constant) and not blocking.value and _is_dropped(namespace, call):
        return None  # nothing says whether it was taken
    kind = kind_of(namespace, call.func.value) or namespace.library.kind("threading.Lock")
    return Obligation(Handle(kind), call, holder) if call.func.attr in kind.acquires else None


def _is_dropped(namespace: Namespace, call: ast.Call) -> bool:
    return isinstance(namespace.module.parent(call), ast.Expr)


# Functions that return a resource


@summary(None)
def _result_of(function: Namespace) -> Handle | None:
    """What the function returns, if that is always a resource that nothing else holds, or None."""
    obligations = _acquisitions_among(function, function.returned)
    if not obligations or function.is_opaque or function.is_decorated("caches") or function.yields:
        return None
    handles: list[Handle] = []
    for obligation in obligations:
        outcome = outcome_of(function, obligation)
        if outcome.fields or (outcome.escapes and not _is_wrapped(function, outcome)):
            return None
        handles += outcome.returns.values()
    is_one_sort = len({(each.kind.ends, each.position) for each in handles}) == 1
    return handles[0] if is_one_sort else None


def _is_wrapped(function: Namespace, outcome: Outcome) -> bool:
    """Whether it only passed into another acquisition, as a descriptor does into a file."""
    return all(
        isinstance(each, ast.Call) and any(row.owns for row in rows_of(function, each))
        for each in outcome.escapes
    )


def _acquisitions_among(body: Namespace, values: list[ast.expr]) -> list[Obligation]:
    """The acquisitions that the values come from. Empty if any may come from elsewhere."""
    found: list[Obligation] = []
    pending = list(values)
    for value in pending:
        inner = value.value if isinstance(value, ast.Await) else value
        more: list[ast.expr] = []
        if isinstance(inner, ast.IfExp):
            more = [inner.body, inner.orelse]
        elif isinstance(inner, ast.Name) and body.scope.owner(inner.id) is body.scope:
            more = [each for each, _ in body.sources(inner)]
        elif isinstance(inner, ast.Call):
            if handles := acquired_by(body, inner, is_awaited=inner is not value):
                found.append(Obligation(handles[0], inner))
                continue
            if any(covers(row.owns, 0) for row in rows_of(body, inner)):
                more = inner.args[:1]
        if not (more or is_none(inner)) or len(pending) > _MOST_SOURCES:
            return []
        pending += (each for each in more if each not in pending)
    return found


# Classes that keep one


@summary(None)
def _instance_of(cls: Namespace) -> Handle | None:
    """An object is a resource if its constructor always acquires one, and a method ends that."""
    constructor = cls.method("__init__")
    if constructor is None or constructor.is_opaque:
        return None
    for statement in getattr(constructor.node, "body", ()):
        if any(isinstance(each, ast.Return) for each in getattr(statement, "body", ())):
            break
        fields = list(filter(None, map(constructor.own_field, assigned_targets(statement))))
        for obligation in _acquisitions_among(constructor, [statement.value] if fields else []):
            outcome = outcome_of(constructor, obligation)
            if outcome.shares_self or outcome.escapes or not has_only_known_bases(cls):
                return None
            return _owner_of(cls, fields[0], obligation.handle.kind)
    return None


def _owner_of(cls: Namespace, field: str, kind: Kind) -> Handle | None:
    if cls.method("__del__") or cls.method("__new__") or cls.decorators:
        return None
    methods = {name: each for name, each in cls.methods.items() if name != "__init__"}
    outcomes = {name: CALLEES.field(each, field, kind) for name, each in methods.items()}
    ends = frozenset(name for name, each in outcomes.items() if each.fate is Fate.ENDS)
    unsure = {n for n, each in outcomes.items() if each.shares_self or each.fate is Fate.MAY_KEEP}
    if not ends:
        return None
    assert isinstance(cls.node, ast.ClassDef)
    owner = Kind(
        cls.node.name,
        noun=f"`{cls.node.name}`",
        ends=ends,
        awaited_ends=frozenset(n for n in ends if type(methods[n].node) is FUNCTIONS[1]),
        with_ends=bool(cls.method("__exit__") or cls.method("__aexit__")),
        starts_idle=kind.starts_idle,
        discharges=frozenset({field, *_with_callers(methods, ends | unsure) - ends}),
    )
    return Handle(owner)


def _with_callers(methods: dict[str, Namespace], names: frozenset[str]) -> set[str]:
    """By name, since a base's method calls whichever override the object has."""
    callers: dict[str | None, list[str]] = {}
    for name, method in methods.items():
        for node in ast.walk(method.node):
            if isinstance(node, ast.Attribute):
                callers.setdefault(method.own_field(node), []).append(name)
    found = list(names)
    for name in found:
        found += set(callers.get(name, ())).difference(found)
    return set(found)
