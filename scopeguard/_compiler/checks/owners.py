"""The compile errors of affine locals, SG201 to SG206."""

import ast
from collections.abc import Collection, Iterator

from scopeguard._compiler.analysis.owners.fates import Fates, OwnerFate, Status
from scopeguard._compiler.analysis.owners.sites import (
    DROP,
    MOVE,
    OwningFunction,
    Use,
    find_owners,
)
from scopeguard._compiler.library import covers
from scopeguard._compiler.reports import Diagnostic, Label
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import namespace_of
from scopeguard._compiler.semantic.origins import assigned_pairs
from scopeguard._compiler.semantic.values import rows_of
from scopeguard._compiler.syntax.statements import own_statements

# For a name that no longer owns: the code, what happened, the label of its cause, and the fix.
_GONE = {
    Status.MOVED: (
        "SG201",
        "moved",
        "moved here",
        "use it before the move, or through what received it",
    ),
    Status.DROPPED: (
        "SG202",
        "dropped",
        "dropped here",
        "use it before the `drop`, or give it a new resource with `own`",
    ),
    Status.EXPIRED: (
        "SG202",
        "ended",
        "owned in a loop, so it ends with that iteration",
        "use it within the iteration, or `move` it to a name that outlives the loop",
    ),
}


def owner_diagnostics(module: Module) -> Iterator[Diagnostic]:
    functions, misplaced = find_owners(module)
    for call, reason, advice in misplaced:
        yield _not_lowered(module, call, reason, advice)
    for function in functions:
        if why := function.why_not_lowered():
            advice = "use `with scoped(...)`, or move the owner into a smaller function"
            yield _not_lowered(module, function.acquisitions[0].call, why, advice)
        fates = Fates(function)
        yield from _uses_after_end(module, fates)
        yield from _overwrites(module, fates)
        yield from _shared_names(function)
        yield from _untracked_transfers(function, fates)
        yield from _unmoved_escapes(function, fates)


def _not_lowered(module: Module, call: ast.Call, reason: str, advice: str) -> Diagnostic:
    message = f"this `own` cannot be lowered: {reason}"
    return Diagnostic("SG204", "error", module.location(call), message, advice)


def _labels(module: Module, found: Collection[OwnerFate], status: Status, text: str) -> list[Label]:
    causes = {fate.cause for fate in found if fate.status is status and fate.cause}
    return sorted(Label(module.location(cause), text) for cause in causes)


def _uses_after_end(module: Module, fates: Fates) -> Iterator[Diagnostic]:
    for name, found in fates.reads.items():
        shown = {fate.status for fate in found if not fate.is_guess}
        for status in sorted(_GONE, key=lambda each: each not in shown):
            code, verb, label, advice = _GONE[status]
            if labels := _labels(module, found, status, label):
                is_certain = all(fate.status in _GONE for fate in found)
                when = f"has {'been ' * (status is not Status.EXPIRED)}{verb}"
                when = when if is_certain else when.replace("has", "may have")
                message = f"`{name.id}` is used after it {when}"
                error = Diagnostic(
                    code, "error", module.location(name), message, advice, (*labels,)
                )
                yield error if status in shown else _as_guess(error)
                break


def _overwrites(module: Module, fates: Fates) -> Iterator[Diagnostic]:
    for node, found in fates.overwrites.items():
        for name in sorted({fate.name for fate in found if fate.status is Status.LIVE}):
            is_deleted = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del)
            verb = "deleted" if is_deleted else "overwritten"
            error = Diagnostic(
                "SG203",
                "error",
                module.location(node),
                f"`{name}` is {verb} while it may still own a resource",
                f"call `drop({name})` or `move({name})` first, or use another name",
                tuple(_labels(module, found, Status.LIVE, "owned here")),
            )
            is_shown = any(f[:2] == (name, Status.LIVE) and not f.is_guess for f in found)
            yield error if is_shown else _as_guess(error)


def _as_guess(error: Diagnostic) -> Diagnostic:
    return error._replace(severity="warning", stops_import=False)


def _shared_names(function: OwningFunction) -> Iterator[Diagnostic]:
    module = function.module
    scope = module.scopes[function.node]
    for name in sorted(function.names):
        for binding in scope.bindings[name]:
            if binding.scope is not scope:
                message = f"`{name}` is an owner, which an inner function may not rebind"
                advice = "return the new value from the inner function instead"
                yield Diagnostic("SG203", "error", module.location(binding.node), message, advice)


def _untracked_transfers(function: OwningFunction, fates: Fates) -> Iterator[Diagnostic]:
    """Each `move` or `drop` that would leave its owner armed, to be ended a second time."""
    module = function.module
    for statement in function.node.body:
        for node in ast.walk(statement):
            if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load):
                for marker in (MOVE, DROP):
                    if module.may_be(node, marker) and (
                        why := _why_untracked(function, fates, node)
                    ):
                        word = marker.rpartition(".")[2]
                        call = module.parent(node)
                        is_callee = isinstance(call, ast.Call) and call.func is node
                        where = module.location(call if is_callee else node)
                        message = f"this `{word}` cannot be tracked: {why}"
                        advice = f"write `{word}(name)` in the owner's function, with its own name"
                        yield Diagnostic("SG205", "error", where, message, advice)


def _why_untracked(function: OwningFunction, fates: Fates, marker: ast.expr) -> str | None:
    call = function.module.parent(marker)
    if isinstance(call, ast.Assign) and all(isinstance(each, ast.Name) for each in call.targets):
        return None  # another name for the marker
    if not isinstance(call, ast.Call) or call.func is not marker:
        return "it is passed on, not called"
    names = (name for each in (*call.args, *call.keywords) for name in _carried(each))
    for name in names:
        mention = function.mentions.get(name)
        if mention is None:
            if owner := _aliased_owner(function, name):
                return f"`{name.id}` is only another name for the owner `{owner.id}`"
        elif not function.is_direct(name):
            return f"`{name.id}` is in a closure, a comprehension or an f-string"
        elif mention.site is not call:
            return f"`{name.id}` must be its only argument"
        elif mention.role is Use.DROP and _statuses(fates, name) == {Status.PLAIN}:
            is_switched_off = any(a.target not in fates.overwrites for a in function.acquisitions)
            return None if is_switched_off else f"`{name.id}` owns nothing here"
    return None


def _statuses(fates: Fates, name: ast.Name) -> set[Status]:
    return {fate.status for fate in fates.reads.get(name, ())}


def _carried(value: ast.AST) -> Iterator[ast.Name]:
    """The names whose values an expression is, or holds."""
    if isinstance(value, ast.Name):
        yield value
    elif isinstance(value, ast.IfExp):
        yield from (*_carried(value.body), *_carried(value.orelse))
    elif isinstance(value, (ast.Tuple, ast.List, ast.Set, ast.Dict, ast.BoolOp, ast.keyword)):
        yield from (name for child in ast.iter_child_nodes(value) for name in _carried(child))


def _aliased_owner(function: OwningFunction, name: ast.Name) -> ast.Name | None:
    """The owner that `name` gets its value from, by `name = f` or `for name in (f, g)`."""
    for binding in function.module.scope_of(name).lookup(name.id):
        is_loop = isinstance(binding.node, (ast.For, ast.comprehension))
        value = getattr(binding.node, "iter", None) if is_loop else binding.value
        for source in _carried(value) if value else ():
            if source in function.mentions and function.mentions[source].role is Use.BORROW:
                return source
    return None


def _unmoved_escapes(function: OwningFunction, fates: Fates) -> Iterator[Diagnostic]:
    """Owners that leave the function in a way that does not move them, and so leave it ended."""
    module, mentions = function.module, function.mentions
    handed_on = {name.id for name, each in mentions.items() if each.role is Use.MOVE}
    for value, how in _outgoing(function):
        for name in (*_carried(value), *_read_later(function, value)):
            owner = name if name in mentions else _aliased_owner(function, name)
            if owner is None or owner.id in handed_on or mentions[owner].role is not Use.BORROW:
                continue
            if Status.LIVE in _statuses(fates, owner):
                yield Diagnostic(
                    "SG206",
                    "warning",
                    module.location(name),
                    f"`{owner.id}` is {how} without being moved, so it still ends here",
                    f"hand it over with `move({owner.id})`, and pass on the result of that",
                    tuple(_labels(module, fates.reads[owner], Status.LIVE, "owned here")),
                    stops_import=False,
                )


def _read_later(function: OwningFunction, value: ast.expr) -> Iterator[ast.Name]:
    """The owners that a lambda, a generator expression or a lazy iterator has yet to read."""
    now: list[ast.expr] = []
    later: list[ast.AST] = []
    if isinstance(value, ast.Lambda):
        later = [value.body]
    elif isinstance(value, ast.GeneratorExp):
        first, *rest = value.generators
        now, later = [first.iter], [value.elt, *first.ifs, *rest]
    elif isinstance(value, ast.Call) and function.module.qualified(value.func):
        rows = rows_of(namespace_of(function.module, value), value)
        lazy = (row.wraps for row in rows if row.trait == "iterable")
        slots = frozenset().union(*lazy, *(row.returns for row in rows if not row.trait))
        now = [each for position, each in enumerate(value.args) if covers(slots, position)]
    for source in now:
        if isinstance(source, ast.Name):
            yield source
        yield from _read_later(function, source)
    names = (node for part in later for node in ast.walk(part) if isinstance(node, ast.Name))
    yield from (name for name in names if name in function.mentions)


def _outgoing(function: OwningFunction) -> Iterator[tuple[ast.expr, str]]:
    scope = function.module.scopes[function.node]
    for statement in own_statements(function.node.body):
        if isinstance(statement, ast.Return) and statement.value:
            yield statement.value, "returned"
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)):
            for target, value in assigned_pairs(statement):
                root = target
                while isinstance(root, (ast.Attribute, ast.Subscript)):
                    root = root.value
                if isinstance(root, ast.Name):
                    is_parameter = any(each.kind == "parameter" for each in scope.lookup(root.id))
                    if scope.owner(root.id) is not scope or (is_parameter and root is not target):
                        yield value, "stored"
