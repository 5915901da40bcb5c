"""Calls that often fail, but not with the arguments that they are given here."""

import ast
from collections.abc import Container, Iterator

from scopeguard._compiler.checks.leaks.obligations import (
    Obligation,
    spelling,
)
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.values import argument, has_role, kind_of, rows_of

_HOPS = 3  # through variables


def cannot_fail(body: Namespace, call: ast.Call) -> bool:
    kind = kind_of(body, call.args[0]) if call.args else None
    is_descriptor = kind is not None and "descriptor" in kind.traits
    only_wraps = is_descriptor and any(row.owns for row in rows_of(body, call))
    is_sure = _opens_a_sure_path(body, call) or _only_starts_python(body, call)
    return only_wraps or is_sure or is_always_there(body, call)


def _only_starts_python(body: Namespace, call: ast.Call) -> bool:
    match call.args:
        case [ast.List([program, *_]), *_] if has_role(body, call, "fails_seldom"):
            return body.dotted(program) == "sys.executable"
    return False


def is_always_there(body: Namespace, call: ast.Call) -> bool:
    """Whether it asks for the null device, any free port, or a socket of this process."""
    match call.args:
        case [ast.Tuple([_, ast.Constant(0)]) | ast.Constant("/dev/null"), *_]:
            return True
        case [ast.Call(ast.Attribute(_, "getsockname"))]:
            return True
    return bool(call.args) and body.dotted(call.args[0]) == "os.devnull"


def _opens_a_sure_path(body: Namespace, call: ast.Call) -> bool:
    """Whether it writes in a new temporary folder, or reads a file that is shipped or listed."""
    if not (call.args and any(row.writes_by_mode for row in rows_of(body, call))):
        return False
    parts = list(ingredients(body, call.args[0]))
    if may_write(call):
        kinds = (kind_of(body, each) for each in parts if isinstance(each, ast.Call))
        return any(kind and "folder" in (kind.name, kind.enters) for kind in kinds)
    names = {each.id for each in parts if isinstance(each, ast.Name)}
    if "__file__" in names:
        return True
    for loop in body.module.ancestors(call):
        if isinstance(loop, ast.For) and isinstance(loop.iter, ast.Call):
            is_from_loop = any(spelling(each) in names for each in ast.walk(loop.target))
            if is_from_loop and has_role(body, loop.iter, "lists_files"):
                return True
    return False


def works_given(
    body: Namespace, call: ast.AST, obligation: Obligation, holders: Container[str]
) -> bool:
    """Whether a call is as good as sure to work, now that the acquisition has."""
    if not isinstance(call, ast.Call):
        return False
    rows, kind = rows_of(body, call), obligation.handle.kind
    if any(row.wraps for row in rows) and may_write(call):  # it has no header to read
        given = [*call.args, *(each.value for each in call.keywords)]
        if "stream" in kind.traits and any(spelling(each) in holders for each in given):
            return True
    if not (call.args and any(row.writes_by_mode or "0" in row.creates for row in rows)):
        return False
    if kind.enters or "path" in kind.traits:  # it makes an entry in the new temporary folder
        return any(spelling(each) in holders for each in ingredients(body, call.args[0]))
    return False


def may_write(call: ast.Call) -> bool:
    mode = argument(call, 1, "mode")
    return mode is not None and not str(getattr(mode, "value", "")).startswith("r")


def ingredients(body: Namespace, value: ast.expr, hops: int = _HOPS) -> Iterator[ast.AST]:
    """The parts of an expression, and of what its variables were given."""
    for node in ast.walk(value):
        yield node
        if hops and isinstance(node, ast.Name):
            for source, home in body.sources(node):
                if home is body:
                    yield from ingredients(body, source, hops - 1)
