"""Whether an operation that fails in practice is likely to fail just here.

The network, a child process or a document can let any program down. Opening a file, converting a
number or a project's own check fails only for a bad value, and bad values come from outside.
"""

import ast
from collections.abc import Collection, Sequence
from typing import NamedTuple

from scopeguard._compiler.checks.leaks.obligations import (
    CONSTRUCTORS,
    is_as_passed,
    is_parameter,
    last_name,
    spelling,
    start,
)
from scopeguard._compiler.checks.leaks.sure_calls import ingredients, may_write
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import argument, has_role, kind_of, rows_of

_SENDS = ("send", "sendall", "send_all")
_RECEIVES = ("recv", "recv_into", "receive", "receive_some")


class Suspects(NamedTuple):
    """A call fails only if one of its values is bad. Which would make that likely?"""

    paths: Sequence[ast.expr] = ()  # one that the caller gave, and nothing has tried yet
    checked: Sequence[ast.expr] = ()  # one that the caller gave, or that the resource did
    others: Sequence[ast.expr] = ()  # one that the resource gave


def suspects_of(body: Namespace, call: ast.Call) -> Suspects | None:
    """For a library's call. None where the cause lies outside the program."""
    rows = rows_of(body, call)
    creates = any(row.writes_by_mode for row in rows) and may_write(call)
    if not (creates or any("fails_on_arguments" in row.roles for row in rows)):
        return None
    return Suspects(paths=_operands(body, call))


def _operands(body: Namespace, call: ast.Call) -> tuple[ast.expr, ...]:
    if isinstance(call.func, ast.Attribute):
        kind = kind_of(body, call.func.value)
        if kind and kind.name == "pathlib.Path":
            return (call.func.value,)
    is_about_two = any("1" in row.creates for row in rows_of(body, call))
    return tuple(call.args[: 1 + is_about_two])


def suspects_of_parsing(body: Namespace, text: ast.expr) -> Suspects:
    """Code that picks a field out by its position knows what stands there."""
    indexes = (each.slice for each in ingredients(body, text) if isinstance(each, ast.Subscript))
    is_whole = all(isinstance(getattr(each, "value", 0), str) for each in indexes)
    return Suspects(checked=(text,) if is_whole else ())


def inputs_of(body: Namespace, value: ast.expr) -> set[str]:
    """The parameters and fields that a value is made from."""
    parts = (each for each in ingredients(body, value) if isinstance(each, ast.expr))
    given = (e for e in parts if is_parameter(body, getattr(e, "id", "")) or body.own_field(e))
    return set(map(ast.unparse, given))


def is_likely(
    body: Namespace,
    call: ast.Call,
    suspects: Suspects | None,
    acquisition: ast.Call,
    holders: Collection[str],
) -> bool:
    name = body.dotted(call.func)
    if suspects is None and name and name == body.dotted(acquisition.func):
        suspects = Suspects(paths=_operands(body, call))  # it has just worked once
    if suspects is None:
        return not (
            _reads_shipped(body, call, acquisition, holders)
            or _stays_at_home(body, call)
            or _awaits_an_answer(body, call)
            or _needs_no_database_file(call, acquisition)
        )
    return (
        any(_is_untried(body, call, each) for each in suspects.paths)
        or any(_is_given(body, each, fields=False) for each in _parts(suspects.checked))
        or any(_is_from(body, each, holders) for each in (*suspects.checked, *suspects.others))
    )


def _is_untried(body: Namespace, call: ast.Call, path: ast.expr) -> bool:
    """Whether a path is made from what the caller supplied, and none of that has been used."""
    given = {spelling(each) for each in _parts([path]) if _is_given(body, each)}
    tries = _first_tries(body)
    return bool(given) and all(tries.get(each, start(call)) >= start(call) for each in given)


def may_be_undecodable(read: ast.Call, acquisition: ast.Call, holders: Collection[str]) -> bool:
    """Whether a plain read takes text from the resource. Bytes fail only with their device."""
    given = argument(acquisition, 1, "mode") or argument(acquisition, 0, "mode")  # `Path.open`'s
    mode = given.value if isinstance(given, ast.Constant) else ""
    return spelling(getattr(read.func, "value", read)) in holders and "b" not in str(mode)


def _parts(values: Sequence[ast.expr]) -> list[ast.expr]:
    return [part for each in values for part in ast.walk(each) if isinstance(part, ast.expr)]


def _is_from(body: Namespace, value: ast.expr, holders: Collection[str]) -> bool:
    """Whether it is the resource, was read from it, or is the new object that holds it."""
    if spelling(value) == body.self_name and getattr(body.node, "name", "") in CONSTRUCTORS:
        return True
    return any(spelling(each) in holders for each in ingredients(body, value, hops=1))


def _is_given(body: Namespace, value: ast.expr, *, fields: bool = True) -> bool:
    """Whether it is just what the caller or the environment supplied."""
    if field := body.own_field(value):
        is_set_here = any(each.home is body for each in body.outer.fields.get(field, ()))
        return fields and not (is_set_here or body.outer.method(field))
    return is_as_passed(body, getattr(value, "id", "")) or body.dotted(value) == "os.environ"


def _reads_shipped(
    body: Namespace, call: ast.Call, acquisition: ast.Call, holders: Collection[str]
) -> bool:
    """Whether it parses a file that lies beside the module."""
    path = (spelling(part) for each in acquisition.args[:1] for part in ingredients(body, each))
    read = (spelling(part) for each in call.args for part in ast.walk(each))
    return "__file__" in path and any(each in holders for each in read)


def _stays_at_home(body: Namespace, call: ast.Call) -> bool:
    """Whether it may ask for any free port, or connects to one that the function listens on."""
    match call:
        case ast.Call(ast.Attribute(_, "connect")):
            return any(start(e) < start(call) for e in attributes_in(body).get("getsockname", ()))
        case ast.Call(_, [ast.Tuple([_, port])]):
            return any(getattr(each, "value", None) == 0 for each, _ in body.sources(port))
    return False


def _awaits_an_answer(body: Namespace, call: ast.Call) -> bool:
    """Whether it sends, and later receives. A request only fills a buffer: the answer fails."""
    if not isinstance(call.func, ast.Attribute) or call.func.attr not in _SENDS:
        return False
    peer = spelling(call.func.value)
    answers = (each for name in _RECEIVES for each in attributes_in(body).get(name, ()))
    return any(spelling(each.value) == peer and start(each) > start(call) for each in answers)


def _needs_no_database_file(call: ast.Call, acquisition: ast.Call) -> bool:
    """Whether it runs fixed SQL on a database in memory, or sets an option of the connection."""
    if not (call.args and (last_name(call.func) or "").startswith("execute")):
        return False
    texts = (each.value for each in ast.walk(call.args[0]) if isinstance(each, ast.Constant))
    is_in_memory = getattr(argument(acquisition, 0, "database"), "value", "") == ":memory:"
    is_fixed = len(call.args) == 1 and isinstance(call.args[0], ast.Constant)
    return (is_in_memory and is_fixed) or str(next(texts, "")).lower().startswith("pragma")


@summary({})
def attributes_in(body: Namespace) -> dict[str, list[ast.Attribute]]:
    found: dict[str, list[ast.Attribute]] = {}
    for node in ast.walk(body.node):
        if isinstance(node, ast.Attribute):
            found.setdefault(node.attr, []).append(node)
    return found


@summary({})
def _first_tries(body: Namespace) -> dict[str | None, tuple[int, int]]:
    """Where each input is first used as a path. A bad one is found out there."""
    found: dict[str | None, tuple[int, int]] = {}
    for call in sorted((e for e in ast.walk(body.node) if isinstance(e, ast.Call)), key=start):
        if has_role(body, call, "tries_path") or suspects_of(body, call):
            for path in _operands(body, call):
                found = dict.fromkeys(inputs_of(body, path), start(call)) | found
    return found
