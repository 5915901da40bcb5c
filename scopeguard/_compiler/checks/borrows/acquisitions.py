"""What a `with` item or a call acquires: what ends it, what `as` binds, and what needs it."""

import ast
from dataclasses import replace
from typing import NamedTuple

from scopeguard._compiler.checks.borrows import classes
from scopeguard._compiler.checks.borrows.loans import STAND_IN, Loan, Resource, Value
from scopeguard._compiler.checks.borrows.trace import Effects
from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic import values
from scopeguard._compiler.semantic.declarations import (
    declared_terminal,
    scoped_arguments,
    soa_names,
)
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary

_DISPLAYS = {f"builtins.{name}" for name in ("list", "dict", "set", "tuple", "str", "int")}
_STANDARD_STREAMS = ("sys.stdin", "sys.stdout", "sys.stderr")  # each is followed like a variable
_EXITS = ("__exit__", "__aexit__")
_SYNTAX = {"__getitem__": ("[]", "[:]"), "__next__": ("__iter__",), "__aiter__": ("__iter__",)}


class Acquisition(NamedTuple):
    kind: Kind  # of the value itself
    bound: Value = ()  # what `as` gets, if that is something else

    def loan(self, resource: Resource) -> Loan:
        return Loan(resource, resource.site, self.kind, (), "is", sure=True)

    def entered(self, resource: Resource) -> Value:
        given = (each._replace(resource=resource, origin=resource.site) for each in self.bound)
        return tuple(given) or (self.loan(resource),)


def _giving(kind: Kind, bound: Kind) -> Acquisition:
    return Acquisition(kind, (Acquisition(bound).loan(STAND_IN),))


# Which bodies to follow


def has_scoped(body: Namespace) -> bool:
    items = (item for block in body.scope.withs for item in block.items)
    return any(scoped_arguments(body, item.context_expr) for item in items)


def may_end_something(effects: Effects, body: Namespace) -> bool:
    """Most functions end nothing, and cost nothing more."""
    managers = [item.context_expr for block in body.scope.withs for item in block.items]
    return (
        any(scoped_arguments(body, each) or under_with(effects, body, each) for each in managers)
        or any(standard_streams(body, each) for each in managers)
        or any(_is_given_to_helper(body, each) for each in body.scope.calls)
        or any(by_hand(effects, body, each) for each in closed_places(body))
        or has_collected(body)
    )


def _is_given_to_helper(body: Namespace, call: ast.Call) -> bool:
    """Whether a function of the project, which may close it, gets something that is opened here."""
    bindings = (body.scope.bindings.get(getattr(each, "id", "")) for each in call.args)
    given = (each[0].value for each in bindings if each)
    kinds = (opened_by(body, each) for each in given if isinstance(each, ast.Call))
    return any(kind and kind.needs for kind in kinds) and bool(values.callee_of(body, call.func))


def standard_streams(body: Namespace, manager: ast.expr) -> list[str]:
    """`sys.stdout` and its like, where a `with` item may be one of them."""
    given = [value for value, home in body.sources(manager) if home is body] or [manager]
    names = (body.dotted(side) for each in given for side in values.sides_of(each))
    return [name for name in names if name in _STANDARD_STREAMS]


def ended_with(body: Namespace, manager: ast.expr) -> str | None:
    """The variable `f`, for `with f:`, `with closing(f):` and `with (f := ...):`."""
    if isinstance(manager, ast.Call) and values.is_closing(body, manager):
        manager = manager.args[0]
    return getattr(manager.target if isinstance(manager, ast.NamedExpr) else manager, "id", None)


def closed_places(body: Namespace) -> list[ast.expr]:
    """What the body's statements may end by hand."""
    found = []
    for call in body.scope.calls:
        if isinstance(call.func, ast.Attribute) and call.func.attr in body.library.ending_methods:
            found.append(call.args[0] if call.args and body.dotted(call.func) else call.func.value)
    return [each for each in found if getattr(each, "id", "") != body.self_name]


def has_collected(body: Namespace) -> bool:
    """Whether it may make a temporary file or folder, or a wrapper, outside a `with`."""
    if body.module.imported_packages.isdisjoint(("io", "tempfile")):
        return False
    given = (getattr(each, "value", None) for each in body.statements())
    calls = (each for value in given for each in _leading_calls(value))
    return any((kind := opened_by(body, each)) and kind.collector_ends for each in calls)


def _leading_calls(value: ast.expr | None) -> list[ast.Call]:
    match value:
        case ast.Call(_, arguments):
            return [value, *_leading_calls(next(iter(arguments), None))]
        case ast.Attribute(inner) | ast.BinOp(inner):
            return _leading_calls(inner)
    return []


def opened_by(namespace: Namespace, call: ast.Call) -> Kind | None:
    """For a call of a library's function."""
    rows = values.rows_of(namespace, call) if namespace.dotted(call.func) else ()
    return next((namespace.library.kind(row.opens) for row in rows if row.opens), None)


# What is acquired


def under_scoped(
    effects: Effects, namespace: Namespace, value: ast.expr, terminal: ast.expr | None
) -> Acquisition | None:
    """Anything is a resource here, unless it is known to be a mere result."""
    kind = namespace.library.kind
    found = _managed(effects, namespace, value, True)
    if terminal is None:
        if found is None and _is_harmless(namespace, value):
            return None
        return found or Acquisition(_soa_view(namespace, value) or kind("unknown"))
    traits = {row.trait for row in values.rows_for(namespace, terminal) if row.ends}
    if shown := traits & {"descriptor", "path"}:
        return Acquisition(kind("folder" if "path" in shown else "os.descriptor"))
    is_display = values.type_of(namespace, value) in _DISPLAYS
    own = found.kind if found else kind("value" if is_display else "unknown")
    called = terminal.body if isinstance(terminal, ast.Lambda) else terminal
    called = called.func if isinstance(called, ast.Call) else called
    ends = frozenset({called.attr} if isinstance(called, ast.Attribute) else ())
    return Acquisition(replace(own, ends=ends, with_ends=False))


def under_with(effects: Effects, namespace: Namespace, value: ast.expr) -> Acquisition | None:
    """Only what is known to close."""
    return _managed(effects, namespace, value, False)


def by_hand(effects: Effects, namespace: Namespace, value: ast.expr) -> Kind | None:
    """The kind of a value that may be ended without a `with`, if something then needs it."""
    found = _one_type(values.types_of(namespace, value) - {None})
    if isinstance(found, Namespace):
        closer = next((name for name in ("close", "aclose") if name in found.methods), None)
        found = _class_kind(found, closer, False, effects) if closer else None
    return found if isinstance(found, Kind) and can_be_needed(found) else None


def can_be_needed(kind: Kind) -> bool:
    return bool(
        kind.needs or kind.attributes or kind.unwinds or kind.traits & {"descriptor", "path"}
    )


def _is_harmless(namespace: Namespace, value: ast.expr) -> bool:
    rows = values.rows_of(namespace, value) if isinstance(value, ast.Call) else ()
    return bool(values.kind_of(namespace, value)) or any(row.opens == "data" for row in rows)


def _soa_view(namespace: Namespace, value: ast.expr) -> Kind | None:
    """For `read()` or `write()` of an unknown table, in a module that uses `scopeguard.soa`."""
    match value:
        case ast.Call(ast.Attribute(attr="read" | "write"), []) if used := soa_names(namespace.top):
            is_span = used & {"scopeguard.soa.span", "scopeguard.soa.Span"}
            return namespace.library.kind("scopeguard.span" if is_span else "scopeguard.rows")
    return None


def _managed(
    effects: Effects, namespace: Namespace, value: ast.expr, strict: bool
) -> Acquisition | None:
    kind = namespace.library.kind
    if isinstance(value, ast.IfExp):  # such as `open(path) if path else nullcontext(stdin)`
        first = _managed(effects, namespace, value.body, strict)
        return first or _managed(effects, namespace, value.orelse, strict)
    if isinstance(value, ast.Call):
        if values.is_closing(namespace, value):
            inner = _managed(effects, namespace, value.args[0], True)
            own = values.kind_of(namespace, value.args[0]) or (inner.kind if inner else None)
            return Acquisition(own or kind("unknown"))
        callee = values.callee_of(namespace, value.func)
        if callee and callee.is_decorated("makes_manager") and not callee.is_class:
            return _of_generator(callee, strict, effects)
        if callee and (usual := _as_usual(namespace, value)):
            return Acquisition(usual)
    found = _one_type(values.types_of(namespace, value))
    if isinstance(found, Namespace):
        return _of_class(found, strict, effects)
    if not isinstance(found, Kind) or not found.with_ends:
        return None
    return _giving(found, kind(found.enters)) if found.enters else Acquisition(found)


def _as_usual(namespace: Namespace, call: ast.Call) -> Kind | None:
    """What any `open` method gives, where the project's own is abstract or gives several sorts."""
    if not isinstance(call.func, ast.Attribute) or namespace.dotted(call.func):
        return None
    types = values.types_of(namespace, call)
    made = [each for each in types if isinstance(each, Namespace)]
    if types != values.UNKNOWN and not (len(made) > 1 and all(map(_inherited, made))):
        return None
    rows = namespace.library.rows(f".{call.func.attr}")
    kind = next((namespace.library.kind(row.opens) for row in rows if row.opens), None)
    return kind if kind and "stream" in kind.traits else None


def _inherited(cls: Namespace) -> Kind | None:
    rows = (row for base in cls.library_bases for row in cls.library.rows(base))
    return next((cls.library.kind(row.opens) for row in rows if row.opens), None)


def _one_type(types: values.Types) -> values.Type:
    """Kinds that fail alike, as two sorts of file do, count as one."""
    kinds = sorted((each for each in types if isinstance(each, Kind)), key=lambda each: each.name)
    is_alike = len(kinds) == len(types) and len({each.needs for each in kinds}) == 1
    return min(kinds, key=lambda each: len(each.gives)) if is_alike else values.agreed(types)


@summary(None)
def _of_generator(manager: Namespace, strict: bool, effects: Effects) -> Acquisition | None:
    kind = manager.library.kind
    if bound := effects.yielded_by(manager):
        return Acquisition(kind("value"), bound)
    yielded = [each.value for each in manager.yields if each.value]
    if not strict or len(yielded) != 1:
        return None
    known = values.type_of(manager, yielded[0])
    stays_open = isinstance(known, Kind) or known in _DISPLAYS  # as captured output does
    return _giving(
        kind("value"), replace(kind("value" if stays_open else "unknown"), ends=frozenset())
    )


@summary(None)
def _of_class(cls: Namespace, strict: bool, effects: Effects) -> Acquisition | None:
    candidates = [declared_terminal(cls), *_EXITS, "close", "aclose"] if strict else _EXITS
    terminal = next((name for name in candidates if name in cls.methods), None)
    inherited = _inherited(cls)
    if inherited and terminal not in (*_EXITS, declared_terminal(cls) or ""):
        return Acquisition(inherited) if inherited.with_ends else None
    if terminal is None or (kind := _class_kind(cls, terminal, strict, effects)) is None:
        return None
    enter = cls.method(terminal.replace("exit", "enter")) if terminal in _EXITS else None
    if enter is None or values.gives_self(enter):
        return Acquisition(kind) if kind.needs else None
    part = kind.attributes.get(enter.own_field(enter.returned[0]) or "")
    return _giving(kind, cls.library.kind(part or "unknown")) if part or strict else None


@summary(None)
def _class_kind(cls: Namespace, terminal: str, strict: bool, effects: Effects) -> Kind | None:
    unknown, ending = cls.library.kind("unknown"), classes.touches(cls, terminal)
    broken, suspect, reopeners, getters, gives = classes.after_terminal(cls, terminal, effects)
    is_guess = strict or not broken
    broken = broken if strict else broken or suspect
    parts = {field: classes.part_kind(cls, field).name for field in ending["closes"]}
    properties = {name for name, each in cls.methods.items() if each.is_decorated("makes_property")}
    needs = broken.union(*(_SYNTAX.get(name, ()) for name in broken))
    instance = cls.library.kind("instance")
    return replace(
        instance,
        ends=instance.ends & ending["reads"] | {terminal},
        with_ends=terminal in _EXITS,
        # Under `scoped` the author has said that the object is spent, so any other use is suspect.
        needs=frozenset(needs | {"*"} if strict else needs),
        guessed=is_guess,
        valid=(unknown.valid | getters) - needs - suspect,
        revives=unknown.revives if strict else frozenset(reopeners),
        gives=gives,
        attributes=parts
        | {name: gives.get(name, "data") for name in properties & (broken | gives.keys())},
    )
