"""Whether a class ever ends a resource that it keeps."""

import ast

from scopeguard._compiler.checks.leaks.evaluation import has_only_known_bases
from scopeguard._compiler.checks.leaks.obligations import Fate, Obligation, Outcome
from scopeguard._compiler.checks.leaks.ownership import CALLEES
from scopeguard._compiler.library import Kind, covers
from scopeguard._compiler.semantic.namespaces import Namespace, namespace_of
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import rows_of, types_of
from scopeguard._compiler.syntax.statements import own_statements


def uses_of_field(cls: Namespace, field: str, kind: Kind) -> list[Outcome] | None:
    """What each method of the class's family does with a field. None if other code has a hand."""
    users = _users(cls.at(cls.scope.root), field)
    if users is None or not has_only_known_bases(cls):
        return None
    methods = {m for each in cls.lineage for m in (*each.methods.values(), *users.get(each, ()))}
    ordered = sorted(methods, key=lambda each: getattr(each.node, "lineno", 0))
    return [CALLEES.field(each, field, kind) for each in ordered if each.self_name]


@summary(None)
def _users(top: Namespace, field: str) -> dict[Namespace, set[Namespace]] | None:
    """The methods that mention a field, under their class and each of its bases."""
    found: dict[Namespace, set[Namespace]] = {}
    for node in _mentions(top).get(field, ()):
        home = namespace_of(top.module, node)
        while isinstance(home.node, ast.expr):
            home = home.outer
        if not home.own_field(node):
            return None
        for cls in home.outer.lineage:
            found.setdefault(cls, set()).add(home)
    return found


def is_neglected(uses: list[Outcome], cls: Namespace) -> bool:
    has_fallback = cls.method("__getattr__")  # which may pass `close` on to the field
    return not has_fallback and all(each.fate is Fate.BORROWS for each in uses)


def is_global(cls: Namespace) -> bool:
    """Whether its module makes an instance as it loads, which lasts as long as the process."""
    top = cls.at(cls.scope.root)
    lines = (e for e in top.statements() if isinstance(e, (ast.Assign, ast.AnnAssign, ast.Expr)))
    calls = (node for each in lines for node in ast.walk(each) if isinstance(node, ast.Call))
    return any(top.definition(each.func) is cls for each in calls)


def may_hold_nothing(body: Namespace, field: str, obligation: Obligation) -> bool:
    """Whether it is never used, only a fallback, or perhaps a view of the caller's stream."""
    call, cls = obligation.call, body.outer
    assert call is not None
    if obligation.handle.kind.starts_idle and not cls.method("close"):
        mentions = _mentions(body.at(body.scope.root)).get(field, ())
        if all(isinstance(getattr(each, "ctx", None), ast.Store) for each in mentions):
            return True
    constructor = cls.method("__init__")
    if constructor and constructor is not body and type(body.module.parent(call)) is ast.Assign:
        for statement in getattr(constructor.node, "body", ()):
            match statement:
                case ast.Assign([target], ast.Call()) if constructor.own_field(target) == field:
                    return True
    wraps = any(row.trait == "stream" and covers(row.wraps, 0) for row in rows_of(body, call))
    match call.args:
        case [ast.Name() as given, *_] if wraps:
            return None in types_of(body, given)
    return False


def overwriting(body: Namespace, outcome: Outcome, uses: list[Outcome]) -> ast.AST | None:
    """Where a method always replaces what the constructor always opens, and leaves it open.

    A method that the module calls is left out, since its caller may have closed the field.
    """
    module = body.module
    is_constructor = getattr(body.node, "name", "") == "__init__"
    if not is_constructor or module.parent(module.parent(outcome.stores[0])) is not body.node:
        return None
    called = _mentions(body.at(body.scope.root))
    for loss in (loss for each in uses if each.fate is Fate.BORROWS for loss in each.losses):
        match loss.place, module.index.parents.get(loss.place):
            case ast.Assign(value=ast.Call()), ast.FunctionDef(name, body=suite):
                earlier = own_statements(suite[: suite.index(loss.place)])
                is_guarded = any(isinstance(each, (ast.Return, ast.Raise)) for each in earlier)
                if not (name.startswith("_") or name in called or is_guarded):
                    return loss.place
    return None


@summary({})
def _mentions(top: Namespace) -> dict[str, list[ast.expr]]:
    """The module's attributes by name, with the strings that `getattr` is given."""
    found: dict[str, list[ast.expr]] = {}
    by_type = top.module.index.by_type
    for node in by_type.get(ast.Attribute, ()):
        found.setdefault(node.attr, []).append(node)
    for call in by_type.get(ast.Call, ()):
        match call:
            case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(name)), *_]):
                found.setdefault(name, []).append(call)
    return found
