"""What the form of an assignment to an item or a slice says about its effect."""

import ast

from scopeguard._compiler.analysis.watching.reading import Reading
from scopeguard._compiler.semantic.namespaces import namespace_of


def replaces_list_items(reading: Reading, target: ast.Subscript) -> bool:
    """Whether, on a list, the index is no slice, or each item is computed from its old value."""
    match target.slice, _assigned(reading, target):
        case ast.Slice(None, None, None), ast.ListComp(item, [ast.comprehension(_, items, [])]):
            picks = isinstance(item, ast.Subscript) and _is_same(reading, item.value, target.value)
            return not picks and _is_same(reading, items, target.value)
        case ast.Constant() | ast.UnaryOp() | ast.BinOp() as index, _:  # slices have no arithmetic
            return not isinstance(getattr(index, "value", None), str)
    match _sole_loop(reading, target.slice):
        case ast.For(ast.Name(), ast.Call(counter)):
            return reading.name(counter) == "builtins.range"
        case ast.For(ast.Tuple([count, _]), iterable):
            counter = getattr(reading.bare(iterable), "func", iterable)
            is_count = _is_same(reading, count, target.slice)
            return is_count and reading.name(counter) == "builtins.enumerate"
    return False


def is_own_key(reading: Reading, target: ast.Subscript) -> bool:
    """Is this the `d[k]` of `for k in d` or `for k, v in d.items()`? That key is present."""
    loop, owner = _sole_loop(reading, target.slice), reading.bare(target.value)
    if loop is None or len(reading.module.scope_of(owner).lookup(getattr(owner, "id", ""))) != 1:
        return False
    key, mapping = loop.target, reading.bare(loop.iter)
    match key, mapping:
        case ast.Tuple([first, _]), ast.Call(ast.Attribute(viewed, "items")):
            key, mapping = first, viewed
    return _is_same(reading, key, target.slice) and _is_same(reading, mapping, owner)


def is_reordering(reading: Reading, target: ast.Subscript) -> bool:
    """Whether a slice gets the list's own items, sorted, reversed, sliced or picked by index."""
    pending = [_assigned(reading, target)]
    for value in pending:
        match value:
            case ast.BinOp(left, ast.Add(), right):
                pending += (left, right)
            case ast.Subscript(whole) | ast.Starred(whole) | ast.ListComp(whole):
                pending.append(whole)
            case ast.List(parts) | ast.Tuple(parts) if parts:
                pending += parts
            case ast.Call(function, [items, *_]) if reading.has(function, "keeps_items"):
                pending.append(items)
            case _ if value is None or not _is_same(reading, value, target.value):
                return False
    return True


def _assigned(reading: Reading, target: ast.Subscript) -> ast.expr | None:
    """What a slice is given, or what that variable was given, if that happens in one place."""
    statement = reading.module.parent(target)
    if not (isinstance(statement, ast.Assign) and isinstance(target.slice, ast.Slice)):
        return None
    sources = namespace_of(reading.module, statement).sources(statement.value)
    return sources[0][0] if len(sources) == 1 else statement.value


def _sole_loop(reading: Reading, name: ast.expr) -> ast.For | None:
    """The `for` whose body this name is in, if only that and other such loops bind the name."""
    binders = [each.node for each in reading.module.scope_of(name).lookup(getattr(name, "id", ""))]
    loops = [each for each in binders if isinstance(each, ast.For)]
    around = (e for e in loops if e.lineno <= name.lineno <= (e.body[-1].end_lineno or 0))
    return max(around, key=lambda each: each.lineno, default=None) if loops == binders else None


def _is_same(reading: Reading, one: ast.expr, other: ast.expr) -> bool:
    return reading.path(one) == reading.path(other)
