"""How loans move in and out of lists, sets, dictionaries, queues and records."""

import ast

from scopeguard._compiler.checks.borrows import places
from scopeguard._compiler.checks.borrows.arguments import Invocation
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import ENTRY, ITEM, Hop, Value, bare, inside, through
from scopeguard._compiler.checks.borrows.operations import elements
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.values import type_of
from scopeguard._compiler.syntax.expressions import constant

# The position of the argument that each keeps.
_ADDERS = {"append": 0, "appendleft": 0, "insert": 1, "put_nowait": 0}
_REMOVERS = ("pop", "popleft", "popitem", "remove", "discard", "clear", "get_nowait")


def build(frame: Frame, call: Invocation, roles: set[str]) -> Value:
    """What a library function that makes a container puts in it."""
    if "copies_items" in roles:
        return inside(through(call.passed, ITEM), ITEM)
    if "makes_mapping" in roles:
        return _entries(call)
    name = frame.namespace.dotted(call.function)
    result: Value = ()
    for slot, _, value in call.arguments:
        if name in ("builtins.zip", "builtins.enumerate") and isinstance(slot, int):
            position = slot + (name == "builtins.enumerate")
            result += inside(through(value, ITEM), ITEM, Hop("item", position))
        elif name == "types.SimpleNamespace":
            result += inside(value, Hop("field", slot))
    match frame.namespace.sources(call.function):
        case [(ast.Call(maker, [_, given]), home)] if (
            home.dotted(maker) == "collections.namedtuple"
        ):
            parts = (str(constant(each)) for each in getattr(given, "elts", [given]))
            return record(call, " ".join(parts).replace(",", " ").split(), None, is_tuple=True)
    return result


def record(call: Invocation, fields: list[str], cls: Namespace | None, is_tuple: bool) -> Value:
    """An object that keeps each argument in a field."""
    held: Value = ()
    for slot, _, value in call.arguments:
        name = fields[slot] if isinstance(slot, int) and slot < len(fields) else slot
        if isinstance(name, str) and name in fields:
            held += inside(value, Hop("item", fields.index(name))) if is_tuple else ()
            held += inside(value, Hop("field", name, cls))
    return held


def look_into(frame: Frame, call: Invocation) -> Value:
    """The result of a method of a container that holds loans."""
    method, container = call.method, call.receiver
    items, entries = through(container, ITEM), through(container, ENTRY)
    if not (items or entries) or call.receiver_node is None:
        return ()
    if method in _REMOVERS and (place := places.place_of(frame, call.receiver_node)):
        places.take_out(frame, place)
    if method in ("get", "pop", "popleft", "setdefault", "get_nowait"):
        key = call.argument(0)
        return items + through(container, Hop("entry", key and constant(key.node)))
    if method in ("values", "items"):
        return inside(entries, ITEM, *([Hop("item", 1)] if method == "items" else []))
    return tuple(loan for loan in container if loan.path) if method == "copy" else ()


def add_to(frame: Frame, call: Invocation) -> bool:
    """Carry out a call that puts an argument in an object, if this is one."""
    namespace, method, holder = frame.namespace, call.method, call.receiver_node
    if namespace.dotted(call.function) == "builtins.setattr" and len(call.arguments) == 3:
        holder, name, _ = (each.node for each in call.arguments)
        added = inside(call.value(2), Hop("field", constant(name)))
    elif holder is None or bare(call.receiver):
        return False
    elif method in _ADDERS:
        added = inside(call.value(_ADDERS[method]), ITEM)
    elif method in ("add", "put"):  # on other objects these names often read the argument
        if not namespace.library.has(str(type_of(namespace, holder)), "makes_collection"):
            return False
        added = inside(call.value(0), ITEM)
    elif method in ("extend", "extendleft"):
        added = inside(elements(frame, call.value(0), call.node), ITEM)
    elif method == "setdefault":
        added = inside(call.value(1), ENTRY)
    elif not (method == "update" and (added := _entries(call))):
        return False
    places.keep(frame, holder, added, call.node)
    return True


def _entries(call: Invocation) -> Value:
    """What the arguments of `dict` or `update` put in a dictionary."""
    result: Value = ()
    for slot, _, value in call.arguments:
        if isinstance(slot, str):
            result += inside(value, Hop("entry", slot))
        else:
            pairs = through(through(value, ITEM), Hop("item", 1))
            result += inside(through(value, ENTRY) + pairs, ENTRY)
    return result
