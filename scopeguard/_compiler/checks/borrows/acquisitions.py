"""What a `with` item acquires: what `as` binds, what ends it, and whether that closes it."""

import ast
from dataclasses import replace
from typing import NamedTuple

from scopeguard._compiler.checks.borrows import library
from scopeguard._compiler.checks.borrows.classes import ClassFacts
from scopeguard._compiler.checks.borrows.effects import Effects, effect_of_method
from scopeguard._compiler.checks.borrows.kinds import Kind
from scopeguard._compiler.checks.borrows.library import KINDS
from scopeguard._compiler.checks.borrows.loans import Shape, Step
from scopeguard._compiler.checks.borrows.names import Namespace, is_none, receiver_of
from scopeguard._compiler.syntax.statements import WITHS

_HOPS = 5  # of aliases and factories
_DISPLAYS = (ast.List, ast.Dict, ast.Set, ast.Tuple, ast.ListComp, ast.DictComp, ast.Constant)
_EXITS = ("__exit__", "__aexit__")


class Acquisition(NamedTuple):
    kind: Kind  # of the value itself
    bound: tuple[Shape, ...]  # what `as` gets
    closes: bool = True

    @classmethod
    def of(cls, kind: Kind, bound: Kind | None = None, closes: bool = True) -> "Acquisition":
        return cls(kind, (Shape(bound or kind, direct=True),), closes)


def scoped_arguments(
    namespace: Namespace, item: ast.expr
) -> tuple[ast.expr, ast.expr | None] | None:
    """The value and the explicit terminal, if this is a call of `scoped`."""
    if not isinstance(item, ast.Call) or namespace.qualified(item.func) != "scopeguard.scoped":
        return None
    value, terminal = argument(item, 0, "value"), argument(item, 1, "terminal")
    if value is None:
        return None
    return (value, None if terminal is None or is_none(terminal) else terminal)


def argument(call: ast.Call, position: int, keyword: str) -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


class Acquisitions:
    def __init__(self, effects: Effects) -> None:
        self._effects = effects

    def under_scoped(
        self, namespace: Namespace, value: ast.expr, terminal: ast.expr | None
    ) -> Acquisition | None:
        """Anything is a resource here, unless it is known to be a mere result."""
        known = self._find(namespace, value, strict=True)
        if terminal is None:
            found = known or Acquisition.of(KINDS["resource"])
            return None if found.bound[0].kind is KINDS["result"] else found
        kind = library.ENDED_BY.get(namespace.qualified(terminal) or "") or (known and known.kind)
        kind = kind or KINDS["value" if isinstance(value, _DISPLAYS) else "resource"]
        return Acquisition.of(replace(kind, terminals=_methods_called_by(terminal)))

    def under_with(self, namespace: Namespace, value: ast.expr) -> Acquisition | None:
        """Only what is known to close."""
        found = self._find(namespace, value, strict=False)
        return found if found and found.closes and found.kind is not KINDS["result"] else None

    def _find(
        self, namespace: Namespace, value: ast.expr, strict: bool, hops: int = _HOPS
    ) -> Acquisition | None:
        if not hops:
            return None
        if isinstance(value, (ast.Await, ast.NamedExpr)):
            return self._find(namespace, value.value, strict, hops - 1)
        if isinstance(value, ast.IfExp):  # such as `open(path) if path else nullcontext(stdin)`
            sides = [
                self._find(namespace, each, strict, hops - 1) for each in (value.body, value.orelse)
            ]
            closing = [side for side in sides if side and side.kind is not KINDS["result"]]
            return closing[0] if closing else sides[0]
        if isinstance(value, ast.Call):
            return self._called(namespace, value, strict, hops - 1)
        found = self._agreed(namespace.sources(value), strict, hops - 1)
        if not found or not _is_bound_by_with(namespace, value):
            return found
        # It is what a manager gave, so how that manager ended it says nothing about its own exit.
        kind, path, _ = found.bound[0]
        closes = kind.exit_closes and (strict or kind.needs is not None)
        return None if path else Acquisition.of(kind, closes=closes)

    def _agreed(
        self, sources: list[tuple[ast.expr, Namespace]], strict: bool, hops: int
    ) -> Acquisition | None:
        found = {self._find(namespace, value, strict, hops) for value, namespace in sources}
        return found.pop() if len(found) == 1 else None

    def _called(
        self, namespace: Namespace, call: ast.Call, strict: bool, hops: int
    ) -> Acquisition | None:
        callee, name = call.func, namespace.qualified(call.func)
        if name in library.CLOSERS and call.args:
            inner = self._find(namespace, call.args[0], True, hops)
            kind = inner.kind if inner else KINDS["resource"]
            return Acquisition.of(replace(kind, terminals=frozenset({"close", "aclose"})))
        if name in library.OPENERS:
            return _opened(library.OPENERS[name], call)
        definition = namespace.definition(callee)
        if definition is None and isinstance(callee, ast.Attribute):
            definition = namespace.bound_method(callee)
        if definition is None:
            if isinstance(callee, ast.Attribute):
                opened = _opened_by_method(namespace, call, callee)
            else:
                opened = _chosen_opener(namespace, callee)
            return _opened(opened, call) if opened else None
        if strict not in definition.acquired:
            definition.acquired[strict] = None  # for a factory that calls itself
            definition.acquired[strict] = self._defined(definition, strict)
        return definition.acquired[strict]

    def _defined(self, definition: Namespace, strict: bool) -> Acquisition | None:
        if definition.is_class:
            return self._instance(definition, strict)
        if not definition.decorators.isdisjoint(library.MANAGER_DECORATORS):
            return self._managed(definition, strict)
        return None if definition.is_opaque else self._agreed(_returned(definition), strict, _HOPS)

    def _managed(self, manager: Namespace, strict: bool) -> Acquisition | None:
        """What a `@contextmanager` or `@affine` generator yields."""
        if shapes := self._effects.yielded_by(manager):
            bound = tuple(shape._replace(direct=not shape.path) for shape in shapes)
            return Acquisition(KINDS["value"], bound)
        yields = [node.value for node in ast.walk(manager.node) if isinstance(node, ast.Yield)]
        if len(yields) != 1 or (yielded := yields[0]) is None:
            return None
        known = self._find(manager, yielded, strict=True)
        kind = known.kind if known else KINDS["resource"]
        if ending := _ending_of(manager, yielded):
            kind = library.ENDED_BY.get(ending) or replace(kind, terminals=frozenset({ending}))
            return Acquisition.of(KINDS["value"], kind)
        if not strict:
            return None
        sources = [value for value, _ in manager.sources(yielded)] or [yielded]
        if (known and kind.needs is not None) or all(
            isinstance(each, _DISPLAYS) for each in sources
        ):
            kind = KINDS["value"]  # such as a buffer of captured output, which stays open
        return Acquisition.of(KINDS["value"], replace(kind, terminals=frozenset()))

    def _instance(self, cls: Namespace, strict: bool) -> Acquisition | None:
        declared = _declared_terminal(cls) if strict else None
        exit_method = next((name for name in _EXITS if name in cls.methods), None)
        inherited = next(filter(None, map(library.OPENERS.get, cls.library_bases)), None)
        if inherited and not declared and not exit_method:
            return Acquisition.of(inherited, closes=inherited.exit_closes)
        closer = next((name for name in ("close", "aclose") if name in cls.methods), None)
        terminal = declared or exit_method or (closer if strict else None)
        if terminal is None:
            return None
        facts = ClassFacts(cls)
        parts = {name: self._part(cls, name) for name in facts.touches(terminal).closes}
        kind = self._class_kind(facts, terminal, parts, strict)
        entered = cls.method(terminal.replace("exit", "enter")) if terminal in _EXITS else None
        bound = self._entered(entered, kind, parts) if entered else kind
        if bound is None:
            return Acquisition.of(kind, KINDS["resource"]) if strict else None
        return Acquisition.of(kind, bound) if strict or bound.needs != frozenset() else None

    def _part(self, cls: Namespace, field: str) -> Kind:
        sources = [source for source in cls.field_sources.get(field, ()) if not is_none(source[0])]
        known = self._agreed(sources, True, _HOPS)
        return known.kind if known else KINDS["resource"]

    def _entered(self, enter: Namespace, kind: Kind, parts: dict[str, Kind]) -> Kind | None:
        """The kind of what `__enter__` returns, if the exit closes that."""
        returned = [value for value, _ in _returned(enter)]
        if all(isinstance(each, ast.Name) and each.id == enter.self_name for each in returned):
            return kind
        return parts.get(enter.own_field(returned[0]) or "")

    def _class_kind(
        self, facts: ClassFacts, terminal: str, parts: dict[str, Kind], strict: bool
    ) -> Kind:
        cls = facts.cls
        broken = facts.broken_by(terminal)
        results: dict[str, Kind] = {}
        for field, part in parts.items():
            holder = Shape(part, (Step("field", field, cls),))
            for name in cls.methods:
                if field in facts.touches(name).reads:
                    returns = effect_of_method(self._effects, cls, name, holder).returns
                    results.update((name, shape.kind) for shape in returns if not shape.path)
        properties = {name for name in broken | results.keys() if cls.methods[name].is_property}
        closers = facts.touches(terminal).reads & library.CLOSING_METHODS & cls.methods.keys()
        unknown = KINDS["resource"]
        syntax = {
            "__getitem__": ("[]", "[:]"),
            "__next__": ("__iter__",),
            "__aiter__": ("__iter__",),
        }
        broken = broken.union(*(syntax.get(name, ()) for name in broken))
        return Kind(
            "resource",
            traits=frozenset({"iterable", "stream"}),
            # Under `scoped`, the author has said that the object is spent.
            needs=None if strict else broken,
            valid=(unknown.valid | facts.getters()) - broken,
            results=results,
            attributes={**parts, **{name: results.get(name) for name in properties}},
            terminals=frozenset({terminal, *closers}),
            revives=unknown.revives if strict else facts.reopeners(terminal),
            keepsake="afterwards",
            methods=frozenset(name for name, each in cls.methods.items() if not each.is_property),
        )


def _is_bound_by_with(namespace: Namespace, value: ast.expr) -> bool:
    bindings = namespace.scope.lookup(value.id) if isinstance(value, ast.Name) else ()
    return any(isinstance(binding.node, WITHS) for binding in bindings)


def _chosen_opener(namespace: Namespace, callee: ast.expr) -> Kind | None:
    """For `opener = gzip.open if packed else open`."""
    kinds = {
        library.OPENERS.get(home.qualified(side) or "")
        for value, home in namespace.sources(callee)
        for side in ((value.body, value.orelse) if isinstance(value, ast.IfExp) else (value,))
    }
    return kinds.pop() if len(kinds) == 1 else None


def _opened(kind: Kind, call: ast.Call) -> Acquisition:
    if kind in library.WHEN_KEPT and _may_be_kept(call):
        kind = library.WHEN_KEPT[kind]
    return Acquisition.of(kind, KINDS[kind.enters] if kind.enters else None, kind.exit_closes)


def _may_be_kept(call: ast.Call) -> bool:
    return any(
        keyword.arg in ("delete", None) and getattr(keyword.value, "value", None) is not True
        for keyword in call.keywords
    )


def _opened_by_method(namespace: Namespace, call: ast.Call, callee: ast.Attribute) -> Kind | None:
    if callee.attr in ("read", "write") and not call.args:
        return _view_kind(namespace, callee.value)
    if callee.attr == "open":  # of a path or an archive; a module's `open` could be anything
        return None if namespace.qualified(callee) else KINDS["file"]
    return library.OPENERS.get(f".{callee.attr}")


def _view_kind(namespace: Namespace, lender: ast.expr) -> Kind | None:
    made_by = namespace.type_of(lender)
    if made_by is not None:
        return library.LENDERS.get(made_by) if isinstance(made_by, str) else None
    text = namespace.module.source.text
    if "scopeguard" not in text or "soa" not in text:
        return None
    # An element of a span is a plain number, so only a module without spans surely has rows.
    return KINDS["span" if "span" in text.lower() else "rows"]


def _returned(function: Namespace) -> list[tuple[ast.expr, Namespace]]:
    if isinstance(function.node, ast.Lambda):
        return [(function.node.body, function)]
    values = (each.value for each in function.statements() if isinstance(each, ast.Return))
    return [(value, function) for value in values if value and not is_none(value)]


def _methods_called_by(terminal: ast.expr) -> frozenset[str]:
    """`release`, for `Lease.release` and for `lambda lease: lease.release()`."""
    if isinstance(terminal, ast.Lambda) and isinstance(terminal.body, ast.Call):
        terminal = terminal.body.func
    return frozenset({terminal.attr} if isinstance(terminal, ast.Attribute) else ())


def _declared_terminal(cls: Namespace) -> str | None:
    for each in cls.lineage:
        for decorator in getattr(each.node, "decorator_list", ()):
            called = isinstance(decorator, ast.Call)
            if each.outer.qualified(decorator.func if called else decorator) == "scopeguard.affine":
                named = argument(decorator, 0, "terminal") if called else None
                return str(getattr(named, "value", "close"))
    return None


def _ending_of(manager: Namespace, yielded: ast.expr) -> str | None:
    """The method or function that a generator always ends its yielded variable with."""
    match yielded:
        case ast.Call(maker, [inner]) if manager.qualified(maker) == "pathlib.Path":
            yielded = inner
    if not isinstance(yielded, ast.Name):
        return None
    pending = list(getattr(manager.node, "body", ()))
    for statement in pending:
        if isinstance(statement, ast.Try):
            pending.extend(statement.body + statement.finalbody)
        call = statement.value if isinstance(statement, ast.Expr) else None
        call = call.value if isinstance(call, ast.Await) else call
        if not isinstance(call, ast.Call) or call.lineno < yielded.lineno:
            continue
        function = manager.qualified(call.func)
        if function in library.ENDED_BY and call.args and _is_name(call.args[0], yielded.id):
            return function
        method: str | None = getattr(call.func, "attr", None)
        if method in library.CLOSING_METHODS and _is_name(receiver_of(call), yielded.id):
            return method
    return None


def _is_name(expression: ast.expr | None, name: str) -> bool:
    return isinstance(expression, ast.Name) and expression.id == name
