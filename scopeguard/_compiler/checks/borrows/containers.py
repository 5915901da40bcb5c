"""How loans move in and out of lists, sets, dictionaries and queues."""

import ast

from scopeguard._compiler.checks.borrows import library, stores
from scopeguard._compiler.checks.borrows.arguments import Call
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import (
    ENTRY,
    ITEM,
    Step,
    Value,
    bare,
    inside,
    join,
    through,
)
from scopeguard._compiler.checks.borrows.names import Namespace
from scopeguard._compiler.checks.borrows.operations import elements

# The position of the argument that each keeps.
_ADDERS = {"append": 0, "appendleft": 0, "insert": 1, "put_nowait": 0}
_REMOVERS = frozenset({"pop", "popleft", "popitem", "remove", "discard", "clear", "get_nowait"})


def build(name: str, call: Call) -> Value:
    """What a library function that makes a container puts in it, of other containers' loans."""
    if name in library.COPIERS:
        return inside(through(call.passed, ITEM), ITEM)
    if name in library.MAPPINGS:
        return _entries(call)
    if name == "builtins.enumerate":
        return inside(through(call.value(0), ITEM), ITEM, Step("item", 1))
    result: Value = ()
    for slot, _, value in call.arguments:
        if name == "builtins.zip" and isinstance(slot, int):
            result = join(result, inside(through(value, ITEM), ITEM, Step("item", slot)))
        elif name == "types.SimpleNamespace":
            result = join(result, inside(value, Step("field", slot)))
    return result


def named_tuple(frame: Frame, call: Call) -> Value:
    """An instance of a class that `collections.namedtuple` made."""
    match frame.namespace.sources(call.function):
        case [(ast.Call(maker, [_, written]), home)]:
            if home.qualified(maker) != "collections.namedtuple":
                return ()
        case _:
            return ()
    parts = (str(stores.constant_key(each)) for each in getattr(written, "elts", [written]))
    return record(call, " ".join(parts).replace(",", " ").split(), None, is_tuple=True)


def record(call: Call, fields: list[str], cls: Namespace | None, is_tuple: bool) -> Value:
    """An object that keeps each argument in a field."""
    held: Value = ()
    for slot, _, value in call.arguments:
        name = fields[slot] if isinstance(slot, int) and slot < len(fields) else slot
        if isinstance(name, str) and name in fields:
            if is_tuple:
                held = join(held, inside(value, Step("item", fields.index(name))))
            held = join(held, inside(value, Step("field", name, cls)))
    return held


def look_into(frame: Frame, call: Call) -> Value:
    """The result of a method of a container that holds loans."""
    method, container = call.method, call.receiver
    items, entries = through(container, ITEM), through(container, ENTRY)
    if not (items or entries) or call.receiver_node is None:
        return ()
    if method in _REMOVERS and (place := stores.place_of(frame.namespace, call.receiver_node)):
        stores.take_out(frame, place)
    if method in ("get", "pop", "popleft", "setdefault", "get_nowait"):
        key = call.argument(0)
        entry = Step("entry", key and stores.constant_key(key.node))
        return join(items, through(container, entry))
    if method == "values":
        return inside(entries, ITEM)
    if method == "items":
        return inside(entries, ITEM, Step("item", 1))
    return tuple(loan for loan in container if loan.path) if method == "copy" else ()


def add_to(frame: Frame, call: Call) -> bool:
    """Carry out a method that puts its argument in its receiver, if this is one."""
    method, holder = call.method, call.receiver_node
    if holder is None or bare(call.receiver):
        return False
    if method in _ADDERS:
        added = inside(call.value(_ADDERS[method]), ITEM)
    elif method in ("add", "put") and frame.namespace.type_of(holder) in library.COLLECTIONS:
        added = inside(call.value(0), ITEM)
    elif method in ("extend", "extendleft"):
        added = inside(elements(frame, call.value(0), call.node), ITEM)
    elif method == "setdefault":
        added = inside(call.value(1), ENTRY)
    elif method == "update" and (entries := _entries(call)):
        added = entries
    else:
        return False
    stores.keep(frame, holder, added, call.node)
    return True


def set_attribute(frame: Frame, call: Call) -> None:
    holder, name = call.argument(0), call.argument(1)
    if holder and name:
        step = Step("field", stores.constant_key(name.node), frame.namespace.class_of(holder.node))
        stores.keep(frame, holder.node, inside(call.value(2), step), call.node)


def _entries(call: Call) -> Value:
    """What the arguments of `dict` or `update` put in a dictionary."""
    result: Value = ()
    for slot, _, value in call.arguments:
        if isinstance(slot, str):
            result = join(result, inside(value, Step("entry", slot)))
        else:
            pairs = through(through(value, ITEM), Step("item", 1))
            result = join(result, inside(join(through(value, ENTRY), pairs), ENTRY))
    return result
