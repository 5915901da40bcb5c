"""What an expression refers to, as a dotted name: by its binding, never by its spelling."""

import ast
import builtins

from scopeguard._compiler.semantic.bindings import Binding, Scope
from scopeguard._exports import EXPORTS

_ALIAS_HOPS = 8  # also ends a cycle of aliases
_FROM_A_STAR = ""  # the candidate that a later `import *` adds
_STAR_EXPORTS = {
    "scopeguard": frozenset(EXPORTS),
    "scopeguard.soa": frozenset({"allocate", "span"}),
    "scopeguard.trail": frozenset({"Cell", "commit_to", "mark", "scope", "undo_to"}),
}


def qualified(expression: ast.expr, scope: Scope) -> str | None:
    """`scopeguard.scoped`, `os.path.join` or `builtins.open`, where every binding agrees."""
    found = candidates(expression, scope)
    return (found.pop() or None) if len(found) == 1 else None


def presumed(expression: ast.expr, scope: Scope) -> str | None:
    """As `qualified`, if no later `import *` binds the name. Enough to check, but not to lower."""
    found = candidates(expression, scope) - {_FROM_A_STAR}
    return found.pop() if len(found) == 1 else None


def candidates(expression: ast.expr, scope: Scope, hops: int = _ALIAS_HOPS) -> set[str | None]:
    """All that an expression may refer to. Anything without a dotted name is false."""
    suffix = ""
    while isinstance(expression, ast.Attribute):
        suffix = f".{expression.attr}{suffix}"
        expression = expression.value
    if not isinstance(expression, ast.Name) or not hops:
        return {None}
    return {base and base + suffix for base in _name_candidates(expression.id, scope, hops)}


def _name_candidates(name: str, scope: Scope, hops: int) -> set[str | None]:
    owner = scope.owner(name)
    key = (name, hops)
    if key not in owner.resolved:
        owner.resolved[key] = _resolve(name, owner, hops) or {None}
    return owner.resolved[key]


def _resolve(name: str, owner: Scope, hops: int) -> set[str | None]:
    bindings = [each for each in owner.bindings.get(name, ()) if each.kind != "annotation"]
    if owner.parent is None:  # `open = open` keeps the builtin, against later patches
        bindings = [each for each in bindings if getattr(each.value, "id", None) != name]
    found = {target for binding in bindings for target in _targets(binding, hops)}
    if owner.parent is None:
        return _with_star_imports(name, owner, bindings, found)
    if owner.is_class and _may_be_global(name, owner.root):
        found |= _name_candidates(name, owner.root, hops)  # until the class body binds it
    return found


def _may_be_global(name: str, module: Scope) -> bool:
    return name in module.bindings or bool(module.star_imports) or hasattr(builtins, name)


def _targets(binding: Binding, hops: int) -> set[str | None]:
    if binding.value is not None:
        return candidates(binding.value, binding.scope, hops - 1)
    return {binding.imported}


def _with_star_imports(
    name: str, module: Scope, bindings: list[Binding], found: set[str | None]
) -> set[str | None]:
    bound_at = max((getattr(binding.node, "lineno", 0) for binding in bindings), default=0)
    unknown_at = 0
    for star in module.star_imports:
        exports = None if star.level else _STAR_EXPORTS.get(star.module or "")
        if exports is None:
            unknown_at = star.lineno
        elif name in exports:
            found.add(f"{star.module}.{name}")
            bound_at = max(bound_at, star.lineno)
    if not found and hasattr(builtins, name):
        found.add(f"builtins.{name}")
    if unknown_at and unknown_at >= bound_at and found != {"scopeguard.rt"}:
        found.add(_FROM_A_STAR)  # it may bind any name, though hardly our private one
    return found
